"""Lows and highs as stretches of a recording, and the guard against new or deeper lows."""

import numpy as np

from otherwise.engine.arrays import Array, Mask
from otherwise.engine.question import Window

LOW_MGDL = 70
SHORTEST_MIN = 15  # of a low or a high, and of the recovery that ends one
GUARD_FROM_MGDL = 80.0
GUARD_SLACK_MGDL = 0.49  # 0.5, less room for the kernel's error
EASED_MGDL = 1.0


def guard_floor(recorded_mgdl: Array) -> Array:
    return np.minimum(recorded_mgdl, GUARD_FROM_MGDL) - GUARD_SLACK_MGDL


def stretches(outside: Mask, step_min: int) -> list[Window]:
    """The rows of each low or high, given the rows that are out of range."""
    if not outside.any():
        return []
    starts, stops = np.flatnonzero(np.diff(outside, prepend=False, append=False)).reshape(-1, 2).T
    apart = np.flatnonzero((starts[1:] - stops[:-1]) * step_min >= SHORTEST_MIN) + 1
    return [
        (int(begins[0]), int(ends[-1]))
        for begins, ends in zip(np.split(starts, apart), np.split(stops, apart), strict=True)
        if (ends - begins).max() * step_min >= SHORTEST_MIN
    ]


def eases(low_mgdl: Array, changed_mgdl: Array) -> Mask:
    """For n x rows of glucose in place of a low's, whether that low is shorter or shallower."""
    shorter = (changed_mgdl < LOW_MGDL).sum(axis=1) < (low_mgdl < LOW_MGDL).sum()
    return shorter | (changed_mgdl.min(axis=1) >= low_mgdl.min() + EASED_MGDL)
