"""A glucose recording as half-hourly choices, for recovering preferences."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.arrays import Array, Indices
from otherwise.engine.preferences.panel import Individual
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode

PERIOD_MIN = 30
LOW_MGDL, HIGH_MGDL, VERY_HIGH_MGDL = 70, 180, 250
TREND_MGDL = 15  # in one period
LARGE_BOLUS = 0.1  # of the person's insulin in a day

STATES = tuple(
    f"{level}, {trend}{meal}"
    for meal, level, trend in product(
        ("", ", eating"), ("Low", "In range", "High", "Very high"), ("falling", "steady", "rising")
    )
)
ACTIONS = ("Less basal", "Usual basal", "More basal", "Small bolus", "Large bolus")
ABSORBING_STATE = None
PERIODS = "half hours"
UNUSABLE = "no hour has glucose, basal and boluses all known"
NOTICE = "A tool for looking back, for teaching and research. It gives no dosing advice."


def individuals(person: GlucoseEpisode, alone: bool) -> Iterator[Individual]:
    """The person or, of one who is alone, each day.

    A period counts only if its insulin, and glucose before, at and after it, are known.
    """
    steps = max(round(PERIOD_MIN / person.step_min), 1)

    def periods(values: NDArray) -> NDArray:
        return values[: person.steps // steps * steps].reshape(-1, steps)

    glucose = periods(person.sensor_mgdl)[:, 0]
    bolus_u, basal_u_per_h = periods(person.bolus_u).sum(1), periods(person.basal_u_per_h).mean(1)
    trend = np.diff(glucose, prepend=np.nan)
    dosed = np.isfinite(bolus_u + basal_u_per_h)
    usable = np.flatnonzero(dosed[:-1] & np.isfinite(trend[:-1] + trend[1:]))
    if not len(usable):
        return

    state = state_of(glucose, trend, np.nansum(periods(person.carbs_g), axis=1))
    hours = steps * person.step_min / 60
    pen_u = 0.0 if person.long_acting_u is None else np.nansum(periods(person.long_acting_u), axis=1)
    daily_u = (bolus_u + basal_u_per_h * hours + pen_u)[dosed].mean() * 24 / hours
    usual = np.median(basal_u_per_h[dosed])
    action = np.select(
        [
            bolus_u > LARGE_BOLUS * daily_u,
            bolus_u > 0,
            basal_u_per_h > 1.5 * usual,
            basal_u_per_h < 0.5 * usual,
        ],
        [ACTIONS.index(dose) for dose in ("Large bolus", "Small bolus", "More basal", "Less basal")],
        ACTIONS.index("Usual basal"),
    )

    rows = np.stack([state[usable], action[usable], state[usable + 1]])
    if not alone:
        yield Individual(person.name, rows, _results(person.sensor_mgdl))
        return
    days = person.times.astype("datetime64[D]")
    starts = periods(days)[usable, 0]
    for day in np.unique(starts):
        yield Individual(str(day), rows[:, starts == day], _results(person.sensor_mgdl[days == day]))


def state_of(glucose_mgdl: Array, trend_mgdl: Array, carbs_g: Array) -> Indices:
    level = (glucose_mgdl >= LOW_MGDL) * 1 + (glucose_mgdl > HIGH_MGDL) + (glucose_mgdl > VERY_HIGH_MGDL)
    return 12 * (carbs_g > 0) + 3 * level + np.digitize(trend_mgdl, (-TREND_MGDL, TREND_MGDL))


def phrases(state: str, action: str) -> tuple[str, str]:
    level, trend, *eating = state.lower().split(", ")
    doing = f"give a {action.lower()}" if "bolus" in action else f"give {action.lower()} and no bolus"
    return f"{'At a meal, with' if eating else 'With'} glucose {level} and {trend}", doing.replace(
        "usual", "the usual"
    )


def style_name(state: str, action: str) -> str:
    high = "high" in state.lower()
    if "eating" in state:
        names = {"Small bolus": "Small meal boluses", "Large bolus": "Large meal boluses"}
        return names.get(action, "Meals without a bolus")
    if "bolus" in action:
        return "Corrections of highs" if high else "Boluses without logged carbs"
    if action == "Usual basal":
        return "Highs left alone" if high else "A steady basal"
    return "Basal turned up" if action == "More basal" else "Basal turned down"


def _results(readings_mgdl: Array) -> dict[str, float]:
    known = readings_mgdl[np.isfinite(readings_mgdl)]
    low, high = float(np.mean(known < LOW_MGDL)), float(np.mean(known > HIGH_MGDL))
    return {"Time in range": 1 - low - high, "Time below range": low}
