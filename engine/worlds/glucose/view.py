"""What the counterfactual policy sees of a glucose scene, and what its output means.

Insulin is counted by its effect in this body, so that one policy serves a small child and a large adult.
A trained policy depends on every line here: a change needs a new policy format.
"""

from typing import TYPE_CHECKING

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.settings import deviation, symmetric
from otherwise.engine.worlds.protocol import Rollout

if TYPE_CHECKING:
    from otherwise.engine.worlds.glucose.scene import GlucoseScene

LOOK_AHEAD_MIN = np.array([0, 30, 60, 120, 180, 270, 360, 480])
LARGEST_DROP_MGDL = 120.0  # the largest correction lowers glucose by about this much
DEAD_ZONE = 0.15  # outputs this near to 0 leave the dose alone, which keeps answers sparse


def _largest_correction_u(scene: "GlucoseScene") -> float:
    drop = LARGEST_DROP_MGDL / max(scene.course.responses[0].max(), 1.0)
    return min(drop, scene.settings.max_bolus_u)


def correct(scene: "GlucoseScene", step: int, corrections: Array) -> Array:
    """Positive outputs add insulin; negative ones take a share of the recorded dose away."""
    size = np.maximum(np.abs(corrections) - DEAD_ZONE, 0) / (1 - DEAD_ZONE)
    recorded = scene.course.doses[step]
    more = recorded + size**2 * _largest_correction_u(scene) / scene.step_min
    return np.where(corrections > 0, more, recorded * np.maximum(1 - 1.5 * size, 0))


def features(scene: "GlucoseScene", step: int, predicted: Rollout) -> Array:
    course, unit_u = scene.course, _largest_correction_u(scene)
    glucose = predicted.trace.glucose[:, step + 1 :]
    count, ahead = glucose.shape
    drop = np.maximum(course.responses[0, :ahead] * unit_u, 1e-3)

    # To first order: what the largest correction would gain now, and how much of it the guard allows.
    slope, curvature = _slopes(scene, step, predicted, drop)
    room = predicted.trace.bodies[:, :, step + 1 :].min(axis=1) - scene.floor[step + 1 :]
    headroom = (room / drop).min(axis=1) if scene.settings.guard else np.ones(count)

    # What is left of the window: its insulin, and the cheapest step to change.
    later = slice(step + 1, scene.steps)
    free = predicted.governed[:, later] < 0
    later_u = (course.doses[later] * free).sum(axis=1) * scene.step_min
    cheapest = np.min(np.where(free, scene.weights[later], 2.0), axis=1, initial=2.0)
    reach = unit_u / scene.step_min

    columns = [
        np.arcsinh(slope),
        np.tanh(10 * slope),
        np.log(curvature + 0.01) / 2,
        np.tanh(slope / (curvature + 0.01)),
        np.sign(headroom) * np.sqrt(np.minimum(np.abs(headroom), 1)),
        np.tanh(predicted.margin.clip(-50, 1) / 2),
        np.log(np.abs(slope) / (reach * scene.weights[step]) + 0.003) / 2 + 1,
        np.log(reach * scene.weights[step]) / 2,
        np.log(scene.weights[step] / cheapest),
        np.sqrt(course.doses[step] / reach),
        np.sqrt(later_u / unit_u),
        np.sqrt(predicted.distance / (2 * reach)),
        np.log(scene.stakes) / 2,
        np.log1p((scene.steps - 1 - step) * scene.step_min / 30),
        float(step == 0),
    ]
    rows = np.minimum(LOOK_AHEAD_MIN // scene.step_min, ahead - 1)
    seen = np.empty((len(columns) + len(rows), count))
    for row, column in zip(seen, columns, strict=False):
        row[:] = column
    seen[len(columns) :] = symmetric(glucose[:, rows].T).clip(-3, 3) / 1.5
    return seen.T


def _slopes(scene: "GlucoseScene", step: int, predicted: Rollout, drop: Array) -> tuple[Array, Array]:
    """The first and second derivative of the gain, in stakes, along a drop in glucose."""
    series, settings, share = scene.steering(predicted.trace)
    now = deviation(series[:, step:], settings)
    change = (deviation(series[:, step:] - 0.01 * drop[: now.shape[1]], settings) - now) / 0.01
    scale = 2 * share / scene.stakes
    return -scale * (now * change).sum(axis=1), scale * (change**2).sum(axis=1)
