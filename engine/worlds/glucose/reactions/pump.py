"""A closed loop's basal: a censored regression on glucose and insulin on board, and a suspension before lows.

More glucose never gives less insulin, and more insulin on board never gives more.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import scipy

from otherwise.engine.arrays import Array, Indices
from otherwise.engine.worlds.glucose.reactions.signals import MEMORY_MIN, STAGES, Signals, staged

AHEAD_MIN = 30
KNOTS_MGDL = np.array([0.0, 80, 100, 120, 140, 165, 200, 250, 600])  # of glucose as projected
# The columns that a change moves: spans between the knots, glucose, its trends and memory, and two chains.
GLUCOSE, TRENDS, MEMORY, BOLUSES = 8, 9, 12, 13
BASAL = BOLUSES + STAGES
MOVING = BASAL + STAGES
LEAST_GAIN = 0.1  # of the variance that the time of day leaves, for a pump to count as reacting
_DILUTED = 0.7  # what is not known of a pump's mind flattens its slopes, to this share at the least
_CLEARLY = 0.85  # the fit of a pump that counts only boluses as on board, over the usual one's
_MOST_ROWS, _ROUNDS, _CLOCK = 8000, 7, 2 * 25


@dataclass(frozen=True, eq=False)
class Pump:
    """Rates are in U/h, microboluses included. Arrays have one item a row, but for the slopes."""

    slopes: Array
    suspend_mgdl: float
    suspend_ahead_min: float
    wanted: Array  # the rate, were it neither bounded nor suspended
    most: Array
    explained: float  # shares of the variance of hourly insulin on held-out days
    explained_by_clock: float
    missed: float  # the share of each row's variance
    for_glucose: Array  # the part of the rate that answers glucose away from 120 mg/dL


def learn_pump(signals: Signals) -> Pump | None:
    """None where glucose does not help to predict the basal on held-out days."""
    episode, hour = signals.episode, signals.hours.astype(int)
    rates = np.nan_to_num(episode.basal_u_per_h) + signals.micro_u * 60 / signals.step_min
    automatic = signals.usable & (True if episode.automated is None else episode.automated != 0)
    rows = np.flatnonzero(automatic)
    rows = rows[:: len(rows) // _MOST_ROWS + 1]
    if len(rows) * signals.step_min < 6 * 60 or np.ptp(rates[rows]) == 0:
        return None
    most, (ahead_min, suspend_mgdl) = _ceilings(rates, hour, rows), _suspension(signals, rates, rows)
    running = signals.projected(ahead_min) >= suspend_mgdl

    def fitted(columns: Array, on: Indices) -> tuple[Array, float]:
        on = on[running[on] & (signals.bolus_u == signals.micro_u)[on]]
        return _censored(columns[on], rates[on], most[on])

    spreads = [fitted(_columns(signals, rates, counts_basal), rows)[1] for counts_basal in (False, True)]
    counts_basal = bool(spreads[0] > _CLEARLY * spreads[1])
    columns, guesses = _columns(signals, rates, counts_basal), np.zeros((2, len(rates)))
    folds = signals.days % 2 if signals.days[-1] > 2 else hour // 3 % 2
    for fold in (0, 1):
        seen, unseen = rows[folds[rows] != fold], folds == fold
        guesses[0, unseen] = (running * np.clip(columns @ fitted(columns, seen)[0], 0, most))[unseen]
        counts = np.bincount(hour[seen], minlength=24)
        by_clock = np.bincount(hour[seen], rates[seen], 24) / np.maximum(counts, 1)
        guesses[1, unseen] = np.where(counts, by_clock, rates[rows].mean())[hour[unseen]]
    misses = (guesses - rates)[:, automatic]
    if np.var(misses[0]) >= (1 - LEAST_GAIN) * np.var(misses[1]):
        return None

    slopes, spread = fitted(columns, rows)
    guess, missed = columns @ slopes, float(np.var(misses[0]) / np.var(rates[automatic]))
    hours = (24 * signals.days + hour)[automatic]
    hourly = [_hourly_variance(values, hours) for values in (*misses, rates[automatic])]
    return Pump(
        slopes=np.append(slopes[:BASAL], counts_basal * slopes[BOLUSES:BASAL]) / max(1 - missed, _DILUTED),
        suspend_mgdl=suspend_mgdl,
        suspend_ahead_min=ahead_min,
        wanted=np.where(running | (rates > 0), _uncensored(guess, spread, rates, most)[0], guess),
        most=np.maximum(most, rates) * automatic,
        explained=1 - hourly[0] / hourly[2],
        explained_by_clock=1 - hourly[1] / hourly[2],
        missed=missed,
        for_glucose=columns[:, :BOLUSES] @ slopes[:BOLUSES],
    )


def _hourly_variance(values: Array, hours: Indices) -> float:
    _, numbers, counts = np.unique(hours, return_inverse=True, return_counts=True)
    return float(np.var(np.bincount(numbers, values) / counts)) + 1e-12


def _columns(signals: Signals, rates: Array, counts_basal: bool) -> Array:
    """Signed so that no slope is negative. The time of day comes last, with either sign."""
    step_min, glucose, given_u = signals.step_min, signals.glucose, signals.bolus_u - signals.micro_u
    spans = signals.projected(AHEAD_MIN)[:, None].clip(KNOTS_MGDL[:-1], KNOTS_MGDL[1:])
    moving = [
        spans - np.clip(120, KNOTS_MGDL[:-1], KNOTS_MGDL[1:]),
        glucose - 120,
        signals.trends,
        staged((glucose - 120) * step_min / MEMORY_MIN, step_min, MEMORY_MIN, 1),
        -staged(given_u + counts_basal * (rates - rates.mean()) * step_min / 60, step_min),
    ]
    # A pump that expects a meal's rise lets the meal's bolus off, but would not let off a larger one.
    fed = signals.covered_g > 0
    meals = [signals.carbs_g, signals.covered_g, *[given_u * fed, given_u * ~fed] * counts_basal]
    clock = np.column_stack([np.eye(24)[signals.hours.astype(int)] / 4, np.ones(len(rates))])
    return np.column_stack([*moving, *(staged(meal, step_min, stages=4) for meal in meals), clock, -clock])


def _ceilings(rates: Array, hour: Indices, rows: Indices) -> Array:
    """A highest rate that recurs in an hour of the day is the pump's limit for that hour."""
    most = np.full(24, rates[rows].max())
    for own in np.unique(hour[rows]):
        seen = rates[rows[hour[rows] == own]]
        if np.sum(seen >= 0.99 * seen.max()) >= 3 and seen.max() > 1.5 * np.median(rates[rows]):
            most[own] = seen.max()
    return 0.99 * most[hour]


def _suspension(signals: Signals, rates: Array, rows: Indices) -> tuple[float, float]:
    """How far ahead the pump looks, and the highest glucose there under which it nearly always stops."""
    best = (0.0, 0.0, 0.0)
    for ahead_min, mgdl in product((0, 15, 30, 45), range(60, 106, 3)):
        under = rates[rows[signals.projected(ahead_min)[rows] < mgdl]]
        best = max(best, (np.sum(under == 0) - 8.0 * np.sum(under > 0), -ahead_min, -mgdl))
    return -best[1], -best[2]


def _censored(columns: Array, rates: Array, most: Array) -> tuple[Array, float]:
    """Tobin's regression (1958) by Newton's method: the slopes, and the spread of what is left."""
    scales = np.sqrt(np.sum(columns**2, axis=0) / (len(rates) + 1)) + 1e-6
    scales[-_CLOCK:] = 1
    columns, weights, pulls, spread = columns / scales, np.ones(len(rates)), rates, 0.0
    for _ in range(_ROUNDS):
        root = np.linalg.cholesky(columns.T * weights @ columns + 0.3 * np.eye(len(scales)))
        slopes = scipy.optimize.nnls(root.T, np.linalg.solve(root, columns.T @ pulls), maxiter=2000)[0]
        guess = columns @ slopes
        spread = spread or np.std(np.append(rates - guess, 0)) + 1e-3
        wanted, weights = _uncensored(guess, spread, rates, most)
        pulls = weights * guess + wanted - guess
        spread = np.sqrt(np.sum((wanted - guess) ** 2) / (weights.sum() + 1)) + 1e-3
    return slopes / scales, spread


def _uncensored(guess: Array, spread: float, rates: Array, most: Array) -> tuple[Array, Array]:
    """What the pump likely wanted where its rate lay at a bound, and how much each row tells."""
    side = (rates >= most) * 1.0 - (rates <= 0)
    beyond = side * (guess - rates) / spread
    hazard = np.sqrt(2 / np.pi) / scipy.special.erfcx(-beyond.clip(max=25) / np.sqrt(2))
    return np.where(side, guess + side * spread * hazard, rates), np.where(
        side, hazard * (hazard + beyond), 1
    )
