"""What the counterfactual policy sees of a window, and what its outputs mean."""

import numpy as np
from numba import njit

from otherwise.engine.arrays import Array
from otherwise.engine.rollout import Rollout
from otherwise.engine.worlds.lander.model.air import Air, moved, state_at
from otherwise.engine.worlds.lander.physics import (
    HALF_HEIGHT_M,
    HALF_WIDTH_M,
    LEAST_MAIN,
    LEAST_SIDE,
    throttle,
)
from otherwise.engine.worlds.lander.problem import LanderProblem

OUTPUTS, FEATURES = 2, 17
LAMBDAS = (0.04, 0.8)  # their range, over the reward scale
GUARD_PENALTY = 1.0
INDIFFERENCE = 0.25  # a smaller correction leaves an engine as it was


def reward_scale(problem: LanderProblem) -> float:
    return 5.0


def features(problem: LanderProblem, step: int, predicted: Rollout) -> Array:
    return _features(problem.air, predicted.trace.states, problem.recorded, step)


@njit(cache=True, nogil=True)
def _features(air: Air, states: Array, recorded: Array, step: int) -> Array:
    """The recorded action, the predicted end, and how a push of each engine now would move that end."""
    seen = np.empty((len(states), FEATURES))
    left = states.shape[1] - 1 - step
    main, side = recorded[step, 0], recorded[step, 1]
    main_power, side_power = throttle(main, side)
    for copy in range(len(states)):
        now, (x, y, vx, vy, angle, _) = state_at(states[copy], step), state_at(states[copy], step + left)
        position, speed = np.hypot(x, y) + 0.01, np.hypot(vx, vy) + 0.01
        coast = moved(now, 0.0, 0.0, 0.0, 0.0, air.gravity)
        for engine in range(2):
            push = moved(now, 1.0 - engine, 1.0 * engine, air.noise[step, 0], air.noise[step, 1], air.gravity)
            dvx, dvy, turn = push[2] - coast[2], push[3] - coast[3], (push[5] - coast[5]) * left / 20
            slower = -(vx * dvx + vy * dvy) / speed
            nearer = -left * (x * dvx / HALF_WIDTH_M**2 + y * dvy / HALF_HEIGHT_M**2) / position
            seen[copy, 3 * engine] = 25 * (slower + nearer)
            seen[copy, 3 * engine + 1] = np.tanh(15 * (abs(angle) - abs(angle + turn)))
            seen[copy, 3 * engine + 2] = np.tanh(8 * turn)
        seen[copy, 6:11] = (
            min(max(main, -1.0), 1.0),
            min(max(side, -1.0), 1.0),
            main_power,
            side_power,
            np.tanh(left / 20),
        )
        seen[copy, 11:] = (
            np.tanh(3 * vx),
            np.tanh(3 * vy),
            np.tanh(6 * speed),
            np.tanh(2 * angle),
            np.tanh(15 * angle),
            np.tanh(now[4]),
        )
    return seen


def correct(problem: LanderProblem, step: int, corrections: Array) -> Array:
    """Each correction leads from the recorded command, through those that differ in effect, to an extreme."""
    recorded = problem.recorded[step]
    main, side = recorded.clip(-1, 1)
    share = np.sign(corrections) * np.maximum(np.abs(corrections) - INDIFFERENCE, 0) / (1 - INDIFFERENCE)
    start = np.array([max(main, 0.0), np.sign(side) * max(abs(side), 0.5) * (abs(side) > 0.5)])
    wanted = start + share * np.where(share > 0, 1 - start, start - [-0.3, -1.0])
    if main <= 0:
        wanted[:, 0] = np.where(share[:, 0] > 0, np.maximum(share[:, 0], LEAST_MAIN), main)
    if abs(side) <= 0.5:
        wanted[:, 1] = np.sign(share[:, 1]) * LEAST_SIDE + share[:, 1] * (1 - LEAST_SIDE)
    return np.where(share == 0, recorded, wanted)
