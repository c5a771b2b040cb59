"""The twin as the glucose world and the pages see it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.patient import Bodies
from otherwise.engine.worlds.glucose.twin.caution import ACTION_MIN
from otherwise.engine.worlds.glucose.twin.dynamics import VOLUME
from otherwise.engine.worlds.glucose.twin.ensemble import (
    Ensemble,
    draw_ensemble,
    half_minutes,
    peak_drops_mgdl_per_u,
)
from otherwise.engine.worlds.glucose.twin.history import fit_history
from otherwise.engine.worlds.glucose.twin.log import DAY_MIN, TAIL_MIN, Log, read_log
from otherwise.engine.worlds.glucose.twin.meals import absorb
from otherwise.engine.worlds.glucose.twin.obstacles import obstacle
from otherwise.engine.worlds.glucose.twin.prior import prior
from otherwise.engine.worlds.glucose.twin.segment import FittedCourse
from otherwise.engine.worlds.glucose.twin.solver import Solution
from otherwise.engine.worlds.glucose.twin.traits import guts

_MOMENTS = 48


@dataclass(eq=False)
class Twin:
    """A `Patient` fitted to one episode."""

    episode: GlucoseEpisode
    log: Log
    solution: Solution
    course: FittedCourse
    ensemble: Ensemble
    label: str = "a fitted twin"

    @cached_property
    def fitted_mgdl(self) -> Array:
        """What the twin's sensor reads, one item a row of the episode."""
        return self.course.sensed_mgdl[self.log.first : self.log.last : self.log.step_ticks]

    @cached_property
    def rmse_mgdl(self) -> float:
        return float(np.sqrt(np.nanmean((self.episode.sensor_mgdl - self.fitted_mgdl) ** 2)))

    @cached_property
    def _unexplained_g(self) -> Array:
        """One item a row."""
        amounts = self.course.unexplained_g[self.log.first : self.log.last]
        return amounts.reshape(self.episode.steps, -1).sum(axis=1)

    @cached_property
    def _drift(self) -> Array:
        """In a messy log, hours of weak insulin are as likely hours of unlogged eating."""
        return self.course.drift * (1 - self.solution.doubt)

    @property
    def daily_insulin_u(self) -> float:
        return self.log.daily_insulin_u

    @cached_property
    def sensitivity_mgdl_per_u(self) -> float:
        """The fitted peak drop from one more unit: the median over moments of the recording."""
        usable = np.flatnonzero(np.isfinite(self.log.readings_mgdl) & self.log.insulin_known)
        starts = usable[np.linspace(0, len(usable) - 1, _MOMENTS).astype(int)]
        drops = peak_drops_mgdl_per_u(self.log, self.ensemble, starts)
        return float(np.median(drops * np.exp(self._drift[starts])))

    @property
    def reference_mgdl_per_u(self) -> float:
        """The drop from one unit according to `reference_source`."""
        return self.episode.pump_sensitivity_mgdl_per_u or self.log.rule_mgdl_per_u

    @property
    def reference_source(self) -> str:
        return "the pump's setting" if self.episode.pump_sensitivity_mgdl_per_u else "the 1800 rule"

    def summary(self) -> dict[str, float | str]:
        """The fit's figures, for JSON."""
        names = ("rmse_mgdl", "sensitivity_mgdl_per_u", "reference_mgdl_per_u", "reference_source")
        return {name: getattr(self, name) for name in (*names, "daily_insulin_u")}

    def obstacle(self, start: int, stop: int) -> str | None:
        return obstacle(self.episode, self.fitted_mgdl, self._unexplained_g, start, stop)

    def bodies(self, start: int, stop: int, carbs_g: Array | None = None, absorption: float = 1.0) -> Bodies:
        log, ensemble = self.log, self.ensemble
        ticks = np.minimum(np.arange(log.tick(start), log.tick(stop)), len(log.insulin_u_per_min) - 1)
        dosing = ticks[: max(len(ticks) - log.ticks(ACTION_MIN), 1)]
        strengths = ensemble.strengths * np.exp(self._drift[dosing].mean())
        cautious = max(
            self._setting_mgdl_per_u(start, start + len(dosing) // log.step_ticks), log.rule_mgdl_per_u
        )
        drop = peak_drops_mgdl_per_u(log, ensemble, np.minimum(ticks[:1], log.last))[0]
        strengths[1] = max(strengths[0], cautious / max(drop, cautious / 50))
        # The volume only turns a mass of glucose into mg/dL, so dividing it scales every effect exactly.
        parameters = ensemble.parameters.copy()
        parameters[:, VOLUME] /= strengths
        appearance = ensemble.appearance[:, ticks]
        if carbs_g is not None or absorption != 1.0:
            appearance = appearance + self._other_meals(start, stop, carbs_g, absorption) / strengths[:, None]
        return Bodies(
            parameters=parameters,
            states=ensemble.states[ticks[0]].astype(float),
            appearance=half_minutes(appearance, log.tick_min),
            background_u_per_min=log.long_acting_u_per_min[ticks].reshape(stop - start, -1).mean(1),
        )

    def _setting_mgdl_per_u(self, start: int, stop: int) -> float:
        """The pump's largest sensitivity from `start` to `stop`; its usual one where that is not known."""
        schedule, usual = self.episode.scheduled_sensitivity_mgdl_per_u, self.reference_mgdl_per_u
        rows = np.minimum(np.arange(start, stop + 1), self.episode.steps - 1)
        return usual if schedule is None else float(np.nan_to_num(schedule[rows], nan=usual).max())

    def _other_meals(self, start: int, stop: int, carbs_g: Array | None, absorption: float) -> Array:
        """How much more glucose appears in each tick than with the recorded meals."""
        log, step_min = self.log, self.episode.step_min
        first = max(start - TAIL_MIN // step_min, 0)
        recorded = np.nan_to_num(self.episode.carbs_g[first:stop])
        recorded = np.pad(recorded, (0, stop - first - len(recorded)))
        changed, speeds = recorded.copy(), np.ones(stop - first)
        speeds[start - first :] = absorption
        if carbs_g is not None:
            changed[start - first :] = np.nan_to_num(carbs_g)
        minutes, gut = np.arange(stop - first) * step_min, guts(self.solution.traits)
        before, after = (
            absorb(np.column_stack([minutes, grams, speed]), gut, len(minutes) * log.step_ticks, log.tick_min)
            for grams, speed in ((recorded, np.ones_like(speeds)), (changed, speeds))
        )
        return (after - before)[(start - first) * log.step_ticks :]


@threadpool_limits.wrap(limits=1)  # the matrices are too small to gain from threads
def fit_twin(episode: GlucoseEpisode, progress: Callable[[float], None] | None = None) -> Twin:
    """Fit a twin, or raise `Unanswerable` where the recording cannot carry a what-if anywhere."""
    log = read_log(episode)
    belief = prior(log.daily_insulin_u, log.basal_u_per_min * DAY_MIN, episode.weight_kg)
    solution, course = fit_history(log, belief, progress or (lambda _: None))
    return Twin(episode, log, solution, course, draw_ensemble(log, solution, course))
