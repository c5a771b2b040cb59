"""simglucose's results table: Time, BG, CGM, CHO (g/min) and insulin (U/min), a row a step."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from otherwise.engine.arrays import Array
from otherwise.engine.episode import Receipt, Recording
from otherwise.engine.readers.registration import Shared
from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.table import Table, find_table
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.readers import receipt
from otherwise.engine.worlds.glucose.readers.ids import by_person

STEPS_MIN = (1, 3, 5)  # of simglucose's three sensors
NEIGHBOURS = 10  # steps on each side that show the basal rate
SMALLEST_BOLUS_U = 0.05


def read(sheet: Sheet, day_first: bool | None) -> Recording | Shared | None:
    table = find_table(sheet, "time", "bg", "cgm|cho")
    if table is None:
        return None
    table.require(["Time", "BG", "CGM", "CHO", "insulin"])
    return by_person(table, lambda own: _recording(own, day_first))


def _recording(table: Table, day_first: bool | None) -> Recording:
    times = table.times("time", day_first=day_first)
    step_min = _step_min(table, times["at"])
    true, sensor = (_amounts(table, column, "mg/dL", len(table)) for column in ("bg", "cgm"))
    carbs = _amounts(table, "cho", "g/min", len(table) - 1)
    insulin = _amounts(table, "insulin", "U/min", len(table) - 1)
    basal = _basal_u_per_min(insulin, step_min)
    episode = GlucoseEpisode(
        name=table.name,
        step_min=step_min,
        times=(times["at"] + times["offset"].fillna(pd.Timedelta(0))).to_numpy("M8[s]"),
        sensor_mgdl=sensor,
        basal_u_per_h=basal * 60,
        bolus_u=(insulin - basal) * step_min,
        carbs_g=carbs * step_min,
        true_mgdl=true,
    )
    totals = {
        "glucose_readings": len(sensor),
        "mean_glucose_mgdl": float(sensor.mean()),
        "bolus_u": float(np.nansum(episode.bolus_u)),
        "basal_u": float(np.nansum(basal) * step_min),
        "carbs_g": float(np.nansum(episode.carbs_g)),
    }
    return Recording((episode,), Receipt("simglucose results", totals, receipt.facts(episode)))


def _step_min(table: Table, at: pd.Series) -> int:
    table.refuse(pd.Series(len(at) < 2, at.index), "time", "is the only time, and a step needs two")
    steps = at.diff().iloc[1:] / pd.Timedelta(minutes=1)
    step = steps.mode().iloc[0]
    if step not in STEPS_MIN:
        table.refuse(steps == step, "time", "is not 1, 3 or 5 minutes after the row before")
    table.refuse(steps != step, "time", f"is not {step:g} minutes after the row before")
    return int(step)


def _amounts(table: Table, column: str, unit: str, needed_rows: int) -> Array:
    numbers = table.amounts(column, unit)
    table.refuse(numbers.iloc[:needed_rows].isna(), column, "is not a number")
    return numbers.to_numpy(copy=True)


def _basal_u_per_min(insulin: Array, step_min: int) -> Array:
    """The whole rate, except in steps that stand well above both their neighbours and their scatter."""
    known = insulin[~np.isnan(insulin)]
    around = sliding_window_view(np.pad(known, NEIGHBOURS, mode="reflect"), 2 * NEIGHBOURS + 1)
    usual = np.median(around, axis=1)
    scatter = np.median(np.abs(around - usual[:, None]), axis=1)
    is_bolus = known - usual > np.maximum(usual + 10 * scatter, SMALLEST_BOLUS_U / step_min)
    return np.concatenate([np.where(is_bolus, usual, known), insulin[len(known) :]])
