"""The figures that a review and the next visit go by, with the luck of the days in their intervals."""

from typing import get_args

import numpy as np
from scipy.special import stdtrit

from otherwise.engine.arrays import Array, Mask
from otherwise.engine.worlds.glucose.clinic.consensus import HIGH_MGDL, VERY_LOW_MGDL, dates_read
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode, Times
from otherwise.engine.worlds.glucose.lows import LOW_MGDL
from otherwise.engine.worlds.glucose.review.result import Estimate, Figure, Sample

FIGURES: tuple[Figure, ...] = get_args(Figure)
DRAWS, RUN_DAYS = 200, 2  # days are drawn in runs, since one is much like the next


def drawn(times: Times, glucose_mgdl: Array) -> Array:
    """For ... x rows, FIGURES x ... x draws: first the figure itself, then that of days drawn again."""
    read: Mask = np.isfinite(glucose_mgdl.reshape(-1, len(times))[0])
    glucose = glucose_mgdl[..., read]
    days, day = np.unique(times[read].astype("datetime64[D]"), return_inverse=True)
    low, high = glucose < LOW_MGDL, glucose >= HIGH_MGDL
    members = np.eye(len(days))[day]
    series = (100.0 * ~(low | high), 100.0 * low, 100.0 * (glucose < VERY_LOW_MGDL), 100.0 * high, glucose)
    starts = np.random.default_rng(0).integers(len(days), size=(DRAWS, len(days) // RUN_DAYS + 1, 1))
    picks = (starts + np.arange(RUN_DAYS)).reshape(DRAWS, -1)[:, : len(days)] % len(days)
    weights = np.vstack([np.ones(len(days)), np.eye(len(days))[picks].sum(axis=1)]).T
    return np.array([values @ members @ weights for values in series]) / (members.sum(axis=0) @ weights)


def sample(episode: GlucoseEpisode) -> Sample:
    draws, runs = drawn(episode.times, episode.sensor_mgdl), max(len(dates_read(episode)) / RUN_DAYS, 2)
    errors = draws.std(axis=1) * np.sqrt(runs / (runs - 1))
    return Sample(values=draws[:, 0].round(3).tolist(), errors=errors.round(3).tolist(), runs=runs)


def differences(first: Sample, second: Sample) -> dict[Figure, Estimate]:
    """With 95% intervals, by Student's t."""
    reach = stdtrit(first.runs + second.runs - 2, 0.975) * np.hypot(first.errors, second.errors)
    after = np.array(second.values)
    return estimates(np.array(first.values), after, np.array([after - reach, after + reach]))


def estimates(before: Array, after: Array, edges: Array) -> dict[Figure, Estimate]:
    """Each has one item for each of FIGURES, and `edges` a row for either end."""
    low, high = np.minimum(edges[0], after), np.maximum(edges[1], after)
    table = np.column_stack([before, after, low, high]).clip(0, [[100]] * 4 + [[np.inf]]).round(2)
    return {
        name: Estimate(**dict(zip(Estimate.model_fields, row, strict=True)))
        for name, row in zip(FIGURES, table.tolist(), strict=True)
    }
