"""The consensus figures (Battelino et al. 2019), the GRI (Klonoff et al. 2023) and the ambulatory profile."""

from dataclasses import dataclass

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.clinic.units import MGDL_PER_MMOL
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode, Times, hour_of_day
from otherwise.engine.worlds.glucose.lows import LOW_MGDL

VERY_LOW_MGDL = 54
# 10.0 and 13.9 mmol/L still belong to the range below, and lie a fraction above 180 and 250 mg/dL.
HIGH_MGDL, VERY_HIGH_MGDL = 10.001 * MGDL_PER_MMOL, 13.901 * MGDL_PER_MMOL
RANGES = ("Very low", "Low", "In range", "High", "Very high")
GRI_WEIGHTS = (3.0, 2.4, 0.0, 0.8, 1.6)
GMI_DAYS, GMI_COVERAGE = 14, 0.7
PERCENTILES = (5, 25, 50, 75, 95)
PROFILE_HOURS = np.linspace(0, 24, 97)
PROFILE_REACH_H = 0.5


@dataclass(frozen=True)
class Figures:
    percents: tuple[float, ...]  # of the readings, in each of RANGES
    mean_mgdl: float
    lowest_mgdl: float
    variability_percent: float
    coverage: float  # the share of steps that have a reading

    @property
    def gri(self) -> float:
        return min(float(np.dot(GRI_WEIGHTS, self.percents)), 100.0)

    def gmi_percent(self, days: int) -> float | None:
        enough = days >= GMI_DAYS and self.coverage >= GMI_COVERAGE
        return 3.31 + 0.02392 * self.mean_mgdl if enough else None


def figures(glucose_mgdl: Array) -> Figures | None:
    """None where there is no reading."""
    known = glucose_mgdl[~np.isnan(glucose_mgdl)]
    if not len(known):
        return None
    ranges = np.digitize(known, [VERY_LOW_MGDL, LOW_MGDL, HIGH_MGDL, VERY_HIGH_MGDL])
    percents = 100 * np.bincount(ranges, minlength=len(RANGES)) / len(known)
    mean = float(known.mean())
    variability = 100 * float(known.std(ddof=len(known) > 1)) / max(mean, 1)
    return Figures(
        tuple(percents.tolist()), mean, float(known.min()), variability, len(known) / len(glucose_mgdl)
    )


def profile(times: Times, glucose_mgdl: Array) -> Array:
    """PERCENTILES x PROFILE_HOURS, each from the readings within half an hour of that time of day."""
    known = ~np.isnan(glucose_mgdl)
    hours, readings = hour_of_day(times[known]), glucose_mgdl[known]
    curves = np.full((len(PERCENTILES), len(PROFILE_HOURS)), np.nan)
    for column, hour in enumerate(PROFILE_HOURS):
        apart = np.abs(hours - hour)
        near = readings[(apart <= PROFILE_REACH_H) | (apart >= 24 - PROFILE_REACH_H)]
        if len(near):
            curves[:, column] = np.percentile(near, PERCENTILES)
    return curves


def dates(times: Times) -> Times:
    return np.unique(times.astype("datetime64[D]"))


def dates_read(episode: GlucoseEpisode) -> Times:
    """Those with a reading."""
    return dates(episode.times[~np.isnan(episode.sensor_mgdl)])
