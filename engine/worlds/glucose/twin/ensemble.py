"""Many bodies that could have made the recording, each steered along its fitted course.

They are the estimator's. Only where the fit explains a log with next to nothing left over are they the fit's.
"""

from dataclasses import dataclass

import numpy as np

from otherwise.engine.arrays import Array, Indices
from otherwise.engine.worlds.glucose.episode import SENSOR_FLOOR_MGDL
from otherwise.engine.worlds.glucose.kernel import STATES, advance
from otherwise.engine.worlds.glucose.twin import minimal
from otherwise.engine.worlds.glucose.twin.dynamics import VOLUME, follow, half_minutes
from otherwise.engine.worlds.glucose.twin.estimator import ACTION_MIN, Estimate, Told
from otherwise.engine.worlds.glucose.twin.log import Log
from otherwise.engine.worlds.glucose.twin.meals import ABSORBED_MG_PER_G
from otherwise.engine.worlds.glucose.twin.minimal import Make
from otherwise.engine.worlds.glucose.twin.segment import FittedCourse, Kind
from otherwise.engine.worlds.glucose.twin.solver import Solution
from otherwise.engine.worlds.glucose.twin.traits import TRAITS, at_rest, guts

MEMBERS = 38
_LEAST_STATES = np.where(np.isin(STATES, "X"), -np.inf, 0)  # glucose that fell below zero would stay there
# The widths below were set on the clinic's tuning cohort.
_WIDENING = 1.15
_LEFT_OVER = {Kind.FLUX: 0.5, Kind.DRIFT: 1.5, Kind.SPEED: 1.0}  # what each adds to the fit's error
_LEAST_ERROR, _BELIEVED_ERROR = 0.06, 0.18  # under the second, the fit beats the estimator
_CAUTION, _UNSTEADY = 2.0, 0.12  # spreads by which insulin is stronger in body 1; that between meals
_FOOD_FOLLOWS = 0.6  # a log that makes insulin look weak makes food look so too, by this power


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Body 0 is the best guess, body 1 a far more sensitive one, and the rest are draws."""

    parameters: Array  # bodies x PARAMETERS
    states: Array  # hours x bodies x STATES
    appearance: Array  # bodies x ticks
    strengths: Array  # bodies: a factor on every effect
    rises_mgdl_per_g: Array  # bodies: from food, were all of it to stay in the plasma
    snack_peaks_min: Array  # bodies

    def states_at(self, log: Log, tick: int, bodies: slice = slice(None)) -> Array:
        hour, ticks = divmod(tick, log.ticks(60))
        states, since = self.states[hour, bodies].copy(), slice(tick - ticks, tick)
        if ticks:
            doses = np.tile(log.insulin_u_per_min[since], (len(states), 1))
            appearance = half_minutes(self.appearance[bodies, since], log.tick_min)
            advance(states, self.parameters[bodies], appearance, doses, log.tick_min, 0)
        return np.maximum(states, _LEAST_STATES)


def draw_ensemble(
    log: Log, solution: Solution, course: FittedCourse, told: Estimate, guidance: float
) -> Ensemble:
    """`guidance` is the logarithm of a factor on the estimator's insulin."""
    draws = _WIDENING * _balanced_draws(len(Make) + len(TRAITS))
    makes = told.mean[len(Told) :] + told.spread[len(Told) :] * draws[:, : len(Make)]
    makes[:, Make.STRENGTH] -= makes[0, Make.STRENGTH]
    makes = minimal.USUAL * np.exp(makes.clip(-minimal.FURTHEST, minimal.FURTHEST))
    error = np.linalg.norm(
        [_LEAST_ERROR, *(share * solution.spreads[kind] for kind, share in _LEFT_OVER.items())]
    )
    if log.complete or error < _BELIEVED_ERROR:
        traits = solution.traits + draws[:, len(Make) :] @ np.linalg.cholesky(solution.covariance).T
        parameters, states = at_rest(traits, log.basal_u_per_min)
        strengths = np.exp(draws[:, Make.STRENGTH] * np.hypot(_LEAST_ERROR, solution.spreads[Kind.DRIFT]))
        rises = ABSORBED_MG_PER_G / (guts(traits)[:, -1] * parameters[:, VOLUME])
    else:
        parameters, states = minimal.at_rest(makes, log)
        strengths = makes[:, Make.STRENGTH] * np.exp(guidance)
        rises = minimal.VOLUMES * makes[:, Make.RISE] * np.exp(_FOOD_FOLLOWS * guidance)
    strengths[1] *= np.exp(_CAUTION * np.hypot(min(error, told.spread[Told.SIZE]), _UNSTEADY))
    inputs = course.appearance, log.insulin_u_per_min, np.maximum(course.plasma_mgdl, SENSOR_FLOOR_MGDL)
    appearance, paths = follow(states, parameters, *inputs, log.tick_min)
    return Ensemble(parameters, paths, appearance, strengths, rises, makes[:, Make.PEAK_MIN])


def _balanced_draws(dimensions: int) -> Array:
    """Zeros for two bodies, then normal draws whose mean and covariance are exact, and so hold no luck."""
    draws = np.random.default_rng(0).standard_normal((MEMBERS, dimensions))
    left, _, right = np.linalg.svd(draws - draws.mean(0), full_matrices=False)
    return np.vstack([np.zeros((2, dimensions)), np.sqrt(MEMBERS) * left @ right])


def peak_drops_mgdl_per_u(log: Log, ensemble: Ensemble, starts: Indices) -> Array:
    """The most that one more unit at each of these ticks lowers body 0's glucose."""
    ticks = np.tile(starts, 2)[:, None] + np.arange(log.ticks(ACTION_MIN))
    doses = log.insulin_u_per_min[ticks]
    doses[len(starts) :, 0] += 1 / log.tick_min
    appearance = half_minutes(ensemble.appearance[0, ticks], log.tick_min)
    states = np.tile([ensemble.states_at(log, start, slice(1))[0] for start in starts], (2, 1))
    _, sensed = advance(states, ensemble.parameters[:1], appearance, doses, log.tick_min, 0)
    return (sensed[: len(starts)] - sensed[len(starts) :]).max(axis=1) * ensemble.strengths[0]
