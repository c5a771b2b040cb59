"""The band that holds a twin's true course nine times in ten."""

import numpy as np

from otherwise.engine.arrays import Array

_PERCENTILES = (5, 95)
_SHAPE_ERROR, _SOON_MIN = 0.04, 60  # no body has the true shape: a share of the effect within so long


def band(bodies: Array, recorded: Array, step_min: int) -> tuple[Array, Array]:
    """For ... x bodies x rows of glucose. It holds body 0, and has no width until something has changed."""
    low, high = np.percentile(bodies[..., 2:, :], _PERCENTILES, axis=-2)
    best, soon = bodies[..., 0, :], _SOON_MIN // step_min
    low, high, effect = np.minimum(low, best), np.maximum(high, best), np.abs(best - recorded)
    padded = np.pad(effect, [(0, 0)] * (effect.ndim - 1) + [(soon, soon)])
    slack = _SHAPE_ERROR * np.lib.stride_tricks.sliding_window_view(padded, 2 * soon + 1, -1).max(axis=-1)
    # Where the bodies agree on the effect's direction, the slack casts no doubt on it.
    return (
        np.maximum(low - slack, np.where(low >= recorded, recorded, 0)),
        np.minimum(high + slack, np.where(high <= recorded, recorded, np.inf)),
    )
