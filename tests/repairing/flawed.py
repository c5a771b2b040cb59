"""Agents, named as flawed.py:NAME."""

import numpy as np


def pilot(observations):
    """A PD controller for the lander, with engines off on the ground."""
    x, y, vx, vy, angle, spin = observations[:, :6].T
    main = 5.5 * np.abs(x) - 10 * y - 10 * vy - 1
    side = 10 * (angle - (0.5 * x + vx).clip(-0.4, 0.4)) + 20 * spin
    return np.column_stack([main, side]).clip(-1, 1) * ~observations[:, 6:].any(axis=1, keepdims=True)


def restless(observations):
    """It takes off again."""
    return np.where(observations[:, 6:].any(axis=1, keepdims=True), [0.3, 0], pilot(observations))


def lopsided(observations):
    """It lets itself fall wherever it drifts to the right."""
    return pilot(observations) * ((observations[:, :1] < 0) | (observations[:, 2:3] < 0.3))
