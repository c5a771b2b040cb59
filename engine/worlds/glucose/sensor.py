"""simglucose's glucose sensor: its noise, its limits, and how its results table averages samples."""

from functools import cache

import numpy as np
import scipy
from numba import njit

from otherwise.engine.arrays import Array

_KNOTS, _KNOT_MIN = 10, 15


def limits_mgdl(step_min: int) -> tuple[float, float]:
    return (32.0 if step_min == 1 else 39.0), 600.0


def sensor_noise(samples: int, step_min: int, seed: int) -> Array:
    """The same numbers as simglucose's `CGMNoise`: Johnson SU on an AR(1), joined by cubic splines."""
    spline = _spline(step_min)
    blocks = -(-samples // len(spline))
    draws = np.random.RandomState(seed).standard_normal(blocks * _KNOTS + 1)
    for knot in range(1, len(draws)):
        draws[knot] = 0.7 * (draws[knot - 1] + draws[knot])
    knots = -5.47 + 15.9574 * np.sinh((draws + 0.5444) / 1.6898)
    blocks_of_knots = np.lib.stride_tricks.sliding_window_view(knots, _KNOTS + 1)[::_KNOTS]
    return (blocks_of_knots @ spline.T).ravel()[:samples]


@cache
def _spline(step_min: int) -> Array:
    spline = scipy.interpolate.CubicSpline(np.arange(_KNOTS + 1) * _KNOT_MIN, np.eye(_KNOTS + 1))
    return spline(np.arange(step_min, _KNOTS * _KNOT_MIN + 1, step_min))


def averaged(samples: Array, step_min: int) -> Array:
    """The table's readings after each step: a sample is held through all but the step's last minute."""
    return ((step_min - 1) * samples[..., :-1] + samples[..., 1:]) / step_min


@njit(cache=True, nogil=True)
def unaveraged(readings: Array, step_min: int) -> Array:
    """The samples behind a table's readings. Solved backwards, where an error in the last one dies out."""
    samples = readings.copy()
    if step_min > 1:
        for row in range(len(readings) - 1, 0, -1):
            samples[row - 1] = (step_min * readings[row] - samples[row]) / (step_min - 1)
    return samples
