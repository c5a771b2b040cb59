"""What the pump and the person had to go by at each row, and what kind each bolus was."""

from functools import cached_property

import numpy as np

from otherwise.engine.arrays import Array, Mask
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode, hour_of_day

TRENDS_MIN = (5, 15, 30)
STAGES, STAGE_MIN = 5, 35  # a dose passes through these; any pump's insulin on board is a sum of them
ON_BOARD = np.array([1.0, 1.0, 0.9, 0.5, 0.1])  # the usual one, of about four hours
MEMORY_MIN = 150  # of a pump that integrates glucose
_CLAIM_MIN = (-40, 75)  # from a meal, in which its bolus lies
_MICROBOLUSES_A_DAY = 15


def staged(amounts: Array, step_min: int, stage_min: float = STAGE_MIN, stages: int = STAGES) -> Array:
    """rows x stages: how much of the earlier amounts is in each stage."""
    passing, lags = -np.expm1(-step_min / stage_min), int((12 + 2 * stages) * stage_min / step_min) + 1
    kept = (1 - passing) ** np.arange(lags)
    columns = [np.convolve(amounts, np.append(0, kept))[: len(amounts)]]
    while len(columns) < stages:
        columns.append(np.convolve(columns[-1], np.append(0, passing * kept))[: len(amounts)])
    return np.column_stack(columns)


class Signals:
    def __init__(self, episode: GlucoseEpisode) -> None:
        self.episode, self.step_min = episode, episode.step_min
        self.hours, self.days = hour_of_day(episode.times), np.arange(episode.steps) * self.step_min // 1440
        self.bolus_u, self.carbs_g = np.nan_to_num(episode.bolus_u), np.nan_to_num(episode.carbs_g)
        rows, read = np.arange(episode.steps), np.flatnonzero(np.isfinite(episode.sensor_mgdl))
        self.glucose = np.interp(rows, read, episode.sensor_mgdl[read])
        before = read[np.maximum(np.searchsorted(read, rows, "right") - 1, 0)]
        slowest_min = min(np.median(np.diff(read)) * self.step_min, 15)
        self.sensing: Mask = np.abs(rows - before) * self.step_min < slowest_min
        self.usable: Mask = self.sensing & np.isfinite(episode.doses_u_per_min)
        self.lags = np.array([max(round(minutes / self.step_min), 1) for minutes in TRENDS_MIN])
        earlier = self.glucose[np.maximum(rows[:, None] - self.lags, 0)]
        self.trends = (self.glucose[:, None] - earlier) / (self.lags * self.step_min)

    def projected(self, ahead_min: float) -> Array:
        return self.glucose + ahead_min * self.trends[:, 1]

    @cached_property
    def on_board_u(self) -> Array:
        return staged(self.bolus_u, self.step_min) @ ON_BOARD

    @cached_property
    def covered_g(self) -> Array:
        """The grams that each bolus was for. A logged meal claims the nearest bolus of a fitting size."""
        covered, u_per_g = np.zeros(len(self.bolus_u)), self.bolus_u.sum() / max(self.carbs_g.sum(), 1)
        before, after = (round(minutes / self.step_min) for minutes in _CLAIM_MIN)
        for meal in np.flatnonzero(self.carbs_g).tolist():
            near = np.arange(max(meal + before, 0), min(meal + after + 1, len(covered)))
            fitting = self.bolus_u[near] / (u_per_g * (self.carbs_g[meal] + covered[near]) + 1e-9)
            if len(near := near[fitting > 0.25]):
                misfit = (
                    np.abs(np.log(fitting[fitting > 0.25] / 0.8)) + np.abs(near - meal) * self.step_min / 60
                )
                covered[near[misfit.argmin()]] += self.carbs_g[meal]
        return covered

    @cached_property
    def micro_u(self) -> Array:
        """Boluses so small and frequent that they are a pump's way to raise the basal."""
        unfed = self.bolus_u * (self.covered_g == 0)
        if np.count_nonzero(unfed) < _MICROBOLUSES_A_DAY * self.usable.sum() * self.step_min / 1440:
            return 0 * unfed
        return unfed * (unfed <= 1.5 * np.percentile(unfed[unfed > 0], 90))
