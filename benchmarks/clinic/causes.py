"""Why glucose truly left the range: the slip whose undoing would have kept most of it in."""

from collections.abc import Iterator

import numpy as np

from otherwise.engine.worlds.glucose.review.slips import Cause

from .diary import DAY, HOUR
from .people import Life

_BEFORE, _ENOUGH = 5 * HOUR, 0.4  # how far back a slip may lie, and the share of the excursion it must own


def cause(life: Life, start: int, stop: int) -> Cause | None:
    """For steps of `life.record` in which glucose was too high, or too low. None where no one slip did it."""
    glucose = life.record["glucose"][start:stop]
    high, first = glucose.mean() > 125, max(start - DAY, HOUR)

    def excursion(trace: np.ndarray) -> float:
        return float(np.maximum(trace - 180 if high else 70 - trace, 0).sum())

    left = [
        (excursion(life.otherwise(plan, first, stop)["glucose"][start - first :]), slip)
        for slip, plan in _undone(life, first, max(start - _BEFORE, first), stop)
    ]
    if left and min(left)[0] < (1 - _ENOUGH) * excursion(glucose):
        return min(left)[1]
    fasting = not life.plan["eaten_g"][start - 4 * HOUR : start].any()
    return Cause.NIGHT_DRIFT if fasting and life.diary.moments["asleep"][start] else None


def _undone(life: Life, day_before: int, first: int, stop: int) -> Iterator[tuple[Cause, np.ndarray]]:
    """Each slip of these steps, with the plan that lacks it."""
    record, meals = life.record, life.diary.meals
    for meal in meals[(meals["step"] >= first) & (meals["step"] < stop)]:
        hour, plan = meal["step"] // HOUR % 24, life.plan.copy()
        given = meal["bolus_step"] - round(life.therapy.minutes_earlier[hour] / 5)
        units = meal["dosed_g"] / life.therapy.carb_ratio[hour]
        needed = meal["eaten_g"] * np.exp(life.person.habits.count_bias) / life.person.best.carb_ratio[hour]
        if not units:
            plan["meal_u"][meal["step"]] += needed
            yield Cause.MISSED_BOLUS, plan
            continue
        if given - meal["step"] >= 4:
            prompt = plan.copy()
            prompt["meal_u"][[given, meal["step"]]] += -units, units
            yield Cause.LATE_BOLUS, prompt
        plan["meal_u"][given] += needed - units
        yield Cause.UNDERDOSED if units < needed else Cause.OVERDOSED, plan
    for step in first + np.flatnonzero(record["correction_u"][first:stop]):
        if (record["bolus_u"] - record["automatic_u"])[step - 3 * HOUR : step].any():
            plan = life.plan.copy()
            plan["bolus"][step : step + 3 * HOUR] = np.where(
                plan["meal_u"][step : step + 3 * HOUR], np.nan, 0
            )
            yield Cause.STACKED, plan
    usual_g = np.rint(life.person.responses.treat_g)
    for step in first + np.flatnonzero(record["treatment_g"][first:stop] > usual_g):
        plan = life.plan.copy()
        plan["treatment"][step] = usual_g
        yield Cause.OVERTREATED, plan
    released = life.plan["long_acting_u_per_min"]
    if released[day_before:stop].min() < life.therapy.long_acting_u / 1440 / 2:
        plan = life.plan.copy()
        plan["long_acting_u_per_min"] = life.therapy.long_acting_u / 1440
        yield Cause.MISSED_LONG_ACTING, plan
