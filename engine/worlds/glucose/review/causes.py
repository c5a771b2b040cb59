"""Lows and highs, counted by cause.

The twin undoes each slip that the log shows before one. A cause is given only where that keeps enough of the
low or high in range, and clearly more than undoing a slip of another kind does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.actions import BASAL, MEAL
from otherwise.engine.worlds.glucose.clinic.consensus import HIGH_MGDL
from otherwise.engine.worlds.glucose.clinic.events import Event, events
from otherwise.engine.worlds.glucose.lows import LOW_MGDL
from otherwise.engine.worlds.glucose.reactions.playing import STANDING
from otherwise.engine.worlds.glucose.review.slips import Cause, Slip, Slips
from otherwise.engine.worlds.glucose.review.weeks import Weeks

# Nearly any high shrinks with more insulin, earlier insulin or less food, so those must take most of it away.
LEAST_SHARES = dict.fromkeys(Cause, 0.6) | {
    Cause.MISSED_BOLUS: 0.5,
    Cause.LATE_BOLUS: 0.8,
    Cause.UNDERDOSED: 0.9,
    Cause.OVERTREATED: 0.9,
}
LEAST_LEAD = 0.15
APART_MIN = 600  # slips this far apart are undone in the same replay


@dataclass(frozen=True)
class Case:
    event: Event
    slip: Slip
    share: float  # of the excursion, that undoing the slip takes away
    hours_saved: float  # out of range, on either side
    hour: float  # of the day, at which the event began


@dataclass(frozen=True)
class Count:
    cause: Cause
    cases: tuple[Case, ...]

    @property
    def hours_saved(self) -> float:
        return sum(case.hours_saved for case in self.cases)

    @property
    def usual_hour(self) -> float:
        """That of the case with the most others near it on the clock."""
        hours = np.array([case.hour for case in self.cases])
        return float(hours[np.exp(4 * np.cos((hours[:, None] - hours) * np.pi / 12)).sum(axis=1).argmax()])

    @property
    def example(self) -> Case:
        return max(self.cases, key=lambda case: case.share * case.event.burden)


@dataclass(frozen=True)
class Causes:
    counts: tuple[Count, ...]  # what weighs most comes first
    unexplained: tuple[Event, ...]

    def to_json(self) -> dict[str, Any]:
        counts = [
            {"cause": count.cause.value, "count": len(count.cases), "usual_hour": round(count.usual_hour, 2)}
            | {"hours_saved": round(count.hours_saved, 2), "example_step": count.example.event.start}
            for count in self.counts
        ]
        return {"causes": counts, "unexplained": len(self.unexplained)}


def causes(weeks: Weeks) -> Causes:
    tried, cases = _tried(weeks), []
    for own in tried.values():
        if (
            (best := max(own, key=lambda case: case.share, default=None))
            and best.share >= LEAST_SHARES[best.slip.cause]
            and best.hours_saved >= 0
        ):
            rival = max((case.share for case in own if case.slip.cause != best.slip.cause), default=0)
            cases += [best] * (best.share - rival >= LEAST_LEAD)
    counts = [
        Count(cause, alike) for cause in Cause if (alike := tuple(c for c in cases if c.slip.cause == cause))
    ]
    counts.sort(key=lambda count: -sum(case.share * case.event.burden for case in count.cases))
    explained = {case.event for case in cases}
    return Causes(tuple(counts), tuple(event for event in tried if event not in explained))


def _tried(weeks: Weeks) -> dict[Event, list[Case]]:
    slips, found = Slips(weeks), sorted(events(weeks.world.episode), key=lambda event: event.start)
    pairs = [
        (event, slip)
        for event in found
        if weeks.known[max(event.start - 240 // weeks.doses.step_min, 0) : event.stop].mean() > 0.75
        for slip in slips.before(event)
        if np.isfinite([added for *_, added in slip.undoing]).all()
    ]
    cases: dict[Event, list[Case]] = {event: [] for event in found}
    for eating in (False, True):
        own = [pair for pair in pairs if (pair[1].cause == Cause.OVERTREATED) == eating]
        for case in _undone(weeks, own, eating) if own else ():
            cases[case.event].append(case)
    return cases


def _undone(weeks: Weeks, pairs: Sequence[tuple[Event, Slip]], eating: bool) -> Iterator[Case]:
    """Food that nobody logged cannot be taken away, so as much is added and its effect is turned round."""
    step_min, lanes = weeks.doses.step_min, []
    free_from: list[int] = []
    for event, slip in pairs:
        lanes.append(next((n for n, row in enumerate(free_from) if row <= slip.row), len(free_from)))
        free_from[lanes[-1] : lanes[-1] + 1] = [event.stop + APART_MIN // step_min]
    plans = np.tile(weeks.world.actions, (len(free_from), 1, 1))
    standing = np.zeros(plans.shape[:2], STANDING)
    for lane, (_, slip) in zip(lanes, pairs, strict=True):
        for part, first, stop, added in slip.undoing:
            if part == BASAL:
                standing["background_u_per_min"][lane, first:stop] += added / 60
            else:
                plans[lane, first:stop, part] += -added if part == MEAL else added
    recorded = weeks.factual.glucose[: weeks.steps]
    glucose = weeks.play(plans.clip(0), standing).glucose[:, 0]
    glucose = 2 * recorded - glucose if eating else glucose
    for lane, (event, slip) in zip(lanes, pairs, strict=True):
        during, around = slice(event.start, event.stop), slice(slip.row, event.stop + 120 // step_min)
        before, after = (np.nansum(_beyond(arm[during], event)) for arm in (recorded, glucose[lane]))
        read = np.isfinite(glucose[lane, around])
        outside = [
            np.count_nonzero(read & ((arm[around] < LOW_MGDL) | (arm[around] > HIGH_MGDL)))
            for arm in (recorded, glucose[lane])
        ]
        saved = (outside[0] - outside[1]) * step_min / 60
        yield Case(
            event,
            slip,
            float(1 - after / max(before, 1)),
            float(saved),
            float(weeks.doses.hours[event.start]),
        )


def _beyond(glucose_mgdl: Array, event: Event) -> Array:
    return np.maximum(glucose_mgdl - HIGH_MGDL if event.kind == "high" else LOW_MGDL - glucose_mgdl, 0)
