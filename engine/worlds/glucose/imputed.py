"""A glucose recording as the simulator needs it: with no unknown inputs, and going on past its end."""

from functools import cached_property

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode, hour_of_day

HORIZON_MIN = 8 * 60


class Imputed:
    """Where a dose is unknown or the file has ended, the usual basal runs and nothing is eaten."""

    def __init__(self, episode: GlucoseEpisode) -> None:
        self.episode = episode
        self.step_min = episode.step_min
        self.tail_steps = HORIZON_MIN // episode.step_min
        rates = episode.basal_u_per_h[~np.isnan(episode.basal_u_per_h)]
        self.usual_basal_u_per_h = float(np.median(rates)) if len(rates) else 0.0
        self.basal_u_per_h = self._extended(episode.basal_u_per_h, self.usual_basal_u_per_h)
        self.bolus_u = self._extended(episode.bolus_u, 0.0)
        self.carbs_g = self._extended(episode.carbs_g, 0.0)
        self.doses = self.basal_u_per_h / 60 + self.bolus_u / self.step_min
        self.sensor = self._extended(episode.sensor_mgdl, np.nan)
        self.simulated = episode.true_mgdl is not None
        self.glucose = self.sensor if episode.true_mgdl is None else self._extended(episode.true_mgdl, np.nan)
        later = episode.times[-1] + np.arange(1, self.tail_steps + 2) * np.timedelta64(self.step_min, "m")
        self.times = np.concatenate([episode.times, later])

    def _extended(self, values: Array, unknown: float) -> Array:
        padded = np.concatenate([values, np.full(self.tail_steps + 1, np.nan)])
        return np.where(np.isnan(padded), unknown, padded)

    @cached_property
    def hours(self) -> Array:
        return hour_of_day(self.times)

    def clock(self, step: int) -> str:
        return str(self.times[step].astype("datetime64[m]"))[-5:]
