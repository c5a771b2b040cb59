"""Many bodies that fit the recording, each steered along its fitted course.

The fit gives a body's make, and the estimator how strongly, how soon and how long insulin acts in it. Only
where the model explains a log with next to nothing left over is the fit believed about that too.
"""

from dataclasses import dataclass

import numpy as np

from otherwise.engine.arrays import Array, Indices
from otherwise.engine.worlds.glucose.episode import SENSOR_FLOOR_MGDL
from otherwise.engine.worlds.glucose.kernel import STATES, advance
from otherwise.engine.worlds.glucose.twin.dynamics import VOLUME, follow
from otherwise.engine.worlds.glucose.twin.estimator import ACTION_MIN, Estimate, Told, outline
from otherwise.engine.worlds.glucose.twin.log import DAY_MIN, LEAD_IN_MIN, Log, gathered
from otherwise.engine.worlds.glucose.twin.meals import ABSORBED_MG_PER_G
from otherwise.engine.worlds.glucose.twin.prior import Belief
from otherwise.engine.worlds.glucose.twin.segment import FittedCourse, Kind
from otherwise.engine.worlds.glucose.twin.solver import Solution
from otherwise.engine.worlds.glucose.twin.traits import TRAITS, at_rest, guts

MEMBERS = 38
_LEAST_STATES = np.where(np.isin(STATES, "X"), -np.inf, 0)  # glucose that fell below zero would stay there
_MOMENTS, _ROUNDS = 24, 3
# The widths below were set on the clinic's tuning cohort.
_WIDENING = 1.15
_UNSTEADY = 0.6  # the share of insulin's spread between meals that a body does not follow by itself
_LEFT_OVER = {Kind.FLUX: 0.5, Kind.DRIFT: 1.5, Kind.SPEED: 1.0}  # what each adds to the fit's error
_LEAST_ERROR = 0.06
_OVERSTATED = 0.12  # the size at meals that had their bolus, in logarithms
_CAUTION = 2.0  # spreads by which insulin is stronger in body 1
_SECOND_OPINION = 0.25  # the two err in different ways, so even a poorer fit counts for the size
_LEAST_FITTED = 0.4  # the share of a body's make that is always the fit's
# Two ways to reshape the drop from a unit: quicker insulin, and glucose that returns to rest sooner.
_LEVERS = np.array([np.isin(TRAITS, names) for names in (("ka1", "ka2", "p2u", "ki"), ("kp2",))], float)
_STIFFNESS, _TOLERANCE = np.diag([1.0, 0.3]), np.array([0.05, 0.04])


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


def draw_ensemble(
    log: Log, prior: Belief, solution: Solution, course: FittedCourse, told: Estimate
) -> Ensemble:
    fit_error = np.linalg.norm(
        [_LEAST_ERROR, *(k * solution.spreads[kind] for kind, k in _LEFT_OVER.items())]
    )
    believed = 1.0 if log.complete else 1 / (1 + (fit_error / told.spread[Told.SIZE]) ** 4)
    narrowed = 1 - believed + believed * min(fit_error / told.spread[Told.SIZE], 1)
    draws = np.vstack([np.zeros((2, len(TRAITS) + 5)), _balanced_draws(len(TRAITS) + 5)]) * _WIDENING
    trial = _Trial(log, course)

    fitted, used_up = (value[0] for value in trial.run(solution.traits[None]))
    fitted = np.append(fitted, np.log(used_up * _rise_mgdl_per_g(log, solution.traits) / 3))
    wanted = believed * fitted + (1 - believed) * told.mean[:4]
    wanted[Told.SIZE] += _SECOND_OPINION * (1 - solution.doubt) * (fitted - wanted)[Told.SIZE]
    wanted[Told.SIZE] -= _OVERSTATED * (1 - believed / 2)
    wanted = (
        wanted + draws[:, :4] @ np.linalg.cholesky(told.correlation[:4, :4]).T * told.spread[:4] * narrowed
    )
    unsteady = max(np.exp(told.mean[Told.UNSTEADY]) - 0.05, 0) * (1 - believed) * _UNSTEADY
    wanted[:, Told.SIZE] += draws[:, 4] * np.hypot(unsteady, believed * solution.spreads[Kind.DRIFT])

    wanted[1, Told.SIZE] += _CAUTION * wanted[2:, Told.SIZE].std()

    traits = prior.mean + max(believed, _LEAST_FITTED) * (solution.traits - prior.mean)
    traits = trial.reshaped(traits + draws[:, 5:] @ np.linalg.cholesky(solution.covariance).T, wanted[:, 1:3])
    outlines, used_up = trial.run(traits)
    parameters, appearance, paths = _steered(log, course, traits, slice(None))
    strengths = np.exp(wanted[:, Told.SIZE] - outlines[:, Told.SIZE])
    return Ensemble(parameters, paths, appearance, strengths, 3 * np.exp(wanted[:, Told.RISE]) / used_up)


class _Trial:
    """The hours around some larger meals, end to end, in which bodies are given a little more."""

    def __init__(self, log: Log, course: FittedCourse) -> None:
        self.log, self.course = log, course
        lead, length = log.ticks(LEAD_IN_MIN), log.ticks(LEAD_IN_MIN + ACTION_MIN)
        usable = np.flatnonzero(
            log.insulin_known & np.convolve(log.sensing, np.ones(log.ticks(30)), "same").astype(bool)
        )
        sizes = gathered(log.carbs_g + log.bolus_u * 500 / log.daily_insulin_u, log.ticks(60))[usable]
        meals = np.sort(
            usable[np.argsort(-sizes, kind="stable")[: 1 + int(2.3 * len(usable) / log.ticks(DAY_MIN))]]
        )
        meals = meals[np.unique(np.linspace(0, len(meals) - 1, _MOMENTS).astype(int))]
        self.ticks = (meals[:, None] + np.arange(-lead, length - lead)).ravel()
        self.after = np.arange(len(self.ticks)).reshape(-1, length)[:, lead:]

    def run(self, traits: Array) -> tuple[Array, Array]:
        """Each body's outline, and its peak rise from food over what that would be with none used up."""
        log, after = self.log, self.after
        parameters, appearance, paths = _steered(log, self.course, traits, self.ticks)
        count, nudge_u = len(after) * len(traits), log.daily_insulin_u / 100
        doses = np.tile(log.insulin_u_per_min[self.ticks][after].repeat(len(traits), axis=0), (3, 1))
        doses[count : 2 * count, 0] += nudge_u / log.tick_min
        flux = np.tile(appearance[:, after].swapaxes(0, 1).reshape(count, -1), (3, 1))
        minutes = (np.arange(after.shape[1]) + 0.5) * log.tick_min
        snack = minutes / 25**2 * np.exp(-minutes / 25)
        flux[2 * count :] += np.tile(parameters[:, VOLUME], len(after))[:, None] * snack
        states = np.tile(paths[after[:, 0] // log.ticks(60)].reshape(count, -1), (3, 1))
        _, sensed = advance(states, parameters, half_minutes(flux, log.tick_min), doses, log.tick_min, 0)
        plain, dosed, fed = sensed.reshape(3, len(after), len(traits), -1)
        drops = (plain - dosed) / (nudge_u * log.rule_mgdl_per_u)
        return outline(drops, log.tick_min).mean(axis=0), (fed - plain).max(axis=2).mean(axis=0).clip(0.05)

    def reshaped(self, traits: Array, wanted: Array) -> Array:
        """The nearest traits whose drops come as early and as late as wanted, by body 0's slopes."""
        pulled = np.zeros((len(traits), len(_LEVERS)))
        for _ in range(_ROUNDS):
            moved = traits + pulled @ _LEVERS
            shapes = self.run(np.vstack([moved, moved[0] + _LEVERS / 5]))[0][:, 1:] / _TOLERANCE
            slopes, misses = (
                (shapes[len(traits) :] - shapes[0]) * 5,
                wanted / _TOLERANCE - shapes[: len(traits)],
            )
            steps = np.linalg.solve(slopes @ slopes.T + _STIFFNESS, slopes @ misses.T - _STIFFNESS @ pulled.T)
            pulled += steps.T.clip([-0.5, -1], [0.5, 1])
        return traits + pulled @ _LEVERS


def _steered(log: Log, course: FittedCourse, traits: Array, ticks: Indices | slice) -> tuple[Array, ...]:
    parameters, states = at_rest(traits, log.basal_u_per_min)
    plasma_mgdl = np.maximum(course.plasma_mgdl[ticks], SENSOR_FLOOR_MGDL)
    inputs = course.appearance[ticks], log.insulin_u_per_min[ticks], plasma_mgdl
    return parameters, *follow(states, parameters, *inputs, log.tick_min)


def _rise_mgdl_per_g(log: Log, traits: Array) -> float:
    return ABSORBED_MG_PER_G / (guts(traits)[-1] * at_rest(traits[None], log.basal_u_per_min)[0][0, VOLUME])


def _balanced_draws(dimensions: int) -> Array:
    """Normal draws whose mean and covariance are exact, so that a small ensemble has no luck in it."""
    draws = np.random.default_rng(0).standard_normal((MEMBERS, dimensions))
    left, _, right = np.linalg.svd(draws - draws.mean(0), full_matrices=False)
    return np.sqrt(MEMBERS) * left @ right


def half_minutes(appearance: Array, tick_min: int) -> Array:
    """Rows of one item a tick, as the kernel takes them."""
    counts = np.full(appearance.shape[1], 2 * tick_min)
    counts[-1] += 1
    return np.repeat(appearance.astype(np.float32, copy=False), counts, axis=1)


def peak_drops_mgdl_per_u(log: Log, ensemble: Ensemble, starts: Indices) -> Array:
    """The most that one more unit at each of these ticks lowers body 0's glucose."""
    ticks = np.tile(starts, 2)[:, None] + np.arange(log.ticks(ACTION_MIN))
    doses = log.insulin_u_per_min[ticks]
    doses[len(starts) :, 0] += 1 / log.tick_min
    appearance = half_minutes(ensemble.appearance[0, ticks], log.tick_min)
    states = np.tile([ensemble.states_at(log, start, slice(1))[0] for start in starts], (2, 1))
    _, sensed = advance(states, ensemble.parameters[:1], appearance, doses, log.tick_min, 0)
    return (sensed[: len(starts)] - sensed[len(starts) :]).max(axis=1) * ensemble.strengths[0]
