"""The search for a rescue: drafted and annealed on the flight model, and believed once Box2D has flown it."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from otherwise.engine.worlds.lander.rescue.sorties import EXTRA_STEPS, Sorties
from otherwise.engine.worlds.lander.rescue.steering import MAIN_FROM, SIDE_FROM, TILT_SLACK
from otherwise.engine.worlds.lander.rescue.workshop import Workshop

Progress = Callable[[float], None]

EFFORT = 150_000  # steps of the model in one draft, or in the anneal after a proof
CONTEST = 36  # in efforts, with which the drafts are improved and proved
LAST_RESORTS = 5
TAKE_OVER_STEPS = 8000  # that Box2D may spend on the autopilot, once there is a rescue
BOUNCE_STEPS = 6  # how long the shock of a hard touchdown lasts
NEAR, FAR = 80, 200  # how many steps before the point of no return a rescue may start
LENIENT = 30.0  # a price of faults at which a draft can cross from one landing to another


class School(NamedTuple):
    lead_steps: int
    traits: Mapping[int, float] = {}  # that all its pilots have
    fault_price: float = LENIENT


# Annealing seldom leaves the kind of landing that it starts from, so the drafts are made to differ.
SCHOOLS = (
    School(NEAR),
    School(FAR),
    School(FAR, fault_price=5.0),
    School(FAR, {SIDE_FROM: 0.0, MAIN_FROM: 0.0}),  # steers from the start
    School(FAR, {SIDE_FROM: 1.0}),  # leaves the recorded side commands
    School(FAR, {SIDE_FROM: np.inf}, 10.0),  # uses the main engine alone
    School(FAR, {TILT_SLACK: 1.0}, 10.0),  # puts up with much tilt
)


def find_rescue(sorties: Sorties, progress: Progress) -> None:
    """Leaves the cheapest rescue in `sorties.best`, and the point of no return in `sorties.latest_start`."""
    _find_no_return(sorties, progress)
    _try_take_overs(sorties, progress)
    _try_bounces(sorties)
    workshops = []
    for workshop in _first_drafts(sorties):
        workshops.append(workshop)
        progress(0.3 + 0.02 * len(workshops))
    _contest(workshops, lambda share: progress(0.5 + 0.4 * share))
    if sorties.best is None:
        _contest(list(_last_resorts(sorties)), lambda share: progress(0.9 + 0.05 * share))


def _find_no_return(sorties: Sorties, progress: Progress) -> None:
    """Steps back from the end in growing strides until a change saves the lander, and then bisects."""
    too_late, stride, tests = sorties.unchanged.flight.steps, 3, 0
    while too_late - sorties.latest_start > 1 and not sorties.unchanged.saved:
        first = (sorties.latest_start + too_late) // 2 if sorties.best else max(too_late - stride, 0)
        progress(0.3 * tests / (tests + 4))
        stride, tests = 2 * stride, tests + 1
        workshop = Workshop(sorties, sorties.unchanged, first)
        workshop.redraft(EFFORT)
        for _ in range(3):
            if sorties.latest_start < first and workshop.draft.fault < 1:
                workshop.prove(EFFORT // 3)
        if sorties.latest_start < first and not sorties.take_over(first, EXTRA_STEPS).saved:
            too_late = first


def _try_take_overs(sorties: Sorties, progress: Progress) -> None:
    """The autopilot may be lucky at any step. With no rescue in hand it is tried back to the very start."""
    flown, stride = 0, 10 if sorties.bound else 1
    for first in range(sorties.unchanged.flight.steps - 1, sorties.latest_start, -stride):
        if sorties.unchanged.saved or (sorties.best and flown > TAKE_OVER_STEPS):
            return
        progress(0.3)
        if (sortie := sorties.take_over(first, sorties.horizon)).saved:
            return
        flown += sortie.flight.steps


def _try_bounces(sorties: Sorties) -> None:
    """With a side engine off the lander strikes at another angle, and may bounce: the model cannot tell."""
    for side in () if sorties.settings.dead_engine else ("left", "right"):
        other = sorties.without(side)
        flight = other.unchanged.flight
        for first in range(
            flight.airborne_steps, min(flight.airborne_steps + BOUNCE_STEPS + 1, flight.steps)
        ):
            other.take_over(first, EXTRA_STEPS)
        if other.best:
            sorties.fly(other.best.plan)


def _first_drafts(sorties: Sorties) -> Iterator[Workshop]:
    """One of each school, and two from the best rescue so far: all of it, and its part on the ground."""
    # What goes wrong long after the touchdown may be cheaper to mend before it.
    anchors = {
        NEAR: sorties.latest_start,
        FAR: min(sorties.latest_start, sorties.unchanged.flight.airborne_steps),
    }
    for seed, (lead_steps, traits, fault_price) in enumerate(SCHOOLS):
        workshop = Workshop(sorties, sorties.unchanged, max(anchors[lead_steps] - lead_steps, 0), seed)
        workshop.redraft(EFFORT, traits, fault_price)
        workshop.anneal(EFFORT, 0.02, LENIENT)
        yield workshop
    if best := sorties.best:
        landed = min(best.flight.airborne_steps + BOUNCE_STEPS, best.flight.steps - 1)
        for first in (max(sorties.first_change(best.plan) - NEAR, 0), landed):
            workshop = Workshop(sorties, best, first)
            workshop.anneal(2 * EFFORT, 0.02)
            yield workshop


def _last_resorts(sorties: Sorties) -> Iterator[Workshop]:
    """Under strict rules any landing is hard to find: these drafts take longer, and forgive no fault."""
    for seed in range(LAST_RESORTS):
        workshop = Workshop(sorties, sorties.unchanged, 0, len(SCHOOLS) + seed)
        workshop.redraft(3 * EFFORT)
        workshop.anneal(3 * EFFORT, 0.05)
        yield workshop


def _contest(workshops: list[Workshop], progress: Progress) -> None:
    """Effort goes to the draft that promises most: at first for a long anneal, and then for proofs."""
    fresh, spent = set(workshops), 0

    def promise(workshop: Workshop) -> float:
        doubt = 0.92 if workshop in fresh else 1 + 0.1 * workshop.misses
        return (workshop.draft.spent + 40 * workshop.draft.fault + 0.3) * doubt

    while spent < CONTEST:
        progress(spent / CONTEST)
        workshop = min(workshops, key=promise)
        if workshop in fresh:
            fresh.remove(workshop)
            workshop.anneal(3 * EFFORT, 0.015)
            spent += 3
        else:
            workshop.prove(EFFORT)
            spent += 1 + (workshop.draft.fault > 0)
