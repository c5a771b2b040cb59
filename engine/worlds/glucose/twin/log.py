"""A recording as the fit needs it: on ticks of at most five minutes, with nothing left blank but readings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.arrays import Array
from otherwise.engine.errors import Unanswerable
from otherwise.engine.worlds.glucose.episode import (
    SENSOR_CEILING_MGDL,
    SENSOR_FLOOR_MGDL,
    GlucoseEpisode,
    hour_of_day,
)

DAY_MIN = 1440
LEAD_IN_MIN = 360  # before the first row, so that the fit can find what was already on board
TAIL_MIN = 720  # after the last row, to cover a what-if's horizon
FEWEST_HOURS, MOST_TICKS = 6, 200_000
SAME_MEAL_MIN, FED_MIN = 20, 45


@dataclass(frozen=True, eq=False)
class Log:
    """Every array has one item a tick, from the lead-in to the end of the tail."""

    tick_min: int
    step_ticks: int
    first: int  # the tick of the episode's row 0
    last: int  # the first tick after its rows
    hours: Array  # of the day
    readings_mgdl: Array  # at the tick's start; NaN where there is none, or it is off the sensor's scale
    sensing: NDArray[np.bool_]  # whether there is a reading, on the scale or off it
    insulin_u_per_min: Array  # long-acting included, and the usual basal where unknown
    long_acting_u_per_min: Array
    insulin_known: NDArray[np.bool_]
    bolus_u: Array
    carbs_g: Array  # entries close together are one meal
    basal_u_per_min: float  # the mean, long-acting included
    daily_insulin_u: float
    complete: bool  # a simulator logs every meal

    @property
    def rule_mgdl_per_u(self) -> float:
        """The drop from one unit by the 1800 rule."""
        return 1800 / self.daily_insulin_u

    @cached_property
    def unfed_bolus_u(self) -> Array:
        """The boluses with no logged meal nearby, which may have covered one all the same."""
        return np.where(self._near(self.carbs_g > 0, FED_MIN) | self.complete, 0.0, self.bolus_u)

    @cached_property
    def guessed(self) -> NDArray[np.bool_]:
        """A tick an hour, far from any reading, at which glucose is vaguely taken to be the usual.

        Without these a twin of a messy log, whose meals it cannot see there, drifts into an invented low.
        """
        hourly = np.arange(len(self.bolus_u)) % self.ticks(60) == 0
        return hourly & ~self._near(self.sensing, 60)

    @cached_property
    def usual_mgdl(self) -> float:
        return float(np.nanmedian(self.readings_mgdl))

    @cached_property
    def guess_spread_mgdl(self) -> float:
        return 1.5 * max(float(np.nanstd(self.readings_mgdl)), 30.0)

    def _near(self, marks: NDArray[np.bool_], minutes: int) -> NDArray[np.bool_]:
        return np.convolve(marks, np.ones(2 * self.ticks(minutes) + 1), "same") > 0

    def tick(self, step: int) -> int:
        return self.first + step * self.step_ticks

    def ticks(self, minutes: float) -> int:
        return round(minutes / self.tick_min)


def read_log(episode: GlucoseEpisode) -> Log:
    glucose = episode.sensor_mgdl if episode.true_mgdl is None else episode.true_mgdl
    _require_enough(episode, glucose)
    tick_min = max(minutes for minutes in range(1, 6) if episode.step_min % minutes == 0)
    step_ticks = episode.step_min // tick_min
    first = LEAD_IN_MIN // tick_min
    last = first + episode.steps * step_ticks
    if last - first > MOST_TICKS:
        raise Unanswerable(
            f"A twin can be fitted to {MOST_TICKS * tick_min // DAY_MIN} days of this sensor, and the "
            f"recording spans {episode.steps * episode.step_min // DAY_MIN}. Export a shorter period."
        )

    def held(rates: Array, outside: float) -> Array:
        return np.pad(np.repeat(rates, step_ticks), (first, TAIL_MIN // tick_min), constant_values=outside)

    def placed(amounts: Array, between: float = 0.0, offset: int = step_ticks // 2) -> Array:
        ticks = np.full(last + TAIL_MIN // tick_min, between)
        ticks[first + offset : last : step_ticks] = amounts
        return ticks

    doses = held(episode.doses_u_per_min, np.nan)
    known = np.isfinite(doses)
    pump = episode.basal_u_per_h[np.isfinite(episode.basal_u_per_h)] / 60
    pump = pump if len(pump) else np.zeros(1)
    pens = np.zeros(episode.steps) if episode.long_acting_u is None else np.nan_to_num(episode.long_acting_u)
    release = _release(placed(pens), tick_min)
    basal = float(pump.mean() + release.mean())
    return Log(
        tick_min=tick_min,
        step_ticks=step_ticks,
        first=first,
        last=last,
        hours=held(hour_of_day(episode.times), 0.0),
        readings_mgdl=placed(_on_scale(glucose), np.nan, 0),
        sensing=np.isfinite(placed(glucose, np.nan, 0)),
        insulin_u_per_min=np.where(known, doses, np.median(pump)) + release,
        long_acting_u_per_min=release,
        insulin_known=known,
        bolus_u=placed(np.nan_to_num(episode.bolus_u)),
        carbs_g=gathered(placed(np.nan_to_num(episode.carbs_g)), SAME_MEAL_MIN // tick_min),
        basal_u_per_min=basal,
        complete=episode.true_mgdl is not None,
        daily_insulin_u=_daily_insulin_u(episode, basal * DAY_MIN),
    )


def gathered(amounts: Array, ticks: int) -> Array:
    """Each amount added to an earlier one that lies at most `ticks` before it."""
    result, lead = np.zeros_like(amounts), -ticks - 1
    for tick in np.flatnonzero(amounts > 0).tolist():
        if tick - lead > ticks:
            lead = tick
        result[lead] += amounts[tick]
    return result


def _require_enough(episode: GlucoseEpisode, glucose: Array) -> None:
    def hours(rows: NDArray[np.bool_]) -> float:
        span_min = max(episode.step_min, 15)  # readings this far apart still cover the time between them
        return len(np.unique(np.flatnonzero(rows) * episode.step_min // span_min)) * span_min / 60

    read = np.isfinite(_on_scale(glucose))
    if hours(read) < FEWEST_HOURS:
        raise Unanswerable(
            f"A twin needs at least {FEWEST_HOURS} h of glucose readings. Add a longer export."
        )
    if not (np.nansum(episode.bolus_u) > 0 or np.nansum(episode.basal_u_per_h) > 0):
        raise Unanswerable(
            "The recording holds no rapid insulin that can be used, so there is no dose to change. "
            "Add the pump's or the pen's file or, if it is here, see in the receipt why it was left out."
        )
    if (known := hours(read & np.isfinite(episode.doses_u_per_min))) < FEWEST_HOURS:
        raise Unanswerable(
            f"Glucose, basal and boluses are known together for {known:.1f} h, and a twin needs at least "
            f"{FEWEST_HOURS} h. Add the pump's file for the same days."
        )


def _on_scale(readings: Array) -> Array:
    """A sensor repeats its limit for anything beyond it."""
    ceiling = np.nanmax(readings, initial=SENSOR_CEILING_MGDL)
    return np.where((readings > SENSOR_FLOOR_MGDL) & (readings < ceiling), readings, np.nan)


def _release(injected_u: Array, tick_min: int) -> Array:
    """Long-acting insulin (U/min): even over a day. Days with no logged dose get the usual one."""
    if not injected_u.any():
        return injected_u
    day, ramp = DAY_MIN // tick_min, 240 // tick_min

    def trailing(values: Array, ticks: int) -> Array:
        total = np.concatenate([np.zeros(ticks), np.cumsum(values)])
        return total[ticks:] - total[:-ticks]

    rate = trailing(injected_u, day) / DAY_MIN
    covered = rate > 1e-9
    usual = np.median(rate[covered])
    return usual + trailing(np.where(covered, rate - usual, 0.0), ramp) / ramp


def _daily_insulin_u(episode: GlucoseEpisode, basal_u: float) -> float:
    """Days on which no bolus was logged do not count; a missing basal is taken to match the boluses."""
    boluses = episode.bolus_u[np.isfinite(episode.bolus_u)]
    day = np.arange(len(boluses)) * episode.step_min // DAY_MIN
    logged = np.bincount(day, boluses)[day] > 0
    bolus_u = boluses.sum() / max(logged.sum() * episode.step_min / DAY_MIN, 1.0)
    return float(bolus_u + (basal_u or bolus_u))
