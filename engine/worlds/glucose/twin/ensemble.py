"""Many bodies that fit the recording, each steered along its fitted course.

The fit gives a body's make, and the estimator how strongly, how soon and how long insulin acts in it. Only
where the model explains a log with next to nothing left over is the fit believed about that too.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from otherwise.engine.arrays import Array, Indices
from otherwise.engine.worlds.glucose.kernel import STATES, advance
from otherwise.engine.worlds.glucose.twin.dynamics import VOLUME, half_minutes
from otherwise.engine.worlds.glucose.twin.estimator import ACTION_MIN, Estimate, Told
from otherwise.engine.worlds.glucose.twin.log import DAY_MIN, Log
from otherwise.engine.worlds.glucose.twin.meals import ABSORBED_MG_PER_G
from otherwise.engine.worlds.glucose.twin.prior import prior
from otherwise.engine.worlds.glucose.twin.segment import FittedCourse, Kind
from otherwise.engine.worlds.glucose.twin.solver import Solution
from otherwise.engine.worlds.glucose.twin.traits import TRAITS, at_rest, guts
from otherwise.engine.worlds.glucose.twin.trial import Answer, Trial

MEMBERS = 38
_MANY_MOMENTS = 150  # at which body 0 is tried, so that the luck of a few does not set the strength
_LEAST_STATES = np.where(np.isin(STATES, "X"), -np.inf, 0)  # glucose that fell below zero would stay there
# The widths below were set on the clinic's tuning cohort.
_WIDENING = 1.22
_UNSTEADY = 0.6  # the share of insulin's spread between meals that a body does not follow by itself
_LEFT_OVER = {Kind.FLUX: 0.5, Kind.DRIFT: 1.5, Kind.SPEED: 1.0}  # what each adds to the fit's error
_LEAST_ERROR = 0.06
_OVERSTATED = 0.12  # the size at meals that had their bolus, in logarithms
_CAUTION = 2.0  # spreads by which insulin is stronger in body 1
_SECOND_OPINION = 0.25  # the two err in different ways, so even a poorer fit counts for the size
_LEAST_FITTED = 0.4  # the share of a body's make that is the fit's, unless the log is messy
_BETWEEN_MEALS = (0.1, 0.12)  # its mean and its spread in the clinic's physiologies


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Body 0 is the best guess, body 1 a far more sensitive one, and the rest are draws."""

    parameters: Array  # bodies x PARAMETERS
    states: Array  # hours x bodies x STATES
    appearance: Array  # bodies x ticks
    strengths: Array  # bodies: a factor on every effect
    rises_mgdl_per_g: Array  # bodies: from food, were none of it used up meanwhile

    def states_at(self, log: Log, tick: int, bodies: slice = slice(None)) -> Array:
        hour, ticks = divmod(tick, log.ticks(60))
        states, since = self.states[hour, bodies].copy(), slice(tick - ticks, tick)
        if ticks:
            doses = np.tile(log.insulin_u_per_min[since], (len(states), 1))
            appearance = half_minutes(self.appearance[bodies, since], log.tick_min)
            advance(states, self.parameters[bodies], appearance, doses, log.tick_min, 0)
        return np.maximum(states, _LEAST_STATES)


def draw_ensemble(log: Log, solution: Solution, course: FittedCourse, told: Estimate) -> Ensemble:
    trial, draws = (
        Trial(log, course, solution.doubt),
        _WIDENING * _balanced_draws(len(TRAITS) + len(Answer) + 1),
    )
    left_over = [share * solution.spreads[kind] for kind, share in _LEFT_OVER.items()]
    error = (
        np.linalg.norm([_LEAST_ERROR, *left_over]) / told.spread[Told.SIZE]
    )  # the fit's over the estimate's
    believed = 1.0 if log.complete else 1 / (1 + error**4)

    fitted = trial.answers(solution.traits[None])[0]
    fitted[Answer.RISE] += np.log(_rise_mgdl_per_g(log, solution.traits) / 3)
    mean = believed * fitted + (1 - believed) * np.append(
        told.mean[: Answer.BETWEEN_MEALS], _BETWEEN_MEALS[0]
    )
    mean[Answer.SIZE] += _SECOND_OPINION * (1 - solution.doubt) * (fitted - mean)[Answer.SIZE]
    mean[Answer.SIZE] -= _OVERSTATED * (1 - believed)
    told_of = slice(Answer.BETWEEN_MEALS)
    root = block_diag(
        told.spread[told_of, None] * np.linalg.cholesky(told.correlation[told_of, told_of]), _BETWEEN_MEALS[1]
    )
    wanted = mean + draws[:, : len(Answer)] @ root.T * (1 - believed + believed * min(error, 1))
    unsteady = max(np.exp(told.mean[Told.UNSTEADY]) - 0.05, 0) * (1 - believed) * _UNSTEADY
    wanted[:, Answer.SIZE] += draws[:, len(Answer)] * np.hypot(
        unsteady, believed * solution.spreads[Kind.DRIFT]
    )
    wanted[1, Answer.SIZE] += _CAUTION * wanted[2:, Answer.SIZE].std()

    usual = prior(log.daily_insulin_u, log.basal_u_per_min * DAY_MIN, None).mean
    traits = usual + max(believed, _LEAST_FITTED * (1 - solution.doubt)) * (solution.traits - usual)
    traits = trial.reshaped(
        traits + draws[:, -len(TRAITS) :] @ np.linalg.cholesky(solution.covariance).T, wanted
    )
    answers = trial.answers(traits)
    answers += Trial(log, course, solution.doubt, _MANY_MOMENTS).answers(traits[:1]) - answers[0]
    factors = np.exp(wanted - answers)
    # Where the shape could not be met, meals and other times share the miss.
    strengths = factors[:, Answer.SIZE] * np.sqrt(factors[:, Answer.BETWEEN_MEALS])
    parameters, appearance, paths = trial.steered(traits, slice(None))
    return Ensemble(parameters, paths, appearance, strengths, 3 * factors[:, Answer.RISE])


def _rise_mgdl_per_g(log: Log, traits: Array) -> float:
    return ABSORBED_MG_PER_G / (guts(traits)[-1] * at_rest(traits[None], log.basal_u_per_min)[0][0, VOLUME])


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
