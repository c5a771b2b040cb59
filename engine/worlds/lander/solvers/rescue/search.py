"""The search for a rescue: drafted and annealed on the flight model, and believed once Box2D has flown it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from otherwise.engine.archive import Archive, Progress
from otherwise.engine.worlds.lander import commands
from otherwise.engine.worlds.lander.problem import RescueProblem
from otherwise.engine.worlds.lander.solvers.rescue.candidates import EXTRA_STEPS, Candidates
from otherwise.engine.worlds.lander.solvers.rescue.local_search import LocalSearch
from otherwise.engine.worlds.lander.solvers.rescue.steering import MAIN_FROM, SIDE_FROM, TILT_SLACK

OTHER_NOISES = 20

EFFORT = 150_000  # steps of the model in one draft, or in the anneal after a proof
CONTEST = 36  # in efforts, with which the drafts are improved and proved
LAST_RESORTS = 5
TAKE_OVER_STEPS = 8000  # that Box2D may spend on the autopilot, once there is a rescue
BOUNCE_STEPS = 6  # how long the shock of a hard touchdown lasts
NEAR, FAR = 80, 200  # how many steps before the point of no return a rescue may start
LENIENT = 30.0  # a price of faults at which a draft can cross from one landing to another


class Restart(NamedTuple):
    lead_steps: int
    gains: Mapping[int, float] = {}  # that all its pilots have
    fault_price: float = LENIENT


# Annealing seldom leaves the kind of landing that it starts from, so the drafts are made to differ.
RESTARTS = (
    Restart(NEAR),
    Restart(FAR),
    Restart(FAR, fault_price=5.0),
    Restart(FAR, {SIDE_FROM: 0.0, MAIN_FROM: 0.0}),  # steers from the start
    Restart(FAR, {SIDE_FROM: 1.0}),  # leaves the recorded side commands
    Restart(FAR, {SIDE_FROM: np.inf}, 10.0),  # uses the main engine alone
    Restart(FAR, {TILT_SLACK: 1.0}, 10.0),  # puts up with much tilt
)


def find_rescue(archive: Archive[RescueProblem]) -> None:
    """Leaves the cheapest rescue alone in the archive, whatever the others' return."""
    problem, candidates = archive.problem, Candidates(archive.problem)
    if problem.needless:
        return
    _search(candidates, archive.progress)
    if best := candidates.best:
        # Where rules or limits alter the flight before that step, it is no point of the recording's.
        latest, held = candidates.latest_start, problem.held
        as_recorded = np.array_equal(held.states[: latest + 1], problem.record.flight.states[: latest + 1])
        archive.findings = {
            "point_of_no_return": latest if as_recorded and not candidates.unchanged.saved else None,
            "success_under_other_noise": candidates.share_saved_under_other_noise(best.plan, OTHER_NOISES),
        }
        archive.plans, archive.gain = best.plan[None], np.zeros(1)
        archive.distance = np.array([commands.distance(best.flight.actions, problem.given)])
    archive.progress(1.0)


def _search(candidates: Candidates, progress: Progress) -> None:
    """Leaves the cheapest rescue in `candidates.best`, and the point of no return in `latest_start`."""
    _find_no_return(candidates, progress)
    _try_take_overs(candidates, progress)
    _try_bounces(candidates)
    searches = []
    for search in _first_drafts(candidates):
        searches.append(search)
        progress(0.3 + 0.02 * len(searches))
    _contest(searches, lambda share: progress(0.5 + 0.4 * share))
    if candidates.best is None:
        _contest(list(_last_resorts(candidates)), lambda share: progress(0.9 + 0.05 * share))


def _find_no_return(candidates: Candidates, progress: Progress) -> None:
    """Steps back from the end in growing strides until a change saves the lander, and then bisects."""
    too_late, stride, tests = candidates.unchanged.flight.steps, 3, 0
    while too_late - candidates.latest_start > 1 and not candidates.unchanged.saved:
        first = (candidates.latest_start + too_late) // 2 if candidates.best else max(too_late - stride, 0)
        progress(0.3 * tests / (tests + 4))
        stride, tests = 2 * stride, tests + 1
        search = LocalSearch(candidates, candidates.unchanged, first)
        search.redraft(EFFORT)
        for _ in range(3):
            if candidates.latest_start < first and search.draft.fault < 1:
                search.prove(EFFORT // 3)
        if candidates.latest_start < first and not candidates.take_over(first, EXTRA_STEPS).saved:
            too_late = first


def _try_take_overs(candidates: Candidates, progress: Progress) -> None:
    """The autopilot may be lucky at any step. With no rescue in hand it is tried back to the very start."""
    flown, stride = 0, 10 if candidates.problem.limited or candidates.problem.rulebook.rules else 1
    for first in range(candidates.unchanged.flight.steps - 1, candidates.latest_start, -stride):
        if candidates.unchanged.saved or (candidates.best and flown > TAKE_OVER_STEPS):
            return
        progress(0.3)
        if (candidate := candidates.take_over(first, candidates.horizon)).saved:
            return
        flown += candidate.flight.steps


def _try_bounces(candidates: Candidates) -> None:
    """With a side engine off the lander strikes at another angle, and may bounce: the model cannot tell."""
    for side in () if candidates.settings.dead_engine else ("left", "right"):
        other = candidates.without(side)
        flight = other.unchanged.flight
        for first in range(
            flight.airborne_steps, min(flight.airborne_steps + BOUNCE_STEPS + 1, flight.steps)
        ):
            other.take_over(first, EXTRA_STEPS)
        if other.best:
            candidates.fly(other.best.plan)


def _first_drafts(candidates: Candidates) -> Iterator[LocalSearch]:
    """One of each restart, and two from the best rescue so far: all of it, and its part on the ground."""
    # What goes wrong long after the touchdown may be cheaper to mend before it.
    anchors = {
        NEAR: candidates.latest_start,
        FAR: min(candidates.latest_start, candidates.unchanged.flight.airborne_steps),
    }
    for seed, (lead_steps, gains, fault_price) in enumerate(RESTARTS):
        search = LocalSearch(candidates, candidates.unchanged, max(anchors[lead_steps] - lead_steps, 0), seed)
        search.redraft(EFFORT, gains, fault_price)
        search.anneal(EFFORT, 0.02, LENIENT)
        yield search
    if best := candidates.best:
        landed = min(best.flight.airborne_steps + BOUNCE_STEPS, best.flight.steps - 1)
        for first in (max(candidates.first_change(best.plan) - NEAR, 0), landed):
            search = LocalSearch(candidates, best, first)
            search.anneal(2 * EFFORT, 0.02)
            yield search


def _last_resorts(candidates: Candidates) -> Iterator[LocalSearch]:
    """Under strict rules any landing is hard to find: these drafts take longer, and forgive no fault."""
    for seed in range(LAST_RESORTS):
        search = LocalSearch(candidates, candidates.unchanged, 0, len(RESTARTS) + seed)
        search.redraft(3 * EFFORT)
        search.anneal(3 * EFFORT, 0.05)
        yield search


def _contest(searches: list[LocalSearch], progress: Progress) -> None:
    """Effort goes to the draft that promises most: at first for a long anneal, and then for proofs."""
    fresh, spent = set(searches), 0

    def promise(search: LocalSearch) -> float:
        doubt = 0.92 if search in fresh else 1 + 0.1 * search.misses
        return (search.draft.spent + 40 * search.draft.fault + 0.3) * doubt

    while spent < CONTEST:
        progress(spent / CONTEST)
        search = min(searches, key=promise)
        if search in fresh:
            fresh.remove(search)
            search.anneal(3 * EFFORT, 0.015)
            spent += 3
        else:
            search.prove(EFFORT)
            spent += 1 + (search.draft.fault > 0)
