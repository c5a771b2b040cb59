"""Refining insulin doses: coarse probes, then sequential quadratic programming at a ladder of distances."""

import numpy as np

from otherwise.engine.archive import Archive
from otherwise.engine.arrays import Array
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.glucose.actions import BOLUS, dose
from otherwise.engine.worlds.glucose.limits import Space
from otherwise.engine.worlds.glucose.problem import GlucoseProblem
from otherwise.engine.worlds.glucose.solvers.quadratic import quadratics

LADDER = np.geomspace(0.015, 1, 11)
SWEEP = np.geomspace(0.0003, 1, 80)  # shares of all the insulin that a window allows
MOST_ROUNDS = 6
MOST_MOVES = 24  # of each sign; longer windows are searched in blocks
RETREATS = np.array([1, 0.995, 0.97, 0.85])  # a step that ends just past the guard is also tried shorter


def refine(archive: Archive[GlucoseProblem]) -> None:
    if archive.problem.settings.guard and archive.problem.reacting is not None:
        archive.move_to(archive.problem.to_the_end())  # a reaction at any hour can break the guard
        # Only the exact replay sees the band, which may refuse all that the search prefers.
        archive.reserve = np.concatenate([archive.reserve, archive.problem.project(archive.problem.probes())])
    problem, budget = archive.problem, archive.problem.question.budget
    archive.evaluate(problem.probes())
    if problem.settings.goal == "paper":
        archive.evaluate(_sweep(problem.space))
    _descend(archive, np.array([budget]))
    if problem.settings.guard and not problem.farsighted:
        best = rollout(problem, archive.best(np.array([budget])))
        if problem.guard.holds_back_late(best.trace.bodies):
            archive.move_to(problem.to_the_end())
            _descend(archive, np.array([budget]))
    if len(within := archive.distance[archive.distance <= budget]) and within[-1] > 0:
        least = within[0] * (len(within) > 1)
        _descend(archive, least + LADDER[:-1] * (within[-1] - least))


def _sweep(space: Space) -> Array:
    """Ever more insulin, as early as the pump allows. The paper's reward has jumps, which no slope shows."""
    doses = []
    for base in (space.doses, space.low):
        filled = np.cumsum(space.high - base)
        amounts = np.concatenate([SWEEP * filled[-1], filled[:MOST_MOVES]])
        doses.append((space.high + amounts[:, None] - filled).clip(base, space.high))
    return space.plans(np.vstack(doses))


def _descend(archive: Archive[GlucoseProblem], budgets: Array) -> None:
    problem, space = archive.problem, archive.problem.space
    moves, most = _moves(problem)
    if not len(most):
        return
    costs = problem.weights[: problem.steps] @ np.abs(moves)
    around = archive.evaluate(archive.best(budgets))
    for _ in range(MOST_ROUNDS):
        targets = dose(around.plans, problem.step_min)
        for i, model in enumerate(quadratics(problem, around)):
            if solution := model.solve(moves, most, costs, budgets[i]):
                targets[i] = space.doses + moves @ solution[0]
        halfway = (targets + dose(archive.best(budgets), problem.step_min)) / 2
        shorter = space.doses + RETREATS[1:, None, None] * (targets - space.doses)
        archive.evaluate(space.plans(np.vstack([*shorter, halfway])))
        before, around = around, archive.evaluate(space.plans(targets))
        settled = np.abs(around.gain - before.gain) <= 0.003 * np.abs(around.gain) + 1e-4
        if np.all(settled & (around.margin >= 0)):
            break


def _moves(problem: GlucoseProblem) -> tuple[Array, Array]:
    """steps x m ways to change the doses, each of unit distance, and how far each can go."""
    steps, space, boluses = problem.steps, problem.space, problem.space.base[:, BOLUS]
    largest = np.argsort(-boluses, kind="stable")[:MOST_MOVES]
    alone = largest[boluses[largest] > 0]
    block = np.arange(steps) * MOST_MOVES // steps
    block[alone] = MOST_MOVES + np.arange(len(alone))
    members = block[:, None] == np.unique(block)
    # More insulin comes at once, at a block's first step that allows it, unless only the basal may change.
    firsts = members & (space.high > space.doses)[:, None]
    firsts = firsts & (firsts.cumsum(axis=0) == 1) if space.boluses else firsts
    ranges = np.hstack(
        [firsts * (space.high - space.doses)[:, None], members * (space.low - space.doses)[:, None]]
    )
    reach = problem.weights[:steps] @ np.abs(ranges)
    return ranges[:, reach > 1e-9] / reach[reach > 1e-9], reach[reach > 1e-9]
