"""What the estimator sees of a log: the hours around each meal, bolus and low, and some regressions.

Insulin is counted in hundreds of mg/dL by the 1800 rule, and food in the person's usual meals.
"""

from dataclasses import dataclass

import numpy as np

from otherwise.engine.arrays import Array, Mask
from otherwise.engine.worlds.glucose.episode import SENSOR_CEILING_MGDL, SENSOR_FLOOR_MGDL
from otherwise.engine.worlds.glucose.twin.log import DAY_MIN, Log, gathered

# Minutes from a moment: at which glucose is read, and between which doses and meals are summed.
_READ = np.array([0, -90, -60, -30, -15, 15, 30, 45, 60, 80, 100, 120, 150, 180, 210, 240, 300, 360])
_SUMMED = np.array([-240, -120, -45, -12, 8, 22, 42, 72, 120, 180, 270, 360])
_BASAL = np.array([-180, -60, 0, 60, 120, 200, 300])
_ROW_MIN, _LOW_MGDL = 15, 74


@dataclass(frozen=True, eq=False)
class Evidence:
    moments: Array  # a row for each meal, bolus and low
    overall: Array


class _Stretch:
    """Some ticks of a log, to be read at any minute."""

    def __init__(self, log: Log, ticks: slice) -> None:
        self.tick_min, self.hours, known = log.tick_min, log.hours[ticks], log.insulin_known[ticks]
        self.minutes = np.arange(len(known)) * log.tick_min
        scale, self.carbs_g = log.rule_mgdl_per_u / 100, log.carbs_g[ticks]
        self.meal_g = max(float(self.carbs_g @ self.carbs_g / max(self.carbs_g.sum(), 1)), 10.0)
        self.carbs, self.boluses = self.carbs_g / self.meal_g, log.bolus_u[ticks] * scale
        self.unfed = log.unfed_bolus_u[ticks] * scale
        basal = log.insulin_u_per_min[ticks] * log.tick_min * scale
        self.basal = (
            basal
            - np.repeat(self.boluses[log.step_ticks // 2 :: log.step_ticks], log.step_ticks) / log.step_ticks
        )
        self.usual_basal = self.basal.mean()
        self.basal -= self.usual_basal
        self.read = np.flatnonzero(log.sensing[ticks] & known)
        readings = log.readings_mgdl[ticks][self.read]
        seen = np.isfinite(readings)
        near = np.interp(self.read, self.read[seen], readings[seen])
        self.readings = np.where(seen, readings, np.where(near < 150, SENSOR_FLOOR_MGDL, SENSOR_CEILING_MGDL))

    def glucose(self, minutes: Array) -> Array:
        return np.interp(minutes, self.minutes[self.read], self.readings)

    def sensing(self, minutes: Array) -> Mask:
        read = np.concatenate([[-np.inf], self.minutes[self.read], [np.inf]])
        after = np.searchsorted(read, minutes)
        return np.minimum(read[after] - minutes, minutes - read[after - 1]) <= 15

    def summed(self, amounts: Array, edges: Array) -> Array:
        return np.diff(np.interp(edges, self.minutes + self.tick_min / 2, amounts.cumsum()))


def evidence(log: Log, ticks: slice) -> Evidence:
    """Of whole rows of the episode that hold some readings with known insulin."""
    stretch = _Stretch(log, ticks)
    moments, glucose, days = (
        _moments(stretch),
        stretch.readings,
        len(stretch.minutes) * log.tick_min / DAY_MIN,
    )
    rows = np.arange(0, stretch.minutes[-1], _ROW_MIN)
    overall = [
        np.log([len(moments) / 50, days / 10, log.daily_insulin_u / 40, stretch.meal_g / 55]),
        np.percentile(np.log(glucose / 130), [0.5, 3, 15, 50, 85, 98]) * 3,
        np.log1p([np.count_nonzero(a) / days for a in (stretch.carbs, stretch.boluses, stretch.unfed)]),
        np.array([a.sum() / days for a in (stretch.carbs, stretch.boluses / 4, stretch.unfed / 4)]) / 2,
        [
            stretch.basal.std() * 300 / log.tick_min,
            log.long_acting_u_per_min.any(),
            stretch.sensing(rows).mean(),
        ],
        [np.diff(stretch.read).min() * log.tick_min > 7],
        [np.log1p(np.abs(np.diff(stretch.glucose(rows[::apart]), 2)).mean()) - 2 for apart in (1, 2, 4)],
        _regressions(stretch, rows),
    ]
    return Evidence(moments.astype(np.float32), np.concatenate(overall).astype(np.float32))


def _moments(stretch: _Stretch) -> Array:
    eating = gathered((stretch.carbs_g > 0) + (stretch.boluses > 0.27) * 1.0, 75 // stretch.tick_min) > 0
    falls = stretch.read[1:][(stretch.readings[1:] < _LOW_MGDL) & (stretch.readings[:-1] >= _LOW_MGDL)]
    low = gathered(np.bincount(falls, minlength=len(eating)).astype(float), 90 // stretch.tick_min) > 0
    ticks = np.concatenate([np.flatnonzero(eating), np.flatnonzero(low), stretch.read[:1]])
    at = stretch.minutes[ticks, None]
    glucose, turn = stretch.glucose(at + _READ), stretch.hours[ticks] * np.pi / 12
    sensing = stretch.sensing(at + _READ)
    columns = [
        np.log(glucose[:, 0] / 130) * 3,
        (glucose[:, 1:] - glucose[:, :1]) / 45,
        np.log(glucose[:, 5:].min(axis=1) / 90) * 3,
        np.log(glucose[:, 5:].max(axis=1) / 180) * 3,
        1 - sensing.mean(axis=1),
        stretch.summed(stretch.boluses, at + _SUMMED) / 1.5,
        stretch.summed(stretch.carbs, at + _SUMMED) * 1.5,
        stretch.summed(stretch.basal, at + _BASAL) * 2,
        np.arange(len(ticks)) >= eating.sum(),
        np.sin(turn),
        np.cos(turn),
    ]
    kept = sensing.mean(axis=1) > 0.7
    kept[-1] = True
    return np.column_stack(columns)[kept].clip(-6, 6)


def _regressions(stretch: _Stretch, rows: Array) -> Array:
    """Of glucose's next change on its last ones and on what is acting. Biased, in ways that can be learnt."""
    edges = np.append(rows, rows[-1] + _ROW_MIN)

    def acting(amounts: Array, *peaks_min: float) -> list[Array]:
        given, kept = stretch.summed(amounts, edges), np.exp(-_ROW_MIN / np.array(peaks_min))
        lags = np.arange(DAY_MIN // _ROW_MIN)
        return [np.convolve(given, (1 - k) ** 2 * (lags + 1) * k**lags)[: len(given)] for k in kept]

    glucose, turn = stretch.glucose(rows) / 100, np.interp(rows, stretch.minutes, stretch.hours) * np.pi / 12
    inputs = np.column_stack(
        [
            *acting(stretch.boluses + stretch.basal, 35, 70, 140),
            *acting(stretch.unfed, 25, 70),
            *acting(stretch.basal, 25, 70),
            *acting(stretch.carbs, 15, 40, 100),
        ]
    )
    sensing, found = stretch.sensing(rows), []
    summed = np.vstack([0 * inputs[:1], inputs.cumsum(axis=0)])
    for ahead in (1, 4, 10):
        now = np.flatnonzero(sensing[3:-ahead] & sensing[3 + ahead :]) + 3
        past = [glucose[now] - 1.3, glucose[now] - glucose[now - 1], glucose[now - 1] - glucose[now - 3]]
        x = np.column_stack(
            [summed[now + ahead] - summed[now], *past, 1 + 0 * now, np.sin(turn[now]), np.cos(turn[now])]
        )
        y, weights = glucose[now + ahead] - glucose[now], np.ones(len(now))
        for _ in range(2):  # the second pass discounts rises, which unlogged meals bring
            inverse = np.linalg.inv(x.T * weights @ x + 0.02 * ahead * np.eye(x.shape[1]))
            slopes = inverse @ (x.T * weights @ y)
            misses = y - x @ slopes
            spread = np.sqrt((misses**2 @ weights + 1e-3) / (weights.sum() + 1))
            weights = 1 / (1 + (misses / spread / np.where(misses > 0, 1, 2.5)) ** 2) ** 2
            insulin, carbs = slopes[:3].sum(), slopes[7:10].sum()
            doubt = spread * np.sqrt([inverse[:3, :3].sum(), inverse[7:10, 7:10].sum()])
            found += [
                np.arcsinh(2 * slopes[:13]),
                np.arcsinh([-6 * insulin, 3 * carbs]),
                np.log([spread * 8, *doubt * 20]),
            ]
    return np.concatenate(found)
