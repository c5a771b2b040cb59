"""The search for a rescue: drafted and annealed on the flight model, and believed once Box2D has flown it."""

from collections.abc import Callable, Iterator

import numpy as np

from otherwise.engine.episode import Array
from otherwise.engine.worlds.lander.model.air import air_of
from otherwise.engine.worlds.lander.model.course import course_of
from otherwise.engine.worlds.lander.physics import PAD_REACH
from otherwise.engine.worlds.lander.rescue.descent import Aim, Draft, anneal_descent, draft_descent
from otherwise.engine.worlds.lander.rescue.sorties import Sortie, Sorties

Progress = Callable[[float], None]

EFFORT = 150_000  # steps of the model in one draft, or in a short anneal
FAULT_PRICE = 100.0  # in distance
LEAD_STEPS = 80  # how long before the point of no return a rescue may start
EXTRA_STEPS = 450  # that a rescue may fly past the end of the unchanged flight
TAKE_OVER_STEPS = 8000  # that Box2D may spend on the autopilot, once there is a rescue
DRAFTS, PROOFS = 5, 10


def find_rescue(sorties: Sorties, progress: Progress) -> None:
    """Leaves the cheapest rescue in `sorties.best`, and the point of no return in `sorties.latest_start`."""
    _find_no_return(sorties, progress)
    _try_take_overs(sorties, progress)
    airborne = sorties.unchanged.flight.airborne_steps
    anchor = sorties.latest_start if sorties.best else min(airborne, LEAD_STEPS)
    # What goes wrong long after the touchdown may be cheaper to mend on the ground, or before it.
    anchors = (anchor, airborne) if anchor - airborne > LEAD_STEPS / 2 else (anchor,)
    for number, anchor in enumerate(anchors):
        for share in _cheapen(sorties, max(anchor - LEAD_STEPS, 0), EFFORT // len(anchors)):
            progress(0.3 + 0.65 * (number + share) / len(anchors))


def _cheapen(sorties: Sorties, first: int, effort: int) -> Iterator[float]:
    """Anneals several drafts, and the best of them for longer. Yields the share that is done."""
    workshop, unchanged, drafts = Workshop(sorties, first), sorties.unchanged, []
    if best := sorties.best:
        drafts.append(workshop.anneal(Draft(best.plan, best.flight.steps, best.cost, 0.0), 3 * effort, 0.03))
    for number in range(DRAFTS):
        yield 0.5 * number / DRAFTS
        draft = workshop.draft(unchanged.plan, unchanged.flight.steps, 2 * effort)
        drafts.append(workshop.anneal(draft, 3 * effort, 0.03))
    yield 0.5
    draft = workshop.anneal(min(drafts, key=_cost), 12 * effort, 0.02)
    for number in range(PROOFS):
        yield 0.7 + 0.3 * number / PROOFS
        draft = workshop.prove(draft, effort)
    sorties.fly(draft.plan)


def _find_no_return(sorties: Sorties, progress: Progress) -> None:
    """Steps back from the end in growing strides until a change saves the lander, and then bisects."""
    end = too_late = sorties.unchanged.flight.steps
    stride, tests = 3, 0
    while too_late - sorties.latest_start > 1 and not sorties.unchanged.saved:
        first = (sorties.latest_start + too_late) // 2 if sorties.best else max(too_late - stride, 0)
        progress(0.3 * tests / (tests + 4))
        stride, tests = 2 * stride, tests + 1
        workshop = Workshop(sorties, first)
        draft = workshop.draft(sorties.unchanged.plan, end, EFFORT)
        for _ in range(3):
            if sorties.latest_start < first and draft.fault < 1:
                draft = workshop.prove(draft, EFFORT // 3)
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


class Workshop:
    """Drafts and anneals plans that leave the flight as it was before step `first`."""

    def __init__(self, sorties: Sorties, first: int) -> None:
        self._sorties, self._first, self._caution = sorties, first, 0.0
        self._span = slice(first, min(sorties.unchanged.flight.steps + EXTRA_STEPS, sorties.horizon))
        self._rng, self._folds = np.random.default_rng(first), sorties.lander_at(first).folds
        self._learn_from(sorties.unchanged)

    def draft(self, base: Array, steps: int, effort: int) -> Draft:
        """From a plan that flew until that step."""
        stretch, steps = base[self._span], max(steps - self._first, 0)
        return self._whole(
            draft_descent(self._course, self._aim(), self._folds, stretch, steps, effort, self._rng)
        )

    def anneal(self, draft: Draft, effort: int, heat: float) -> Draft:
        """`heat` is a share of what the draft spends."""
        stretch, heat = draft.plan[self._span], heat * min(draft.spent + 1, 15 + 0.2 * draft.spent)
        return self._whole(
            anneal_descent(self._course, self._aim(), self._folds, stretch, effort, heat, self._rng)
        )

    def prove(self, draft: Draft, effort: int) -> Draft:
        """Flies a draft in Box2D, and returns the next: bolder after a landing, and warier otherwise."""
        sortie = self._sorties.fly(draft.plan)
        self._caution += -0.7 if sortie.saved else 0.7
        self._learn_from(sortie)
        draft = self.anneal(draft, effort, 0.006)
        return min(draft, self.draft(draft.plan, draft.steps, effort), key=_cost) if draft.fault else draft

    def _whole(self, draft: Draft) -> Draft:
        plan = self._sorties.unchanged.plan.copy()
        plan[self._span] = draft.plan
        return Draft(plan, draft.steps + self._first, draft.spent, draft.fault)

    def _aim(self) -> Aim:
        caution, softest = self._caution, self._sorties.settings.fastest_touchdown
        return Aim(
            weight=FAULT_PRICE,
            clearance_m=0.015 * caution - 0.025,  # the model's legs are a little softer than Box2D's
            reach=PAD_REACH - 0.005 - 0.006 * caution,
            tilt=0.55 * 0.9**caution,
            touchdown_speed=softest * (0.98 - 0.01 * max(caution, -1)),
            fuel_price=self._sorties.fuel_price,
        )

    def _learn_from(self, sortie: Sortie) -> None:
        """Corrects the model to a real flight."""
        sorties, first = self._sorties, self._first
        flight = sortie.flight if sortie.flight.steps > first else sorties.unchanged.flight
        air = air_of(sorties.launch, flight, first, self._span.stop - first, feels_ground=True)
        recorded, limits = sorties.recorded[first:], sorties.settings.limits
        self._course = course_of(air, recorded, limits, sorties.rulebook, flight.states[first:])


def _cost(draft: Draft) -> float:
    return draft.spent + FAULT_PRICE * (draft.fault + 0.5 * (draft.fault > 0))
