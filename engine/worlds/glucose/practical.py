"""What a person could have done at the time, without knowing what came later."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from otherwise.engine.arrays import Array, Mask
from otherwise.engine.worlds.glucose.imputed import Imputed

MEAL_WITHIN_MIN, SMALLEST_MEAL_G = 30, 10
HIGH_MGDL = 180
RISE_MIN, RISE_MGDL, RISEN_TO_MGDL = 15, 30, 120
OVER_LARGEST = 1.2  # times the person's own largest bolus
BASAL_HOURS = 6  # of the usual basal stand in for that bolus, where none was over half an hour's basal
INJECTIONS_AN_HOUR = 2
NOTICED_MGDL = 18


def largest_bolus_u(imputed: Imputed) -> float:
    largest, hourly = imputed.bolus_u.max(), imputed.usual_basal_u_per_h
    return OVER_LARGEST * largest if largest > hourly / 2 else BASAL_HOURS * hourly


def calls_for_insulin(imputed: Imputed, start: int, sensor_mgdl: Array) -> Mask:
    """For n x steps of readings from a step on: whether a meal, a high or a rise could be seen at each."""
    steps = sensor_mgdl.shape[1]
    reach = MEAL_WITHIN_MIN // imputed.step_min
    lag = max(RISE_MIN // imputed.step_min, 1)
    meals = _rows(imputed.carbs_g, start - reach, start + steps + reach, 0) >= SMALLEST_MEAL_G
    before = np.broadcast_to(_rows(imputed.sensor, start - lag, start, np.nan), (len(sensor_mgdl), lag))
    rise = sensor_mgdl - np.hstack([before, sensor_mgdl])[:, :steps]
    rising = (rise >= RISE_MGDL) & (sensor_mgdl >= RISEN_TO_MGDL)
    return sliding_window_view(meals, 2 * reach + 1).any(axis=1) | (sensor_mgdl > HIGH_MGDL) | rising


def crowded(imputed: Imputed, start: int, bolus_u: Array, most: float, counting: bool = False) -> Mask:
    """For n x steps of boluses: whether an hour holds more units, or injections, than `most` and before."""
    hour = 60 // imputed.step_min
    recorded = _rows(imputed.bolus_u, start - hour, start + bolus_u.shape[1] + hour, 0)
    both = np.tile(recorded, (len(bolus_u) + 1, 1))
    both[1:, hour:-hour] = bolus_u
    summed = np.cumsum(np.sign(both) if counting else both, axis=1)
    hourly = summed[:, hour:] - summed[:, :-hour]
    return (hourly[1:] > np.maximum(hourly[0], most) + 1e-6).any(axis=1)


def _rows(series: Array, first: int, stop: int, unknown: float) -> Array:
    return np.concatenate([np.full(max(-first, 0), unknown), series[max(first, 0) : stop]])
