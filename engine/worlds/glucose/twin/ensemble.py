"""Many bodies that fit the recording, each steered along its fitted course."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.episode import SENSOR_FLOOR_MGDL
from otherwise.engine.worlds.glucose.kernel import advance
from otherwise.engine.worlds.glucose.twin.caution import ACTION_MIN
from otherwise.engine.worlds.glucose.twin.dynamics import follow
from otherwise.engine.worlds.glucose.twin.log import Log
from otherwise.engine.worlds.glucose.twin.segment import FittedCourse, Kind
from otherwise.engine.worlds.glucose.twin.solver import Solution
from otherwise.engine.worlds.glucose.twin.traits import at_rest

MEMBERS = 38
_WIDENING = 1.25  # a Gaussian about the best fit is too sure; set on simulated logs outside the benchmark
_STRENGTH_SPREAD, _DOUBT_SPREAD = 0.03, 0.2


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Body 0 is the best fit, body 1 its copy, and the rest are drawn from the posterior."""

    parameters: Array  # bodies x PARAMETERS
    states: Array  # ticks x bodies x STATES
    appearance: Array  # bodies x ticks
    strengths: Array  # bodies: a factor on insulin's effect, for what the traits leave uncertain


def draw_ensemble(log: Log, solution: Solution, course: FittedCourse) -> Ensemble:
    draws = np.vstack([np.zeros((2, len(solution.traits) + 1)), _balanced_draws(len(solution.traits) + 1)])
    traits = solution.traits + draws[:, 1:] @ (_WIDENING * np.linalg.cholesky(solution.covariance).T)
    parameters, states = at_rest(traits, log.basal_u_per_min)
    appearance, paths = follow(
        states,
        parameters,
        course.appearance,
        log.insulin_u_per_min,
        np.maximum(course.plasma_mgdl, SENSOR_FLOOR_MGDL),
        log.tick_min,
    )
    strength_spread = np.linalg.norm(
        [_STRENGTH_SPREAD, solution.spreads[Kind.DRIFT], _DOUBT_SPREAD * solution.doubt]
    )
    return Ensemble(parameters, paths, appearance, np.exp(draws[:, 0] * strength_spread))


def _balanced_draws(dimensions: int) -> Array:
    """Normal draws whose mean and covariance are exact, so that a small ensemble has no luck in it."""
    draws = np.random.default_rng(0).standard_normal((MEMBERS, dimensions))
    left, _, right = np.linalg.svd(draws - draws.mean(0), full_matrices=False)
    return np.sqrt(MEMBERS) * left @ right


def half_minutes(appearance: Array, tick_min: int) -> Array:
    """Rows of one item a tick, as the kernel takes them."""
    counts = np.full(appearance.shape[1], 2 * tick_min)
    counts[-1] += 1
    return np.repeat(appearance.astype(float), counts, axis=1)


def peak_drops_mgdl_per_u(log: Log, ensemble: Ensemble, starts: NDArray[np.intp]) -> Array:
    """The most that one more unit at each of these ticks lowers the best fit's glucose, drift aside."""
    ticks = np.tile(starts, 2)[:, None] + np.arange(log.ticks(ACTION_MIN))
    doses = log.insulin_u_per_min[ticks]
    doses[len(starts) :, 0] += 1 / log.tick_min
    appearance = half_minutes(ensemble.appearance[0, ticks], log.tick_min)
    states = ensemble.states[ticks[:, 0], 0].astype(float)
    _, sensed = advance(states, ensemble.parameters[:1], appearance, doses, log.tick_min, 0)
    return (sensed[: len(starts)] - sensed[len(starts) :]).max(axis=1)
