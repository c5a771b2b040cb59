"""The glucose question near a plan, as a small quadratic programme."""

from dataclasses import dataclass

import daqp
import numpy as np

from otherwise.engine.arrays import Array, Indices, Mask
from otherwise.engine.rollout import Rollout
from otherwise.engine.worlds.glucose.actions import BOLUS, dose
from otherwise.engine.worlds.glucose.problem import GlucoseProblem
from otherwise.engine.worlds.glucose.settings import deviation

MOST_KNOTS = 20  # a dose's effect is measured at so many steps, and interpolated between them
MOST_GUARD_ROWS = 200
NUDGE_U = 0.01
BACK_OFF_MGDL = 0.003


@dataclass(frozen=True, eq=False)
class Quadratic:
    """For a change x to the window's recorded doses, the loss is x'Hx / 2 + g'x, subject to Ax <= room."""

    hessian: Array
    gradient: Array
    limits: Array
    room: Array
    free: Mask  # the steps that no rule governs
    forced_distance: float

    def solve(self, moves: Array, most: Array, costs: Array, budget: float) -> tuple[Array, float] | None:
        """The best sizes, from 0 to `most`, of steps x m `moves` that cost `costs` each, and their loss."""
        moves = moves * self.free[:, None]
        hessian, gradient = moves.T @ self.hessian @ moves, moves.T @ self.gradient
        # A trace of the distance in the loss picks the nearest of equally good answers, and keeps H definite.
        hessian += np.diag(1e-6 * np.diag(hessian) + 1e-7 * costs**2 + 1e-12)
        limits = np.vstack([self.limits @ moves, costs])
        upper = np.concatenate([most, self.room, [min(budget - self.forced_distance - 1e-4, 1e6)]])
        lower = np.concatenate([np.zeros(len(most)), np.full(len(limits), -1e30)])
        sizes, loss, status, _ = daqp.solve(hessian, gradient + 1e-4 * costs, limits, upper, lower)
        return (sizes.clip(0, most), loss) if status > 0 else None


def quadratics(problem: GlucoseProblem, around: Rollout) -> list[Quadratic]:
    """A Gauss-Newton model around each candidate, from one batch of nudged doses."""
    count, steps = len(around.actions), problem.steps
    knots = np.unique(np.linspace(0, steps - 1, min(steps, MOST_KNOTS)).round().astype(int))
    nudge = NUDGE_U / problem.step_min
    nudged = np.repeat(around.actions[:, None], len(knots), axis=1)
    nudged[:, np.arange(len(knots)), knots, BOLUS] += NUDGE_U
    simulator = problem.simulator(exact=False)
    simulator.reset(count * len(knots))
    simulator.step(nudged.reshape(-1, *nudged.shape[2:]))
    trace = simulator.trace()
    spread = np.array([np.interp(np.arange(steps), knots, unit) for unit in np.eye(len(knots))])

    def slopes(after: Array, before: Array) -> Array:
        change = after.reshape(count, len(knots), -1) - before.reshape(count, 1, -1)
        return change.transpose(0, 2, 1) / nudge

    series, settings, weight = problem.steering(around.trace)
    residuals = deviation(series, settings)
    residual_slopes = slopes(deviation(problem.steering(trace)[0], settings), residuals)
    glucose_slopes = slopes(trace.bodies, around.trace.bodies)
    headroom = problem.guard.headroom(around.trace.bodies).reshape(count, -1) - BACK_OFF_MGDL

    doses, models = dose(around.actions, problem.step_min), []
    added_u = (doses - problem.factual.doses[: doses.shape[1]]).sum(axis=1) * problem.step_min
    for i in range(count):
        free = around.governed[i, :steps] < 0
        chosen = (doses[i, :steps] - problem.space.doses) * free
        jacobian = residual_slopes[i] @ spread
        rows = _tightest(headroom[i], -glucose_slopes[i].min(axis=1) * problem.settings.guard)
        limits = -glucose_slopes[i, rows] @ spread
        room = headroom[i, rows] + limits @ chosen
        if np.isfinite(problem.max_added_u):
            limits = np.vstack([limits, np.full(steps, problem.step_min)])
            room = np.append(room, problem.max_added_u - added_u[i] + chosen.sum() * problem.step_min)
        gradient = 2 * weight * jacobian.T @ (residuals[i] - jacobian @ chosen)
        forced = float(around.distance[i] - np.abs(chosen) @ problem.weights[:steps])
        models.append(Quadratic(2 * weight * jacobian.T @ jacobian, gradient, limits, room, free, forced))
    return models


def _tightest(headroom: Array, drop: Array) -> Indices:
    """The rows of the guard that insulin can reach, or so many of them as would break first."""
    rows = np.flatnonzero(drop > 1e-3)
    return rows[np.argsort(headroom[rows] / drop[rows])[:MOST_GUARD_ROWS]]
