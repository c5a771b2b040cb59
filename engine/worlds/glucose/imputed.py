"""A glucose recording as the simulator needs it: with no unknown inputs, and going on past its end."""

from functools import cached_property

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.explanation import Arm
from otherwise.engine.worlds.glucose.actions import dose
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode, hour_of_day

HORIZON_MIN = 8 * 60  # past a window, for the goal
GUARD_MIN = 24 * 60  # and for the low guard
PUMP_STEP_U = 0.05
DIALLED_SHARE = 0.95


class Imputed:
    """Where a dose is unknown or the file has ended, the usual basal runs and nothing is eaten."""

    def __init__(self, episode: GlucoseEpisode) -> None:
        self.episode = episode
        self.step_min = episode.step_min
        self.tail_steps, self.guard_steps = HORIZON_MIN // episode.step_min, GUARD_MIN // episode.step_min
        rates = episode.basal_u_per_h[~np.isnan(episode.basal_u_per_h)]
        self.usual_basal_u_per_h = float(np.median(rates)) if len(rates) else 0.0
        self.basal_u_per_h = self._extended(episode.basal_u_per_h, self.usual_basal_u_per_h)
        self.bolus_u = self._extended(episode.bolus_u, 0.0)
        self.carbs_g = self._extended(episode.carbs_g, 0.0)
        self.actions = np.column_stack([self.basal_u_per_h, self.bolus_u, self.carbs_g])
        self.doses = dose(self.actions, self.step_min)
        self.sensor = self._extended(episode.sensor_mgdl, np.nan)
        self.simulated = episode.true_mgdl is not None
        self.glucose = self.sensor if episode.true_mgdl is None else self._extended(episode.true_mgdl, np.nan)
        later = episode.times[-1] + np.arange(1, self.guard_steps + 2) * np.timedelta64(self.step_min, "m")
        self.times = np.concatenate([episode.times, later])

    def _extended(self, values: Array, unknown: float) -> Array:
        padded = np.concatenate([values, np.full(self.guard_steps + 1, np.nan)])
        return np.where(np.isnan(padded), unknown, padded)

    @cached_property
    def hours(self) -> Array:
        return hour_of_day(self.times)

    @cached_property
    def pen_step_u(self) -> float | None:
        """Whole or half units, as the log shows them; None for a pump."""
        if self.simulated or self.basal_u_per_h.any():
            return None
        boluses = self.bolus_u[self.bolus_u > 0]
        whole, halves = (np.isclose(boluses / step, np.round(boluses / step), atol=0.02) for step in (1, 0.5))
        if not self.episode.on_pens and halves.sum() < DIALLED_SHARE * len(boluses):
            return None
        return 1.0 if whole.sum() >= DIALLED_SHARE * len(boluses) else 0.5

    @property
    def bolus_step_u(self) -> float:
        return self.pen_step_u or PUMP_STEP_U

    def arm(self, stop: int, banded: bool = False) -> Arm:
        """The recording up to a step. Its `actions` are NaN where unknown, and its `parts` imputed."""
        glucose = self.glucose[: stop + 1]
        band = {"glucose_low": glucose, "glucose_high": glucose} if banded else {}
        series = {
            "actions": self.episode.doses_u_per_min[:stop],
            "glucose": glucose,
            "sensor": self.sensor[: stop + 1],
        }
        return series | band | {"parts": self.actions[:stop]}

    def clock(self, step: int) -> str:
        return str(self.times[step].astype("datetime64[m]"))[-5:]
