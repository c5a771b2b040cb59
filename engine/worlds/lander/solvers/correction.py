"""The search for holds: bred on the flight model, raced in Box2D, and measured there on new draws."""

from functools import partial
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
ENTRANTS, HEAT_DRAWS, FINALISTS, FINAL_DRAWS = 8, 4, 2, 14  # in Box2D
BOX2D_FLIGHTS, BOX2D_GENERATIONS = 200, 5  # for when the model misleads
SURE, SURE_DRAWS = 0.94, 12
MOST_VETTED = 5  # rounds of leaders


def find_holds(archive: Archive[HoldProblem]) -> None:
    problem = archive.problem
    if problem.needless:
        return
    share = min(USUAL_STEPS / problem.held.steps, 1) ** 0.5
    race, leaders = _race(problem, exact=True), partial(_leaders, problem, {})
    for restart in range(RESTARTS):
        model = _race(problem, exact=False, seed=restart)
        model.explore(int(2 * share * MODEL_FLIGHTS))
        for generation in range(1, MOST_GENERATIONS + 1):
            archive.progress(0.7 * (restart + generation / MOST_GENERATIONS) / RESTARTS)
            model.breed(int(share * MODEL_FLIGHTS))
            if generation >= FEWEST_GENERATIONS and _sure(model, model.leaders(1)):
                break
        race.run(HEAT_DRAWS * (leaders(model, ENTRANTS) or model.leaders(ENTRANTS)))
        race.run(FINAL_DRAWS * leaders(race, FINALISTS))
        if _sure(race, leaders(race, 1)):
            break
    for generation in range(BOX2D_GENERATIONS):
        if _sure(race, leaders(race, 1)):
            break
        archive.progress(0.7 + 0.2 * generation / BOX2D_GENERATIONS)
        race.breed(int(share * BOX2D_FLIGHTS))
        race.run(FINAL_DRAWS * leaders(race, FINALISTS))
    archive.progress(0.9)
    archive.plans, archive.gain, archive.distance = archive.plans[:0], np.empty(0), np.empty(0)
    if best := leaders(race, 1):
        archive.reserve, archive.findings = plans_of(best, problem.steps), _measured(problem, best[0])
    archive.progress(1.0)


def _leaders(problem: HoldProblem, lands: dict[Correction, bool], race: Race, count: int) -> list[Correction]:
    """Those that also land this very flight, under its own noise. `lands` remembers which do."""
    for _ in range(MOST_VETTED):
        if new := [leader for leader in race.leaders(count) if leader not in lands]:
            played = rollout(problem, plans_of(new))
            lands |= zip(new, played.allowed & (played.distance <= problem.question.budget), strict=True)
        race.barred = {correction for correction, landed in lands.items() if not landed}
        if sum(lands.get(leader, False) for leader in race.leaders(count)) > count // 2:
            break
    return [leader for leader in race.leaders(len(race.merits)) if lands.get(leader)][:count]


def _race(problem: HoldProblem, exact: bool, seed: int = 0) -> Race:
    return Race(
        problem.trial(exact, searching=True),
        problem.held.steps,
        _actions(problem.settings),
        problem.steps,
        seed,
    )


def _sure(race: Race, leaders: list[Correction]) -> bool:
    return any(race.chance(own) >= SURE and len(race.merits[own]) >= SURE_DRAWS for own in leaders)


def _actions(settings: Settings) -> list[Action]:
    """Those that a person can say: an engine off, at half or at all it may give, or left to the agent."""
    (_, left), (most, right) = settings.limits.tolist()
    sides = [side for side in (left, right) if abs(side) == 1]
    actions: list[Action] = list(product((None, -1.0, LEAST_MAIN, most), (None, 0.0, *sides)))
    return actions[1:]


def _measured(problem: HoldProblem, correction: Correction) -> dict[str, Any]:
    plan, start, fans = plans_of([correction])[0], correction[0].start, {}
    found: dict[str, Any] = {
        "holds": [{"window": [hold.start, hold.stop], "action": list(hold.action)} for hold in correction]
    }
    for when, own in (("before", plan[:0]), ("after", plan)):
        found[f"chance_{when}"] = chance(problem.trial(exact=True), own, start)
        fans[when] = problem.fan(own, start)
    return found | {"fan": fans}
