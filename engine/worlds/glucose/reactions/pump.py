"""A closed loop's basal: a censored regression on glucose and insulin on board, and a suspension before lows.

More glucose never gives less insulin, and more insulin on board never gives more.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.optimize import nnls

from otherwise.engine.arrays import Array, Indices, Mask
from otherwise.engine.worlds.glucose.reactions.signals import MEMORY_MIN, STAGES, Signals, staged

AHEAD_MIN = 30
KNOTS_MGDL = np.array([0.0, 80, 100, 120, 140, 165, 200, 250, 600])  # of glucose as projected
# The columns that a change moves: spans between the knots, glucose, its trends and memory, and two chains.
GLUCOSE, TRENDS, MEMORY, BOLUSES = 8, 9, 12, 13
BASAL = BOLUSES + STAGES
MOVING = BASAL + STAGES
LEAST_GAIN = 0.1  # of the variance that the time of day leaves, for a pump to count as reacting
_ALIKE = 100.0  # how firmly a unit on board counts the same, whether it came as a bolus or as basal
_MOST_ROWS, _ROUNDS = 8000, 8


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


def learn_pump(signals: Signals) -> Pump | None:
    """None where glucose does not help to predict the basal on held-out days."""
    episode, hour = signals.episode, signals.hours.astype(int)
    rates = np.nan_to_num(episode.basal_u_per_h) + signals.micro_u * 60 / signals.step_min
    automatic = signals.usable & (True if episode.automated is None else episode.automated != 0)
    rows = np.flatnonzero(automatic)
    rows = rows[:: len(rows) // _MOST_ROWS + 1]
    if len(rows) * signals.step_min < 6 * 60 or np.ptp(rates[rows]) == 0:
        return None
    columns, most = _columns(signals, rates), _ceilings(rates, hour, rows)
    ahead_min, suspend_mgdl = _suspension(signals, rates, rows)
    running = signals.projected(ahead_min) >= suspend_mgdl

    def fitted(on: Indices) -> Array:
        on = on[running[on]]
        return _censored(columns[on], rates[on], most[on])

    folds = signals.days % 2 if signals.days[-1] > 2 else hour // 3 % 2
    guesses = np.zeros((2, len(rates)))
    for fold in (0, 1):
        seen, unseen = rows[folds[rows] != fold], folds == fold
        guesses[0, unseen] = (running * np.clip(columns @ fitted(seen), 0, most))[unseen]
        counts = np.bincount(hour[seen], minlength=24)
        by_clock = np.bincount(hour[seen], rates[seen], 24) / np.maximum(counts, 1)
        guesses[1, unseen] = np.where(counts, by_clock, rates[rows].mean())[hour[unseen]]
    misses = (guesses - rates)[:, automatic]
    if np.var(misses[0]) >= (1 - LEAST_GAIN) * np.var(misses[1]):
        return None

    def hourly_variance(values: Array) -> float:
        _, hours, counts = np.unique(
            (24 * signals.days + hour)[automatic], return_inverse=True, return_counts=True
        )
        return float(np.var(np.bincount(hours, values) / counts)) + 1e-12

    slopes = fitted(rows)
    guess, margin = columns @ slopes, misses[0].std() / 2
    wanted = np.where(rates >= most, np.maximum(guess, rates + margin), rates)
    wanted = np.where(rates > 0, wanted, np.where(running, np.minimum(guess, -margin), guess))
    explained, by_hour = [1 - hourly_variance(miss) / hourly_variance(rates[automatic]) for miss in misses]
    missed = float(np.var(misses[0]) / np.var(rates[automatic]))
    most = np.maximum(most, rates) * automatic
    return Pump(slopes[:MOVING], suspend_mgdl, ahead_min, wanted, most, explained, by_hour, missed)


def _columns(signals: Signals, rates: Array) -> Array:
    """Signed so that no slope is negative. The time of day comes last, with either sign."""
    step_min, glucose = signals.step_min, signals.glucose
    spans = signals.projected(AHEAD_MIN)[:, None].clip(KNOTS_MGDL[:-1], KNOTS_MGDL[1:])
    moving = [
        spans - np.clip(120, KNOTS_MGDL[:-1], KNOTS_MGDL[1:]),
        glucose - 120,
        signals.trends,
        staged((glucose - 120) * step_min / MEMORY_MIN, step_min, MEMORY_MIN, 1),
        -staged(signals.bolus_u - signals.micro_u, step_min),
        -staged((rates - rates.mean()) * step_min / 60, step_min),
    ]
    clock = np.column_stack([np.eye(24)[signals.hours.astype(int)] / 4, np.ones(len(rates))])
    # A pump that expects a meal's rise lets the meal's bolus off, but would not let off a larger one.
    meals = [staged(signals.carbs_g, step_min, stages=4), staged(signals.meal_u, step_min, stages=4)]
    return np.column_stack([*moving, *meals, clock, -clock])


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


def _censored(columns: Array, rates: Array, most: Array) -> Array:
    """Least squares in which a guess beyond a bound is right wherever the rate lay at that bound."""
    scales = np.sqrt(np.sum(columns**2, axis=0) / (len(rates) + 1)) + 1e-6
    scales[-50:] = 1
    apart = (np.eye(STAGES, len(scales), BOLUSES) - np.eye(STAGES, len(scales), BASAL)) / scales
    stiffness = 0.3 * np.eye(len(scales)) + _ALIKE * scales[BASAL] ** 2 * apart.T @ apart
    columns, slopes, counted = columns / scales, np.zeros(len(scales)), np.ones(len(rates), bool)
    for _ in range(_ROUNDS):
        own = columns[counted]
        root = np.linalg.cholesky(own.T @ own + stiffness)
        slopes = nnls(root.T, np.linalg.solve(root, own.T @ rates[counted]), maxiter=2000)[0]
        guess = columns @ slopes
        beyond: Mask = ((rates <= 0) & (guess < 0)) | ((rates >= most) & (guess > rates))
        counted = ~beyond
    return slopes / scales
