"""The one standing change that would have helped most across all days.

Each candidate is replayed on every day. Two days in three choose among them, and the third checks the choice.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.arrays import Array
from otherwise.engine.errors import Unanswerable
from otherwise.engine.question import Question, Window
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.glucose.actions import BASAL, BOLUS
from otherwise.engine.worlds.glucose.clinic.consensus import VERY_LOW_MGDL, figures
from otherwise.engine.worlds.glucose.clinic.tables import percent
from otherwise.engine.worlds.glucose.episode import Times
from otherwise.engine.worlds.glucose.imputed import Imputed
from otherwise.engine.worlds.glucose.lows import LOW_MGDL
from otherwise.engine.worlds.glucose.spelling import duration, spelled
from otherwise.engine.worlds.glucose.world import GlucoseWorld

MEALS = {"breakfast": (4, 10.5), "lunch": (10.5, 16), "dinner": (16, 22.5)}
SEGMENT_H = 4
BOLUS_SCALES = (0.7, 0.8, 0.9, 1.1, 1.2, 1.3)
BASAL_SCALES = (0.7, 0.8, 0.9, 1.1, 1.2)
EARLIER_MIN = (15, 30)
SMALLEST_MEAL_G, MEAL_BOLUS_WITHIN_MIN = 10, 45
FEWEST_DAYS = 3  # among those that choose
LEAST_GAIN = 0.02  # in a day's mean risk

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Habit:
    kind: Literal["ratio", "timing", "basal"]
    size: float  # a scale, or minutes earlier
    text: str

    def plan(self, imputed: Imputed, rows: Rows, window: Window) -> Array:
        """The window's actions, with the habit applied to the boluses or the basal of these rows."""
        plan, rows = imputed.actions[slice(*window)].copy(), rows - window[0]
        if self.kind == "timing":
            moved, plan[rows, BOLUS] = plan[rows, BOLUS], 0
            np.add.at(plan[:, BOLUS], np.maximum(rows - round(self.size / imputed.step_min), 0), moved)
        else:
            plan[rows, BASAL if self.kind == "basal" else BOLUS] *= self.size
        if self.kind == "ratio" and (step := imputed.pen_step_u):
            plan[rows, BOLUS] = np.round(plan[rows, BOLUS] / step) * step
        return plan


@dataclass(frozen=True, eq=False)
class Trial:
    """A habit replayed on each day whose data carries a what-if. The arrays have one item a such day."""

    habit: Habit
    days: Times
    left_out: NDArray[np.bool_]  # of the search
    gains: Array  # the fall in that day's mean risk
    low_min: Array  # days x 2: minutes more under 70 and under 54, in the twin's most responsive body
    before_mgdl: Array  # one item a row of the episode
    after_mgdl: Array

    @property
    def helpful(self) -> bool:
        gains = self.gains[~self.left_out]
        return bool(len(gains) >= FEWEST_DAYS and gains.mean() >= LEAST_GAIN)

    @property
    def searched_low_min(self) -> float:
        return float(self.low_min[~self.left_out].sum(axis=0).max())

    @property
    def clear(self) -> bool:
        """Whether the mean gain on the days that were left out is over twice its standard error."""
        gains = self.gains[self.left_out]
        return bool(len(gains) > 1 and gains.mean() > 2 * gains.std(ddof=1) / len(gains) ** 0.5)

    @property
    def holds(self) -> bool:
        """Whether it clearly helps, with no more time low, on the days that were left out."""
        return self.clear and bool(np.all(self.low_min[self.left_out].sum(axis=0) <= 0))

    @property
    def sentence(self) -> str:
        before, after = figures(self.before_mgdl), figures(self.after_mgdl)
        assert before and after
        helps, harms = (self.gains > 0).sum(), (self.gains < 0).sum()
        was, now = ((percent(read.percents[2]), percent(sum(read.percents[:2]))) for read in (before, after))
        earlier = "as before" if now == was else f"in place of {was[0]} and {was[1]}"
        return (
            f"{self.habit.text}: {now[0]} in range and {now[1]} low, {earlier}. "
            f"It helps on {helps} of {len(self.days)} days, and harms on {harms or 'none'}."
        )

    @property
    def check(self) -> str:
        gains, low_min = self.gains[self.left_out], self.low_min[self.left_out].sum(axis=0).max()
        if not len(gains):
            return "No day was left to check it on, so it may be chance."
        lows = f"may add {duration(low_min)} of lows" if low_min > 0 else "adds no time low"
        return (
            f"On days left out of the search it helps on {(gains > 0).sum()} of {len(gains)}, and {lows}. "
            f"Their risk {'falls' if gains.mean() > 0 else 'rises'} by {abs(gains.mean()):.2f} a day, "
            f"against a fall of {self.gains[~self.left_out].mean():.2f} on the days searched."
        ) + " That may be chance." * (not self.clear)


def habits(world: GlucoseWorld, progress: Callable[[float], object] = lambda _: None) -> list[Trial]:
    """Best first: for each meal and segment, the best that helps and adds no time low."""
    if world.patient is None:
        raise Unanswerable(world.obstacle)
    slots, safe, most_days = list(_slots(world)), [], 0
    if not slots:
        raise Unanswerable(
            "Habits need a pump's basal, or boluses beside logged meals. These files hold neither."
        )
    obstacles: list[str] = []
    for number, (rows, candidates) in enumerate(slots):
        progress(number / len(slots))
        trials = _replay(world, rows, candidates, obstacles)
        most_days = max([most_days, *((~trial.left_out).sum() for trial in trials)])
        helpful = sorted((trial for trial in trials if trial.helpful), key=_loss)
        safe += [trial for trial in helpful if trial.searched_low_min <= 0][:1]
    if most_days < FEWEST_DAYS:
        need = f"Habits need {FEWEST_DAYS + 1} days on which the same meal or hours can be replayed"
        raise Unanswerable(" ".join([f"{need}, and this recording has fewer.", *obstacles[:1]]))
    return sorted(safe, key=_loss)


def _loss(trial: Trial) -> float:
    return -trial.gains[~trial.left_out].sum()


def _slots(world: GlucoseWorld) -> Iterator[tuple[Rows, list[Habit]]]:
    """The rows of each meal's boluses and of each basal segment, with the habits that could change them."""
    imputed, steps = world.imputed, world.steps
    hours, bolus_u, carbs_g = imputed.hours[:steps], imputed.bolus_u[:steps], imputed.carbs_g[:steps]
    reach = np.ones(2 * (MEAL_BOLUS_WITHIN_MIN // imputed.step_min) + 1)
    for meal, (first, last) in MEALS.items():
        eaten = (first <= hours) & (hours < last) & (carbs_g >= SMALLEST_MEAL_G)
        rows = np.flatnonzero((np.convolve(eaten, reach, "same") > 0) & (bolus_u > 0))
        if len(rows):
            ratio = carbs_g[eaten & (np.convolve(bolus_u > 0, reach, "same") > 0)].sum() / bolus_u[rows].sum()
            candidates = [
                Habit(
                    "ratio",
                    scale,
                    f"{_more(scale)} insulin for {meal} "
                    f"(1 U for {ratio / scale:.1f} g in place of {ratio:.1f} g)",
                )
                for scale in BOLUS_SCALES
            ]
            candidates += [
                Habit("timing", minutes, f"The bolus for {meal} {minutes} min earlier")
                for minutes in EARLIER_MIN
                if minutes % imputed.step_min == 0
            ]
            yield rows, candidates
    for first in range(0, 24, SEGMENT_H) if imputed.usual_basal_u_per_h else ():
        rows = np.flatnonzero((first <= hours) & (hours < first + SEGMENT_H))
        span = f"from {first:02}:00 to {first + SEGMENT_H:02}:00"
        yield rows, [Habit("basal", scale, f"{_more(scale)} basal {span}") for scale in BASAL_SCALES]


def _more(scale: float) -> str:
    return f"{abs(scale - 1):.0%} {'more' if scale > 1 else 'less'}"


def _replay(
    world: GlucoseWorld, rows: Rows, candidates: Sequence[Habit], obstacles: list[str]
) -> list[Trial]:
    """Why a day could not be replayed is added to `obstacles`."""
    imputed, readings = world.imputed, world.episode.sensor_mgdl
    day_of_row, lead = imputed.times[rows].astype("datetime64[D]"), max(EARLIER_MIN) // imputed.step_min
    lead *= any(habit.kind == "timing" for habit in candidates)
    after = np.tile(readings, (len(candidates), 1))
    days, gains, low_min = [], [], []
    for day in np.unique(day_of_row):
        today = rows[day_of_row == day]
        window: Window = max(int(today[0]) - lead, 0), int(today[-1]) + 1
        try:
            problem = world.problem(Question(kind="whatif"), window)
        except Unanswerable as obstacle:
            obstacles.append(f"On {spelled(day, '%d %b')}: {obstacle}")
            continue
        outcome = rollout(problem, np.array([habit.plan(imputed, today, window) for habit in candidates]))
        rows_shown = slice(window[0], window[0] + problem.horizon + 1)
        recorded = readings[rows_shown]
        change = outcome.trace.bodies[..., : len(recorded)] - problem.factual.glucose[: len(recorded)]
        after[:, rows_shown] += change[:, 0]
        limits = np.array([[LOW_MGDL], [VERY_LOW_MGDL]])
        rows_low = ((recorded + change)[:, :, None] < limits).sum(axis=-1).max(axis=1)
        lows = rows_low - (recorded < limits).sum(axis=-1)
        days.append(day)
        gains.append(outcome.gain * problem.horizon * imputed.step_min / (24 * 60))
        low_min.append(lows * imputed.step_min)
    if not days:
        return []
    tried, by_day, low_by_day = np.array(days), np.array(gains), np.array(low_min)
    left_out = (tried - imputed.times[0].astype("datetime64[D]")).astype(int) % 3 == 2
    return [
        Trial(habit, tried, left_out, by_day[:, n], low_by_day[:, n], readings, after[n].clip(0))
        for n, habit in enumerate(candidates)
    ]
