"""The search for holds: bred on the flight model, raced in Box2D, and measured there on new draws."""

from itertools import product
from typing import Any

import numpy as np

from otherwise.engine.archive import Archive
from otherwise.engine.chance import chance
from otherwise.engine.holds import Action, Correction, Race, plans_of
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.lander.physics import LEAST_MAIN
from otherwise.engine.worlds.lander.settings import Settings
from otherwise.engine.worlds.lander.whole import HoldProblem

MODEL_FLIGHTS = 600  # in a generation, for a flight of up to USUAL_STEPS
USUAL_STEPS = 200
FEWEST_GENERATIONS, MOST_GENERATIONS = 2, 8
RESTARTS = 3  # since a race on the model soon settles on one kind of correction
HEATS = ((8, 4), (2, 12))  # in Box2D: how many leaders fly, and how often
BOX2D_FLIGHTS, BOX2D_GENERATIONS = 200, 5  # for when the model misleads
SURE, SURE_DRAWS = 0.94, 12
FINALISTS = 3


def find_holds(archive: Archive[HoldProblem]) -> None:
    problem = archive.problem
    if problem.needless:
        return
    share = min(USUAL_STEPS / problem.held.steps, 1) ** 0.5
    race = _race(problem, exact=True)
    for restart in range(RESTARTS):
        model = _race(problem, exact=False, seed=restart)
        model.explore(int(2 * share * MODEL_FLIGHTS))
        for generation in range(1, MOST_GENERATIONS + 1):
            archive.progress(0.7 * (restart + generation / MOST_GENERATIONS) / RESTARTS)
            model.breed(int(share * MODEL_FLIGHTS))
            if generation >= FEWEST_GENERATIONS and _sure(model):
                break
        for heat, (leaders, draws) in enumerate(HEATS):
            race.run(draws * (race if heat else model).leaders(leaders))
        if _sure(race):
            break
    for generation in range(BOX2D_GENERATIONS):
        if _sure(race):
            break
        archive.progress(0.7 + 0.2 * generation / BOX2D_GENERATIONS)
        race.breed(int(share * BOX2D_FLIGHTS))
        race.run(10 * race.leaders(3))
    archive.progress(0.9)
    _choose(archive, race)
    archive.progress(1.0)


def _race(problem: HoldProblem, exact: bool, seed: int = 0) -> Race:
    return Race(
        problem.trial(exact, searching=True),
        problem.held.steps,
        _actions(problem.settings),
        problem.steps,
        seed,
    )


def _sure(race: Race) -> bool:
    (leader,) = race.leaders(1)
    return race.chance(leader) >= SURE and len(race.merits[leader]) >= SURE_DRAWS


def _actions(settings: Settings) -> list[Action]:
    """Those that a person can say: an engine off, at half or at all it may give, or left to the agent."""
    (_, left), (most, right) = settings.limits.tolist()
    sides = [side for side in (left, right) if abs(side) == 1]
    actions: list[Action] = list(product((None, -1.0, LEAST_MAIN, most), (None, 0.0, *sides)))
    return actions[1:]


def _choose(archive: Archive[HoldProblem], race: Race) -> None:
    """The best that also lands this very flight."""
    problem, leaders = archive.problem, race.leaders(6 * FINALISTS)
    for finalists in (leaders[:FINALISTS], leaders[FINALISTS:]):
        played = rollout(problem, plans_of(finalists, problem.steps)) if finalists else None
        if played and len(
            good := np.flatnonzero(played.allowed & (played.distance <= problem.question.budget))
        ):
            archive.reserve = played.plans[good[:1]]
            archive.plans, archive.gain, archive.distance = archive.plans[:0], np.empty(0), np.empty(0)
            archive.findings = _measured(problem, finalists[good[0]])
            return


def _measured(problem: HoldProblem, correction: Correction) -> dict[str, Any]:
    plan, start, fans = plans_of([correction])[0], correction[0].start, {}
    found: dict[str, Any] = {
        "holds": [{"window": [hold.start, hold.stop], "action": list(hold.action)} for hold in correction]
    }
    for when, own in (("before", plan[:0]), ("after", plan)):
        found[f"chance_{when}"] = chance(problem.trial(exact=True), own, start)
        fans[when] = problem.fan(own, start)
    return found | {"fan": fans}
