"""Refinement of a window's plans: annealed on the flight model, and varied in Box2D near the ground."""

import numpy as np

from otherwise.engine.archive import Archive
from otherwise.engine.arrays import Array
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.lander.model.air import air_of
from otherwise.engine.worlds.lander.model.stretch import stretch_of
from otherwise.engine.worlds.lander.problem import LanderProblem
from otherwise.engine.worlds.lander.solvers.anneal import Goal, anneal

ROUNDS = 5000  # at each budget, in a window of 20 steps
BUDGET_SHARES = (0.7, 0.5, 0.36, 0.26, 0.18, 0.12, 0.08, 0.05, 0.025)  # of the distance that gains most
HEAT = 0.25
BOX2D_STEPS = 1400  # with those that lead to the window
POPULATION = 8


def refine(archive: Archive[LanderProblem], effort: float = 1) -> None:
    archive.evaluate(archive.problem.probes())
    _search(archive, np.inf, effort)


def simplify(archive: Archive[LanderProblem]) -> None:
    """An edit is a step that differs from the recording, and that no rule governs."""
    _search(archive, archive.problem.question.max_edits or np.inf, 1)


def _search(archive: Archive[LanderProblem], max_edits: float, effort: float) -> None:
    problem, rng = archive.problem, np.random.default_rng(0)
    if problem.in_free_flight:
        _anneal_frontier(archive, max_edits, int(effort * ROUNDS), rng)
        return
    # The model knows the contacts of the recording alone, so here it only suggests where to start.
    if problem.flight.airborne_steps:
        _anneal_frontier(archive, max_edits, ROUNDS // 5, rng)
    suggested = archive.best(np.linspace(0.1, 1, POPULATION) ** 2 * _reach(archive))
    flown, unchanged = Archive(problem.in_box2d()), problem.project(problem.unchanged())[0]
    plans = np.concatenate([suggested, problem.probes()[: 3 * POPULATION]])
    for generation in range(np.clip((BOX2D_STEPS - problem.start) // (POPULATION * problem.steps), 4, 12)):
        batch = plans[generation * POPULATION :][:POPULATION]
        batch = batch if len(batch) else _varied(flown, unchanged, rng)
        flown.evaluate(within_edits(problem.project(batch), unchanged, max_edits))
    archive.plans, archive.distance, archive.gain = flown.plans, flown.distance, flown.gain
    archive.refused = flown.refused


def _reach(archive: Archive[LanderProblem]) -> float:
    return archive.problem.question.max_distance or archive.distance.max(initial=0)


def within_edits(plans: Array, recorded: Array, max_edits: float) -> Array:
    """Only each plan's largest changes."""
    ranks = np.argsort(np.argsort(-np.linalg.norm(plans - recorded, axis=2), axis=1, kind="stable"), axis=1)
    return np.where(ranks[..., None] < max_edits, plans, recorded)


def _anneal_frontier(
    archive: Archive[LanderProblem], max_edits: float, rounds: int, rng: np.random.Generator
) -> None:
    problem, max_distance = archive.problem, archive.problem.question.max_distance
    settings, steps = problem.settings, problem.flight.airborne_steps
    air = air_of(problem.record.launch, problem.record.flight, problem.start, steps)
    rounds = int(rounds * min((20 / steps) ** 0.5, 1))

    def improve(budget: float, price: float, effort: float) -> None:
        start = archive.best(np.array([budget]))
        played = rollout(problem, problem.project(start))
        stretch = stretch_of(air, problem.flight.actions, problem, played.trace.states[0])
        slope = max(played.gain[0] - archive.gain.min(initial=0), 1.0) / max(played.distance[0], 1.0)
        goal = Goal(
            price, settings.fuel_price, settings.fastest_touchdown, budget, 1.5 * slope, float(max_edits)
        )
        shelves, costs = anneal(
            stretch, goal, played.plans[0, :steps], int(effort * rounds), HEAT * slope, rng
        )
        plans = np.repeat(start, np.isfinite(costs).sum(), axis=0)
        plans[:, :steps] = shelves[np.isfinite(costs)]
        archive.evaluate(plans)

    if max_distance is None:
        improve(3.0 * steps, 0.05, 1)
    else:
        improve(max_distance * (1 - 1e-9), 1e-3, 3)
    least = archive.distance.min(initial=np.inf)
    most = min(archive.distance.max(initial=0), problem.question.budget)
    if least < most:
        for share in BUDGET_SHARES:
            improve(least + share * (most - least), 1e-3, 1 if max_distance is None else 0.6)


def _varied(archive: Archive[LanderProblem], recorded: Array, rng: np.random.Generator) -> Array:
    """The best plans so far, each with one engine set or put back over a random span."""
    plans = archive.best(rng.uniform(0, 1.5, POPULATION) * _reach(archive))
    for plan in plans:
        start, engine = rng.integers(len(plan)), rng.integers(2)
        span = slice(start, start + rng.geometric(0.25))
        plan[span, engine] = recorded[span, engine] if rng.random() < 0.5 else rng.choice([-1, 0, 0, 1])
    return plans
