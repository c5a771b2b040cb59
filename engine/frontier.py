"""From all that was tried to the few answers that are shown."""

from collections.abc import Sequence

import numpy as np

from otherwise.engine.archive import Archive, undominated
from otherwise.engine.arrays import Array, Indices
from otherwise.engine.explanation import Answer
from otherwise.engine.problem import Problem
from otherwise.engine.rollout import Rollout

NEAREST = 0.04  # points are at least so far apart, with distance and gain each scaled to 1
ENOUGH = 0.99  # the frontier ends once it has this share of the gain, unless a distance was asked for
KNEE_SLOPE = 0.9  # under 1, so that a straight frontier's knee is its end


def knee(distance: Array, gain: Array) -> int:
    """The point from which more distance buys less than it does, on average, over the whole frontier."""
    return int(np.argmax(gain / gain[-1] - KNEE_SLOPE * distance / max(distance[-1], 1e-12)))


def knee_of(answers: Sequence[Answer]) -> int:
    return knee(*np.array([(answer.distance, answer.gain) for answer in answers]).T)


def spread(archive: Archive, points: int) -> Array:
    """Plans evenly along the frontier, its knee and its end among them."""
    budget = archive.problem.question.budget
    usable = np.flatnonzero((archive.gain >= archive.problem.least_gain) & (archive.distance <= budget))
    if len(usable) < 2:
        return archive.plans[usable]
    # Points under the concave hull are seldom the best that their distance allows.
    usable = usable[_hull(archive.distance[usable], archive.gain[usable])]
    if budget == np.inf:
        usable = usable[: np.searchsorted(archive.gain[usable], ENOUGH * archive.gain[usable[-1]]) + 1]
    distance, gain = archive.distance[usable], archive.gain[usable]
    along = _along(distance, gain)
    marks = np.linspace(0, along[-1], points + 1)[1:]
    nearest = np.abs(along[:, None] - marks).argmin(axis=0)
    return archive.plans[usable[np.union1d(nearest, [knee(distance, gain)])]]


def _along(distance: Array, gain: Array) -> Array:
    return distance / max(distance[-1], 1e-12) + gain / gain[-1]


def _apart(distance: Array, gain: Array) -> list[int]:
    """Of points that nobody could tell apart, the one that gains most."""
    along, kept = _along(distance, gain), [len(gain) - 1]
    for point in reversed(range(len(gain) - 1)):
        if along[kept[0]] - along[point] >= NEAREST:
            kept.insert(0, point)
    return kept


def _hull(distance: Array, gain: Array) -> Indices:
    kept = np.arange(len(gain))
    while len(kept) > 2:
        slopes = np.diff(gain[kept]) / np.diff(distance[kept])
        dents = np.flatnonzero(slopes[:-1] < 0.95 * slopes[1:]) + 1
        if not len(dents):
            break
        kept = np.delete(kept, dents)
    return kept


def shown(played: Rollout, problem: Problem) -> list[int]:
    """The candidates that are allowed, better, within the distance, undominated and worth telling apart."""
    good = played.allowed & (played.gain >= problem.least_gain) & (played.distance <= problem.question.budget)
    kept = np.flatnonzero(good)[undominated(played.distance[good], played.gain[good])]
    return (kept[_apart(played.distance[kept], played.gain[kept])] if len(kept) > 2 else kept).tolist()
