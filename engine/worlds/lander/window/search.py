"""Refinement of a window's plans: annealed on the flight model, and rehearsed in Box2D near the ground."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.lander.model.air import air_of
from otherwise.engine.worlds.lander.model.course import course_of
from otherwise.engine.worlds.lander.window.anneal import Goal, anneal
from otherwise.engine.worlds.rulebook import Dynamics
from otherwise.engine.worlds.trials import Trials

if TYPE_CHECKING:
    from otherwise.engine.worlds.lander.window.scene import LanderScene

ROUNDS = 5000  # at each budget, in a window of 20 steps
BUDGET_SHARES = (0.7, 0.5, 0.36, 0.26, 0.18, 0.12, 0.08, 0.05, 0.025)  # of the distance that gains most
HEAT = 0.25
REHEARSED_STEPS = 1400  # in Box2D, with those that lead to the window
CAST = 8  # landers that rehearse together


def search(
    scene: "LanderScene",
    trials: Trials,
    max_distance: float | None,
    max_edits: float = np.inf,
    effort: float = 1,
) -> None:
    rng = np.random.default_rng(0)
    if scene.in_free_flight:
        _anneal_frontier(scene, trials, max_distance, max_edits, int(effort * ROUNDS), rng)
        return
    # The model knows the contacts of the recording alone, so here it only suggests what to rehearse.
    if scene.flight.airborne_steps:
        _anneal_frontier(scene, trials, max_distance, max_edits, ROUNDS // 5, rng)
    suggested = trials.best(np.linspace(0.1, 1, CAST) ** 2 * (max_distance or trials.distance.max(initial=0)))
    rehearsed = Trials(Dynamics(replace(scene, cast=scene.understudies(CAST)), trials.dynamics.rulebook))
    plans = np.concatenate([suggested, scene.probes()[: 3 * CAST]])
    generations = np.clip((REHEARSED_STEPS - scene.first) // (CAST * scene.steps), 4, 12)
    for generation in range(generations):
        batch = plans[generation * CAST :][:CAST]
        batch = batch if len(batch) else _varied(rehearsed, scene.recorded, max_distance, rng)
        rehearsed.attempt(_within_edits(scene.admit(batch), scene.recorded, max_edits))
    trials.plans, trials.distance, trials.gain = rehearsed.plans, rehearsed.distance, rehearsed.gain
    trials.tempting = rehearsed.tempting


def _within_edits(plans: Array, recorded: Array, max_edits: float) -> Array:
    """Only each plan's largest changes."""
    ranks = np.argsort(np.argsort(-np.linalg.norm(plans - recorded, axis=2), axis=1, kind="stable"), axis=1)
    return np.where(ranks[..., None] < max_edits, plans, recorded)


def _anneal_frontier(
    scene: "LanderScene",
    trials: Trials,
    max_distance: float | None,
    max_edits: float,
    rounds: int,
    rng: np.random.Generator,
) -> None:
    dynamics, settings, steps = trials.dynamics, scene.settings, scene.flight.airborne_steps
    air = air_of(scene.launch, scene.record.flight, scene.first, steps)
    rounds = int(rounds * min((20 / steps) ** 0.5, 1))

    def improve(budget: float, price: float, effort: float) -> None:
        start = trials.best(np.array([budget]))
        played = dynamics.play(scene.admit(start))
        course = course_of(air, scene.recorded, settings.limits, dynamics.rulebook, played.trace[0])
        slope = max(played.gain[0] - trials.gain.min(initial=0), 1.0) / max(played.distance[0], 1.0)
        goal = Goal(
            price, settings.fuel_price, settings.fastest_touchdown, budget, 1.5 * slope, float(max_edits)
        )
        shelves, costs = anneal(
            course, goal, played.plans[0, :steps], int(effort * rounds), HEAT * slope, rng
        )
        plans = np.repeat(start, np.isfinite(costs).sum(), axis=0)
        plans[:, :steps] = shelves[np.isfinite(costs)]
        trials.attempt(plans)

    if max_distance is None:
        improve(3.0 * steps, 0.05, 1)
    else:
        improve(max_distance * (1 - 1e-9), 1e-3, 3)
    least, most = trials.distance.min(initial=np.inf), trials.distance.max(initial=0)
    most = most if max_distance is None else min(most, max_distance)
    if least < most:
        for share in BUDGET_SHARES:
            improve(least + share * (most - least), 1e-3, 1 if max_distance is None else 0.6)


def _varied(trials: Trials, recorded: Array, max_distance: float | None, rng: np.random.Generator) -> Array:
    """The best plans so far, each with one engine set or put back over a random span."""
    plans = trials.best(rng.uniform(0, 1.5, CAST) * (max_distance or trials.distance.max(initial=0)))
    for plan in plans:
        start, engine = rng.integers(len(plan)), rng.integers(2)
        span = slice(start, start + rng.geometric(0.25))
        plan[span, engine] = recorded[span, engine] if rng.random() < 0.5 else rng.choice([-1, 0, 0, 1])
    return plans
