"""Boluses for high glucose: those given alone, by the pump or the person, and those added to a meal's.

A log holds few of them, so each rule is weighed on a grid. Body 0 gets the mean rule, whose edges are as soft
as the doubt about them, and every other body a draw.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import scipy

from otherwise.engine.arrays import Array, Indices, Mask
from otherwise.engine.worlds.glucose.reactions.signals import Signals

# A dose is `dose_u` plus its slopes times glucose over `USUAL_MGDL`, its trend, and insulin on board.
_TRIGGER = ("over_mgdl", "softness_mgdl", "ahead_min", "wait_min", "chance", "chance_asleep", "anyway")
RULE = np.dtype(
    [(name, float) for name in (*_TRIGGER, "dose_u", "per_mgdl", "per_trend", "per_on_board", "doubt_u")]
)
AT_MEALS = np.dtype([(name, float) for name in ("per_mgdl", "target_mgdl", "downwards", "on_board")])
USUAL_MGDL = 200.0
_OVER_MGDL = np.arange(120, 331, 5.0)


@dataclass(frozen=True)
class Corrector:
    """What is expected before the log is seen."""

    aheads_min: tuple[int, ...]
    waits_min: tuple[int, ...]
    least_mgdl: float
    over_mgdl: float
    over_spread_mgdl: float
    share: float  # of the dose that would bring glucose to its target
    on_board: float  # the share of it that is taken off


PUMP = Corrector((0, 15, 30, 45), (30, 60, 120), 120, 175, 35, 0.6, 0.6)
PERSON = Corrector((0,), (60, 90, 120, 150, 180, 240), 160, 225, 35, 1.0, 0.4)
_CHANCES = ((0.5, 0.3, 20.0), (0.2, 1.0, 4.0), (0.3, 4.0, 0.5))  # a mixture of betas: weight, then shape


def asleep(hours: Array) -> Mask:
    return (hours + 1) % 24 < 7.5


def learn_rule(
    signals: Signals, given: Mask, who: Corrector, isf: float, bodies: int, rng: np.random.Generator
) -> tuple[np.ndarray, Mask]:
    """A RULE for each body, and those of the `given` boluses that it accounts for."""
    rows, night = np.arange(len(given)), asleep(signals.hours)
    last = np.maximum.accumulate(np.where(signals.bolus_u > signals.micro_u, rows, -1000))
    since_min = (rows - np.append(-1000, last[:-1])) * signals.step_min
    free = signals.usable & (given | (signals.bolus_u == signals.micro_u))
    x = np.column_stack(
        [1 + 0 * rows, signals.glucose - USUAL_MGDL, signals.trends[:, 1], signals.on_board_u]
    )
    grid = np.array(list(product(who.aheads_min, who.waits_min, _OVER_MGDL)))
    belief = -0.5 * ((grid[:, 2] - who.over_mgdl) / who.over_spread_mgdl) ** 2
    belief[grid[:, 2] < who.least_mgdl] = -np.inf
    due, overall = free, np.array([[given[time].sum(), time.sum()] for time in (free & ~night, free & night)])
    for _ in range(2):  # the second time, a moment at which the dose would be nothing is no chance missed
        counts = _counts(signals, who, [due & ~night, due & night], given, since_min)
        others, rows_left = np.moveaxis(overall - counts, -1, 0)  # most are for meals that nobody logged
        evidence, chances = _chances(counts, signals.step_min)
        weights = scipy.special.softmax(
            belief + evidence + scipy.special.betaln(others + 0.5, rows_left - others + 50).sum(axis=1)
        )
        alike = (grid[:, :2] == grid[weights.argmax(), :2]).all(axis=1)
        best = np.flatnonzero(alike)[np.searchsorted(weights[alike].cumsum(), weights[alike].sum() / 2)]
        softness = np.sqrt(weights[alike] @ (grid[alike, 2] - grid[best, 2]) ** 2 / weights[alike].sum())
        own = (
            given
            & free
            & (signals.projected(grid[best, 0]) > grid[best, 2] - softness)
            & (since_min >= grid[best, 1])
        )
        slopes, covariance, doubt_u = _doses(x[own], signals.bolus_u[own], who, isf)
        due = free & (own | (x @ slopes > doubt_u / 2))

    drawn = np.append([best, best], rng.choice(len(grid), bodies - 2, p=weights))
    rules = np.zeros(bodies, RULE)
    rules["ahead_min"], rules["wait_min"], rules["over_mgdl"] = grid[drawn].T
    anyway = (others[drawn] + 0.5) / (rows_left[drawn] + 50)
    rules["chance"], rules["chance_asleep"] = np.maximum(chances[drawn] - anyway, 0).T
    rules["softness_mgdl"] = np.where(np.arange(bodies) < 2, softness + 3, 2)
    rules["anyway"], rules["doubt_u"] = anyway[:, 0], doubt_u
    doses = np.vstack([slopes, slopes, rng.multivariate_normal(slopes, covariance, bodies - 2)])
    rules["dose_u"] = doses[:, 0]
    rules["per_mgdl"], rules["per_trend"] = np.maximum(doses[:, 1:3], 0).T
    rules["per_on_board"] = np.minimum(doses[:, 3], 0)
    return rules, own


def _counts(signals: Signals, who: Corrector, times: list[Mask], given: Mask, since_min: Indices) -> Array:
    """grid x times x 2: the boluses given, and the rows, at which each rule held."""
    counts = []
    for ahead_min, wait_min, time in product(who.aheads_min, who.waits_min, times):
        held = time & (since_min >= wait_min)
        levels = np.searchsorted(_OVER_MGDL, signals.projected(ahead_min)[held])
        found = [np.bincount(levels, weights, len(_OVER_MGDL) + 1) for weights in (given[held], None)]
        counts.append(np.cumsum(np.transpose(found)[::-1], axis=0)[::-1][1:])
    return (
        np.array(counts, float)
        .reshape((-1, len(times), len(_OVER_MGDL), 2))
        .swapaxes(1, 2)
        .reshape(-1, len(times), 2)
    )


def _chances(counts: Array, step_min: int) -> tuple[Array, Array]:
    """Each rule's log evidence, and its chance of being followed in a row, by day and by night."""
    weight, yes, no = np.array(_CHANCES).T
    no = np.where(no > 1, no * 5 / step_min, no)
    taken, missed = counts[..., :1], counts[..., 1:] - counts[..., :1]
    fits = np.log(weight) + scipy.special.betaln(yes + taken, no + missed) - scipy.special.betaln(yes, no)
    chances = np.sum(
        scipy.special.softmax(fits, axis=-1) * (yes + taken) / (yes + no + taken + missed), axis=-1
    )
    return np.logaddexp.reduce(fits, axis=-1).sum(axis=1), chances


def _doses(x: Array, doses_u: Array, who: Corrector, isf: float) -> tuple[Array, Array, float]:
    """A robust Bayesian regression: the slopes, their covariance, and the spread of what is left."""
    unit, projecting = who.share / isf, max(who.aheads_min) / 1.5
    mean = np.array([75 * unit, unit, projecting * unit, -who.on_board])
    spreads = np.array([15 * unit, unit / 5, (projecting / 2 + 1) * unit, 0.4])
    together = np.outer(*[mean * [1, 1, 1, 0]] * 2) * 0.5**2
    stiffness = np.linalg.inv(np.diag(spreads**2) + together)
    weights, doubt_u = np.ones(len(x)), 25 * unit
    for _ in range(10):
        covariance = np.linalg.inv(stiffness + x.T * weights @ x / doubt_u**2)
        slopes = covariance @ (stiffness @ mean + x.T * weights @ doses_u / doubt_u**2)
        misses = (doses_u - x @ slopes) ** 2
        doubt_u = np.sqrt((weights @ misses + 2 * (15 * unit) ** 2) / (len(x) + 2))
        weights = 4 / (3 + misses / doubt_u**2)
    return slopes, covariance.astype(float), float(doubt_u)


def learn_at_meals(signals: Signals, isf: float, bodies: int, rng: np.random.Generator) -> np.ndarray:
    """An AT_MEALS for each body: how a bolus calculator, or the person's head, adds to a meal's dose."""
    meals = np.flatnonzero((signals.covered_g > 0) & signals.usable)[-300:]
    grid = np.array(
        [(0, 0, 0, 0), *product(2 ** np.arange(-1.5, 2.6, 0.25) / isf, (105, 120, 135, 150), (0, 1), (0, 1))]
    )
    belief = np.append(0, np.exp(-0.5 * (np.log(grid[1:, 0] * isf / 1.2) / 0.6) ** 2))
    belief = np.log(np.append(0.45, 0.55 * belief[1:] / belief.sum()))
    per_mgdl, target_mgdl, downwards, on_board = grid.T[..., None]
    needed = (signals.glucose[meals] - target_mgdl) * per_mgdl
    added = np.maximum(needed - on_board * signals.on_board_u[meals], downwards * np.minimum(needed, 0))
    grams, doses_u = signals.covered_g[meals], signals.bolus_u[meals]
    misses, period = doses_u - added, np.searchsorted([4, 11, 16], signals.hours[meals], "right") % 3
    for own in (period == number for number in np.unique(period)):
        misses[:, own] -= np.median(misses[:, own] / grams[own], axis=1)[:, None] * grams[own]
    if len(meals) >= 6:  # Student's t, at the scale that suits each rule best
        misses /= np.sqrt(doses_u * doses_u.mean())
        belief += 0.7 * np.max(
            [
                -np.sum(np.log(scale) + 2 * np.log1p((misses / scale) ** 2 / 3), axis=1)
                for scale in np.geomspace(0.02, 0.6, 12)
            ],
            axis=0,
        )
    weights = scipy.special.softmax(belief)
    best = 1 + weights[1:].argmax()
    drawn = grid[np.append([best, best], rng.choice(len(grid), bodies - 2, p=weights))]
    drawn[:2, 0] = weights @ grid[:, 0] * (weights[0] < 0.35)  # unless they may well add nothing
    return drawn.view(AT_MEALS)[:, 0]
