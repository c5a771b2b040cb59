"""The twin as the glucose world and the pages see it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.imputed import GUARD_MIN
from otherwise.engine.worlds.glucose.patient import Bodies
from otherwise.engine.worlds.glucose.reactions.learnt import Reactions, learn_reactions
from otherwise.engine.worlds.glucose.twin.dynamics import VOLUME, half_minutes
from otherwise.engine.worlds.glucose.twin.ensemble import (
    Ensemble,
    draw_ensemble,
    peak_drops_mgdl_per_u,
)
from otherwise.engine.worlds.glucose.twin.estimator import estimate
from otherwise.engine.worlds.glucose.twin.history import fit_history
from otherwise.engine.worlds.glucose.twin.log import DAY_MIN, TAIL_MIN, Log, read_log
from otherwise.engine.worlds.glucose.twin.meals import ABSORBED_MG_PER_G, absorb
from otherwise.engine.worlds.glucose.twin.obstacles import obstacle
from otherwise.engine.worlds.glucose.twin.prior import prior
from otherwise.engine.worlds.glucose.twin.segment import FittedCourse
from otherwise.engine.worlds.glucose.twin.snacks import draw_snacks
from otherwise.engine.worlds.glucose.twin.solver import Solution
from otherwise.engine.worlds.glucose.twin.traits import guts

_MOMENTS = 150


@dataclass(eq=False)
class Twin:
    """A `Patient` fitted to one episode."""

    episode: GlucoseEpisode
    log: Log
    solution: Solution
    course: FittedCourse
    ensemble: Ensemble
    reactions: Reactions | None  # None for a simulator's table, in which nobody reacts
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

    @property
    def daily_insulin_u(self) -> float:
        return self.log.daily_insulin_u

    @cached_property
    def sensitivity_mgdl_per_u(self) -> float:
        """The fitted peak drop from one more unit: the median over moments of the recording."""
        usable = np.flatnonzero(np.isfinite(self.log.readings_mgdl) & self.log.insulin_known)
        starts = usable[np.linspace(0, len(usable) - 1, _MOMENTS).astype(int)]
        return float(np.median(peak_drops_mgdl_per_u(self.log, self.ensemble, starts)))

    @property
    def reference_mgdl_per_u(self) -> float:
        """The drop from one unit according to `reference_source`."""
        return self.episode.pump_sensitivity_mgdl_per_u or self.log.rule_mgdl_per_u

    @property
    def reference_source(self) -> str:
        return "the pump's setting" if self.episode.pump_sensitivity_mgdl_per_u else "the 1800 rule"

    @property
    def heeds_reference(self) -> float:
        """How far the low guard assumes that drop: wholly a pump's setting, the rule as the log is messy."""
        return 1.0 if self.episode.pump_sensitivity_mgdl_per_u else self.solution.mess

    def summary(self) -> dict[str, Any]:
        """The fit's figures, for JSON."""
        names = ("rmse_mgdl", "sensitivity_mgdl_per_u", "reference_mgdl_per_u", "reference_source")
        figures = {name: getattr(self, name) for name in (*names, "heeds_reference", "daily_insulin_u")}
        pump = self.reactions and self.reactions.pump
        return figures | {"pump": pump and {"explained": pump.explained, "by_clock": pump.explained_by_clock}}

    def obstacle(self, start: int, stop: int) -> str | None:
        return obstacle(self.episode, self.fitted_mgdl, self._unexplained_g, start, stop)

    def bodies(self, start: int, stop: int, carbs_g: Array | None = None, absorption: float = 1.0) -> Bodies:
        log, ensemble = self.log, self.ensemble
        ticks = np.minimum(np.arange(log.tick(start), log.tick(stop)), len(log.insulin_u_per_min) - 1)
        strengths, dosed = ensemble.strengths.copy(), max(stop - GUARD_MIN // self.episode.step_min, start)
        if heeded := self.heeds_reference:
            cautious = max(self._setting_mgdl_per_u(start, dosed), log.rule_mgdl_per_u)
            drop = peak_drops_mgdl_per_u(log, ensemble, np.minimum(ticks[:1], log.last))[0]
            strengths[1] *= (
                max(strengths[0] / strengths[1] * cautious / max(drop, cautious / 50), 1) ** heeded
            )
        # The volume only turns a mass of glucose into mg/dL, so dividing it scales every effect exactly.
        parameters = ensemble.parameters.copy()
        parameters[:, VOLUME] /= strengths
        appearance = ensemble.appearance[:, ticks]
        if carbs_g is not None or absorption != 1.0:
            mg_per_kg_g = ensemble.rises_mgdl_per_g * parameters[:, VOLUME]
            appearance = appearance + mg_per_kg_g[:, None] * self._other_meals(
                start, stop, carbs_g, absorption
            )
        return Bodies(
            parameters=parameters,
            states=ensemble.states_at(log, ticks[0]),
            appearance=half_minutes(appearance, log.tick_min),
            background_u_per_min=log.long_acting_u_per_min[ticks].reshape(stop - start, -1).mean(1),
            strength=strengths[0],
        )

    def _setting_mgdl_per_u(self, start: int, stop: int) -> float:
        """The pump's largest sensitivity from `start` to `stop`; its usual one where that is not known."""
        schedule, usual = self.episode.scheduled_sensitivity_mgdl_per_u, self.reference_mgdl_per_u
        rows = np.minimum(np.arange(start, stop + 1), self.episode.steps - 1)
        return usual if schedule is None else float(np.nan_to_num(schedule[rows], nan=usual).max())

    def _other_meals(self, start: int, stop: int, carbs_g: Array | None, absorption: float) -> Array:
        """How many more grams a minute are absorbed in each tick than with the recorded meals."""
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
        return (after - before)[(start - first) * log.step_ticks :] * gut[-1] / ABSORBED_MG_PER_G


@threadpool_limits.wrap(limits=1)  # the matrices are too small to gain from threads
def fit_twin(episode: GlucoseEpisode, progress: Callable[[float], None] | None = None) -> Twin:
    """Fit a twin, or raise `Unanswerable` where the recording cannot carry a what-if anywhere."""
    log = read_log(episode)
    belief = prior(log.daily_insulin_u, log.basal_u_per_min * DAY_MIN)
    solution, course = fit_history(log, belief, progress or (lambda _: None))
    solution = solution.weighing(episode.weight_kg) if episode.weight_kg else solution
    isf = episode.pump_sensitivity_mgdl_per_u or log.rule_mgdl_per_u
    told = estimate(log)
    ensemble = draw_ensemble(
        log, solution, course, told, told.guidance(isf / log.rule_mgdl_per_u, solution.mess)
    )
    snacks = draw_snacks(told, ensemble, episode.step_min)
    reactions = None if log.complete else learn_reactions(episode, isf, snacks)
    return Twin(episode, log, solution, course, ensemble, reactions)
