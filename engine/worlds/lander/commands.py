"""Which commands an answer may give, and how far they are from the recorded ones."""

import numpy as np
from numba import njit

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.lander.physics import throttles

MAIN, SIDE = 0, 1


@njit(cache=True, nogil=True, inline="always")
def projected(engine: int, wanted: float, recorded: float, limits: Array) -> float:
    """`wanted` within the limits. To switch an engine off is to go just as far as its threshold."""
    off_low, off_high = (-np.inf, 0.0) if engine == MAIN else (-0.5, 0.5)
    wanted = float(np.float32(min(max(wanted, limits[0, engine]), limits[1, engine])))
    if off_low <= wanted <= off_high:
        return min(max(recorded, off_low), off_high)
    return recorded if wanted == min(max(recorded, -1.0), 1.0) else wanted


@njit(cache=True, nogil=True)
def project(plans: Array, recorded: Array, limits: Array) -> Array:
    """`projected`, for n x steps x 2 plans."""
    allowed = np.empty(plans.shape)
    for plan in range(len(plans)):
        for t in range(len(recorded)):
            for engine in range(2):
                allowed[plan, t, engine] = projected(
                    engine, plans[plan, t, engine], recorded[t, engine], limits
                )
    return allowed


def distance(actions: Array, recorded: Array) -> float:
    """The sum of Euclidean norms: of the change over the recorded steps, and of the throttles past them."""
    shared = min(len(actions), len(recorded))
    changes = np.concatenate([actions[:shared] - recorded[:shared], throttles(actions[shared:])])
    return float(np.linalg.norm(changes, axis=1).sum())
