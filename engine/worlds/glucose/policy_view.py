"""What the counterfactual policy sees of a glucose problem, and what its output means.

Insulin is counted by its effect in this body, so that one policy serves a small child and a large adult.
A trained policy depends on every line here: a change needs a new policy format.
"""

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.rollout import Rollout
from otherwise.engine.worlds.glucose.actions import MOST_STEP_U
from otherwise.engine.worlds.glucose.problem import GlucoseProblem
from otherwise.engine.worlds.glucose.settings import deviation, symmetric

OUTPUTS = 1
LAMBDAS = (0.005, 1.5)  # their range, over the reward scale
GUARD_PENALTY = 0.3  # in training, for each unit of negative margin
LOOK_AHEAD_MIN = np.array([0, 30, 60, 120, 180, 270, 360, 480])
LARGEST_DROP_MGDL = 120.0  # the largest correction lowers glucose by about this much
DEAD_ZONE = 0.15  # outputs this near to 0 leave the dose alone, which keeps answers sparse


def reward_scale(problem: GlucoseProblem) -> float:
    """The size of a good gain here."""
    return 3.0 if problem.settings.goal == "paper" else 0.5 - 0.4 * problem.recorded_worth


def _largest_correction_u(problem: GlucoseProblem) -> float:
    drop = LARGEST_DROP_MGDL / max(problem.factual.responses[0].max(), 1.0)
    return min(drop, problem.settings.max_bolus_u or MOST_STEP_U)


def correct(problem: GlucoseProblem, step: int, corrections: Array) -> Array:
    """Positive outputs add insulin; negative ones take a share of the recorded dose away."""
    size = np.maximum(np.abs(corrections) - DEAD_ZONE, 0) / (1 - DEAD_ZONE)
    recorded = problem.factual.doses[step]
    more = recorded + size**2 * _largest_correction_u(problem) / problem.step_min
    doses = np.tile(problem.space.doses, (len(corrections), 1))
    doses[:, [step]] = np.where(corrections > 0, more, recorded * np.maximum(1 - 1.5 * size, 0))
    return problem.space.plans(doses)[:, step]


def features(problem: GlucoseProblem, step: int, predicted: Rollout) -> Array:
    factual, unit_u = problem.factual, _largest_correction_u(problem)
    glucose = predicted.trace.glucose[:, step + 1 :]
    count, ahead = glucose.shape
    drop = np.maximum(factual.responses[0, :ahead] * unit_u, 1e-3)

    # To first order: what the largest correction would gain now, and how much of it the guard allows.
    slope, curvature = _slopes(problem, step, predicted, drop)
    room = (
        predicted.trace.bodies[:, :, step + 1 :].min(axis=1)
        - problem.guard.floor[step + 1 : problem.horizon + 1]
    )
    headroom = (room / drop).min(axis=1) if problem.settings.guard else np.ones(count)

    # What is left of the window: its insulin, and the cheapest step to change.
    later = slice(step + 1, problem.steps)
    free = predicted.governed[:, later] < 0
    later_u = (factual.doses[later] * free).sum(axis=1) * problem.step_min
    cheapest = np.min(np.where(free, problem.weights[later], 2.0), axis=1, initial=2.0)
    reach = unit_u / problem.step_min

    columns = [
        np.arcsinh(slope),
        np.tanh(10 * slope),
        np.log(curvature + 0.01) / 2,
        np.tanh(slope / (curvature + 0.01)),
        np.sign(headroom) * np.sqrt(np.minimum(np.abs(headroom), 1)),
        np.tanh(predicted.margin.clip(-50, 1) / 2),
        np.log(np.abs(slope) / (reach * problem.weights[step]) + 0.003) / 2 + 1,
        np.log(reach * problem.weights[step]) / 2,
        np.log(problem.weights[step] / cheapest),
        np.sqrt(factual.doses[step] / reach),
        np.sqrt(later_u / unit_u),
        np.sqrt(predicted.distance / (2 * reach)),
        np.log(reward_scale(problem)) / 2,
        np.log1p((problem.steps - 1 - step) * problem.step_min / 30),
        float(step == 0),
    ]
    rows = np.minimum(LOOK_AHEAD_MIN // problem.step_min, ahead - 1)
    seen = np.empty((len(columns) + len(rows), count))
    for row, column in zip(seen, columns, strict=False):
        row[:] = column
    seen[len(columns) :] = symmetric(glucose[:, rows].T).clip(-3, 3) / 1.5
    return seen.T


def _slopes(problem: GlucoseProblem, step: int, predicted: Rollout, drop: Array) -> tuple[Array, Array]:
    """The first and second derivative of the gain, over the reward scale, along a drop in glucose."""
    series, settings, share = problem.steering(predicted.trace)
    now = deviation(series[:, step:], settings)
    change = (deviation(series[:, step:] - 0.01 * drop[: now.shape[1]], settings) - now) / 0.01
    scale = 2 * share / reward_scale(problem)
    return -scale * (now * change).sum(axis=1), scale * (change**2).sum(axis=1)
