"""From all that was tried to the few answers that are shown, each replayed exactly."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.arrays import Array
from otherwise.engine.explanation import Answer
from otherwise.engine.worlds.rulebook import Dynamics
from otherwise.engine.worlds.trials import Trials, undominated

NEAREST = 0.04  # points are at least so far apart, with distance and gain each scaled to 1
ENOUGH = 0.99  # the frontier ends once it has this share of the gain, unless a distance was asked for
KNEE_SLOPE = 0.9  # under 1, so that a straight frontier's knee is its end


def knee(distance: Array, gain: Array) -> int:
    """The point from which more distance buys less than it does, on average, over the whole frontier."""
    return int(np.argmax(gain / gain[-1] - KNEE_SLOPE * distance / max(distance[-1], 1e-12)))


def knee_of(answers: Sequence[Answer]) -> int:
    return knee(*np.array([(answer.distance, answer.gain) for answer in answers]).T)


def spread(trials: Trials, max_distance: float | None, points: int) -> Array:
    """Plans evenly along the frontier, its knee and its end among them."""
    budget = np.inf if max_distance is None else max_distance
    usable = np.flatnonzero((trials.gain >= trials.dynamics.scene.least_gain) & (trials.distance <= budget))
    if not len(usable):
        return trials.plans[:0]
    # Points under the concave hull are seldom the best that their distance allows.
    usable = usable[_hull(trials.distance[usable], trials.gain[usable])]
    if max_distance is None:
        usable = usable[: np.searchsorted(trials.gain[usable], ENOUGH * trials.gain[usable[-1]]) + 1]
    distance, gain = trials.distance[usable], trials.gain[usable]
    along = _along(distance, gain)
    marks = np.linspace(0, along[-1], points + 1)[1:]
    nearest = np.abs(along[:, None] - marks).argmin(axis=0)
    return trials.plans[usable[np.union1d(nearest, [knee(distance, gain)])]]


def _along(distance: Array, gain: Array) -> Array:
    return distance / max(distance[-1], 1e-12) + gain / gain[-1]


def _apart(distance: Array, gain: Array) -> list[int]:
    """Of points that nobody could tell apart, the one that gains most."""
    along, kept = _along(distance, gain), [len(gain) - 1]
    for point in reversed(range(len(gain) - 1)):
        if along[kept[0]] - along[point] >= NEAREST:
            kept.insert(0, point)
    return kept


def _hull(distance: Array, gain: Array) -> NDArray[np.intp]:
    kept = np.arange(len(gain))
    while len(kept) > 2:
        slopes = np.diff(gain[kept]) / np.diff(distance[kept])
        dents = np.flatnonzero(slopes[:-1] < 0.95 * slopes[1:]) + 1
        if not len(dents):
            break
        kept = np.delete(kept, dents)
    return kept


def replay(dynamics: Dynamics, plans: Array, max_distance: float | None) -> tuple[Answer, ...]:
    """The plans that, replayed exactly, are safe, better, within the distance and undominated."""
    if not len(plans):
        return ()
    replayed = dynamics.play(np.unique(plans, axis=0), exact=True)
    good = (replayed.margin >= 0) & (replayed.gain >= dynamics.scene.least_gain)
    kept = np.flatnonzero(good & (replayed.distance <= (np.inf if max_distance is None else max_distance)))
    kept = kept[undominated(replayed.distance[kept], replayed.gain[kept])]
    if len(kept) > 2:
        kept = kept[_apart(replayed.distance[kept], replayed.gain[kept])]
    return tuple(dynamics.scene.answer(replayed, int(index)) for index in kept)
