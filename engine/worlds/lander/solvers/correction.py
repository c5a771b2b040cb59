"""The search for holds: bred on the flight model, raced in Box2D, and measured there on new draws."""

from itertools import product

import numpy as np

from otherwise.engine.archive import Archive
from otherwise.engine.holds import MOST_STEPS, Action, Correction, Hold, Race, plans_of
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.lander.physics import LEAST_MAIN, PAD_REACH, speed
from otherwise.engine.worlds.lander.settings import Settings
from otherwise.engine.worlds.lander.whole import HoldProblem

MODEL_FLIGHTS, BOX2D_FLIGHTS = 640, 128  # in a generation
ROUNDS, GENERATIONS = 3, 3  # each round breeds on the model, and ends with a heat in Box2D
BOX2D_GENERATIONS = 3  # for when the model misleads
ENTRANTS, HEAT_DRAWS, FINALISTS, FINAL_DRAWS = 10, 3, 2, 14
SURE, SURE_DRAWS = 0.94, 12
PATIENCE = 200  # steps
MOST_CUTS, VETTED, MOST_VETTED = 150, 3, 30


def find_holds(archive: Archive[HoldProblem]) -> None:
    problem = archive.problem
    if problem.needless:
        return
    model, race = _race(problem, False, PATIENCE), _race(problem, True, PATIENCE)
    model.explore(2 * MODEL_FLIGHTS)
    for number in range(ROUNDS + BOX2D_GENERATIONS):
        archive.progress(0.8 * number / (ROUNDS + BOX2D_GENERATIONS))
        if number < ROUNDS:
            for generation in range(GENERATIONS):
                if generation < 2 or not _sure(model):
                    model.breed(MODEL_FLIGHTS)
            model.barred = set(race.merits)
            race.run(HEAT_DRAWS * (model.leaders(ENTRANTS, alike=2) + (_cuts(problem) if not number else [])))
        elif any(map(race.chance, race.leaders(1))):
            race.breed(BOX2D_FLIGHTS)
        race.run(FINAL_DRAWS * list(filter(race.chance, race.leaders(FINALISTS))))
        if _sure(race) and (best := _landing(problem, race, VETTED)) and race.chance(best) >= SURE:
            break
    else:
        best = _landing(problem, race, VETTED) or _landing(problem, race, MOST_VETTED)
    archive.progress(0.8)
    archive.plans, archive.gain, archive.distance = archive.plans[:0], np.empty(0), np.empty(0)
    if best:
        holds = [{"window": [hold.start, hold.stop], "action": list(hold.action)} for hold in best]
        archive.reserve = plans_of([best], problem.steps)
        archive.findings = {"holds": holds} | problem.measured(plans_of([best])[0], best[0].start)
    archive.progress(1.0)


def _landing(problem: HoldProblem, race: Race, count: int) -> Correction | None:
    """The first of so many leaders that has landed, and lands this very flight. Bars those before it."""
    if leaders := list(filter(race.chance, race.leaders(count))):
        played = rollout(problem, plans_of(leaders))
        for leader, lands in zip(
            leaders, played.allowed & (played.distance <= problem.question.budget), strict=True
        ):
            if lands:
                return leader
            race.barred.add(leader)
    return None


def _cuts(problem: HoldProblem) -> list[Correction]:
    """For an agent that never lets the lander rest: both engines off, from the calmest moments on the pad.

    Rest takes nearly all of a hold's steps, and the model is not true to the step, so Box2D tries them all.
    """
    seen = problem.held.states[:-1]
    calm = np.flatnonzero((np.abs(seen[:, 0]) <= PAD_REACH) & (seen[:, 1] < 0.02) & (speed(seen) < 0.2))
    starts = calm[np.argsort(speed(seen[calm]))][:MOST_CUTS].tolist()
    cuts: list[Correction] = [
        (Hold(start, min(start + MOST_STEPS, problem.steps), (-1.0, 0.0)),) for start in starts
    ]
    (race := _race(problem, True, 10)).run(cuts)
    return list(filter(race.chance, cuts))[:FINALISTS]


def _race(problem: HoldProblem, exact: bool, patience: int) -> Race:
    return Race(problem.trial(exact, patience), problem.held.steps, _actions(problem.settings), problem.steps)


def _sure(race: Race) -> bool:
    return any(race.chance(own) >= SURE and len(race.merits[own]) >= SURE_DRAWS for own in race.leaders(1))


def _actions(settings: Settings) -> list[Action]:
    """Those that a person can say: an engine off, at half or at all it may give, or left to the agent."""
    (_, left), (most, right) = settings.limits.tolist()
    sides = [side for side in (left, right) if abs(side) == 1]
    actions: list[Action] = list(product((None, -1.0, LEAST_MAIN, most), (None, 0.0, *sides)))
    return actions[1:]
