"""What the counterfactual policy sees of a window, and what its outputs mean."""

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.rollout import Rollout
from otherwise.engine.worlds.gym.copies import REWARD
from otherwise.engine.worlds.gym.problem import GymProblem

OUTPUTS = None  # one for each part of the action
LAMBDAS = (0.01, 0.3)  # their range, over the reward scale
GUARD_PENALTY = 1.0
INDIFFERENCE = 0.1  # a smaller correction leaves a part as it was


def reward_scale(problem: GymProblem) -> float:
    """What a window's steps usually earn or cost."""
    return float(np.abs(problem.record.rows[:, REWARD]).mean() * problem.steps) or 1.0


def features(problem: GymProblem, step: int, predicted: Rollout) -> Array:
    """The signals, compressed since their scales are unknown; the recorded action; the steps left."""
    space, copies = problem.space, len(predicted.plans)
    first = np.tile(problem.record.observations[problem.start], (copies, 1))
    seen = predicted.trace.rows[:, step - 1, :REWARD] if step else first
    recorded = 2 * (problem.recorded[step] - space.low) / np.maximum(space.high - space.low, 1e-9) - 1
    return np.hstack([np.arcsinh(seen), np.tile([*recorded, 1 - step / problem.steps], (copies, 1))])


def correct(problem: GymProblem, step: int, corrections: Array) -> Array:
    """Each correction leads from the recorded action to an end of its range."""
    space = problem.space
    recorded = np.clip(problem.recorded[step], space.low, space.high)
    share = np.maximum(np.abs(corrections) - INDIFFERENCE, 0) / (1 - INDIFFERENCE)
    return recorded + share * (np.where(corrections > 0, space.high, space.low) - recorded)
