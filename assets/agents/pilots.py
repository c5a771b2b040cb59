"""The agents that flew the lander's samples: Gymnasium's autopilot, misreading its signals.

Name one on the command line as `--agent pilots.py:wobbly`.
"""

import numpy as np

from otherwise.engine.worlds.lander.pilots import batched_autopilot


def wobbly(observations: np.ndarray) -> np.ndarray:
    """Underrates its speed, its tilt and its spin."""
    return batched_autopilot(0, observations * [1, 1, 0.8, 0.8, 0.6, 0.3, 1, 1])


def hasty(observations: np.ndarray) -> np.ndarray:
    """Takes itself for higher than it is."""
    return batched_autopilot(0, observations + 0.25 * np.eye(8)[1] * (observations[:, [1]] > 0.02))


def timid(observations: np.ndarray) -> np.ndarray:
    """Takes its descent for three times as fast as it is."""
    return batched_autopilot(0, observations * [1, 1, 1, 3, 1, 1, 1, 1])
