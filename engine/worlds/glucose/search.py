"""Refining insulin doses: coarse probes, then sequential quadratic programming at a ladder of distances."""

from typing import TYPE_CHECKING

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.quadratic import quadratics
from otherwise.engine.worlds.trials import Trials

if TYPE_CHECKING:
    from otherwise.engine.worlds.glucose.scene import GlucoseScene

LADDER = np.geomspace(0.015, 1, 11)
SWEEP = np.geomspace(0.0003, 1, 80)  # shares of all the insulin that a window allows
MOST_ROUNDS = 6
MOST_MOVES = 24  # of each sign; longer windows are searched in blocks
RETREATS = np.array([1, 0.995, 0.97, 0.85])  # a step that ends just past the guard is also tried shorter


def probes(scene: "GlucoseScene") -> Array:
    """Boluses added, resized or moved to the start, and basal held back, in a few sizes."""
    steps, doses = scene.steps, scene.course.doses[: scene.steps]
    boluses = scene.bolus_u[:steps] / scene.step_min
    first, shares = np.eye(1, steps)[0], np.array([[0.15], [0.35], [0.65], [1.0]])
    drops_mgdl = np.array([[3], [8], [16], [28], [45], [70], [110], [170], [260]])
    more = drops_mgdl / max(scene.course.responses[0].max(), 1.0) / scene.step_min * first
    basal = doses - boluses
    changes = [more, more[1:6] + basal.sum() * first - basal, -shares * basal, -doses[None]]
    if boluses.any():
        changes += [-shares * boluses, shares[1:] * (boluses.sum() * first - boluses)]
        changes += [np.array([[0.7], [0.85]]) * boluses.sum() * first - boluses]
    return (doses + np.vstack(changes))[..., None]


def refine(scene: "GlucoseScene", trials: Trials, max_distance: float | None) -> None:
    budget = np.inf if max_distance is None else max_distance
    if scene.settings.goal == "paper":
        trials.attempt(_sweep(scene))
    _descend(scene, trials, np.array([budget]))
    within = trials.distance[trials.distance <= budget]
    if len(within) > 1:
        _descend(scene, trials, within[0] + LADDER[:-1] * (within[-1] - within[0]))


def _sweep(scene: "GlucoseScene") -> Array:
    """Ever more insulin, as early as the pump allows. The paper's reward has jumps, which no slope shows."""
    (low, high), plans = scene.bounds, []
    for base in (scene.course.doses[: scene.steps], low):
        filled = np.cumsum(high - base)
        amounts = np.concatenate([SWEEP * filled[-1], filled[:MOST_MOVES]])
        plans.append((high + amounts[:, None] - filled).clip(base, high))
    return np.vstack(plans)[..., None]


def _descend(scene: "GlucoseScene", trials: Trials, budgets: Array) -> None:
    moves, most = _moves(scene)
    costs = scene.weights[: scene.steps] @ np.abs(moves)
    recorded = scene.course.doses[: scene.steps]
    around = trials.attempt(trials.best(budgets))
    for _ in range(MOST_ROUNDS):
        targets = around.plans[..., 0].copy()
        for i, model in enumerate(quadratics(scene, around)):
            if solution := model.solve(moves, most, costs, budgets[i]):
                targets[i] = recorded + moves @ solution[0]
        halfway = (targets + trials.best(budgets)[..., 0]) / 2
        shorter = recorded + RETREATS[1:, None, None] * (targets - recorded)
        trials.attempt(np.vstack([*shorter, halfway])[..., None])
        before, around = around, trials.attempt(targets[..., None])
        settled = np.abs(around.gain - before.gain) <= 0.003 * np.abs(around.gain) + 1e-4
        if np.all(settled & (around.margin >= 0)):
            break


def _moves(scene: "GlucoseScene") -> tuple[Array, Array]:
    """steps x m ways to change the doses, each of unit distance, and how far each can go."""
    steps, doses = scene.steps, scene.course.doses[: scene.steps]
    low, high = scene.bounds
    largest = np.argsort(-scene.bolus_u[:steps], kind="stable")[:MOST_MOVES]
    alone = largest[scene.bolus_u[largest] > 0]
    block = np.arange(steps) * MOST_MOVES // steps
    block[alone] = MOST_MOVES + np.arange(len(alone))
    members = block[:, None] == np.unique(block)
    # More insulin comes at once, at a block's first step, unless only the basal may change.
    firsts = members & (members.cumsum(axis=0) == 1) if scene.settings.change_boluses else members
    ranges = np.hstack([firsts * (high - doses)[:, None], members * (low - doses)[:, None]])
    reach = scene.weights[:steps] @ np.abs(ranges)
    return ranges[:, reach > 1e-9] / reach[reach > 1e-9], reach[reach > 1e-9]
