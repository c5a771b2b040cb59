"""A day or two of the log, and all that may have happened in it without being logged."""

from dataclasses import dataclass

import numpy as np

from otherwise.engine.episode import Array
from otherwise.engine.worlds.glucose.twin.dynamics import PLASMA, SENSED, TISSUE, VOLUME, course, response
from otherwise.engine.worlds.glucose.twin.log import DAY_MIN, LEAD_IN_MIN, Log, gathered
from otherwise.engine.worlds.glucose.twin.meals import absorb
from otherwise.engine.worlds.glucose.twin.traits import BODY, TRAITS, at_rest, guts

SEGMENT_MIN = 2 * DAY_MIN
_OVERHANG_MIN = 60  # fitted past the segment's end, so that its last meal is seen
_READING_MIN = 15  # readings closer than this say little more, and are averaged
_SNACK_G, _SNACK_LASTS_MIN = 40.0, 720
_NUDGE = 1e-3

# The kinds of events. Each event is a number that is 0 where the log is right and complete.
START = "start"  # the logarithm of glucose at the first tick, over glucose at rest
SIZE, DELAY, SPEED = "size", "delay", "speed"  # of each logged meal: a logarithm, minutes, a logarithm
DRIFT = "drift"  # of the logarithm of insulin's strength
FLUX = "flux"  # unexplained glucose in each hour, mg/kg/min: exercise, stress, the dawn
UNKNOWN = "unknown"  # the same, where the insulin is not known
COVERED = "covered"  # grams eaten with a bolus that has no logged meal
UNLOGGED = "unlogged"  # grams eaten in each half hour


@dataclass(frozen=True, eq=False)
class Course:
    """A segment as fitted, one item a tick."""

    sensed_mgdl: Array
    plasma_mgdl: Array
    appearance: Array
    drift: Array
    eaten_g: Array  # the logged meals at their fitted size
    unlogged_g: Array


@dataclass(frozen=True, eq=False)
class Slopes:
    """A segment's misfit, and how its fitted readings move with each trait and each event."""

    misfit: Array
    traits: Array
    events: Array


class Segment:
    """Ticks `start` up to `stop`, simulated from a lead-in on, so that segments need not know each other."""

    def __init__(self, log: Log, start: int, stop: int) -> None:
        self.log = log
        self.span = slice(start - log.ticks(LEAD_IN_MIN), stop + log.ticks(_OVERHANG_MIN))
        self.doses = log.insulin_u_per_min[self.span]
        self.ticks = len(self.doses)
        minutes = np.arange(self.ticks) * float(log.tick_min)

        readings = log.readings_mgdl[self.span]
        self._read = np.flatnonzero(np.isfinite(readings) & (minutes >= LEAD_IN_MIN / 2))
        _, self._bins, self._counts = np.unique(
            minutes[self._read] // _READING_MIN, return_index=True, return_counts=True
        )
        self.readings, self.reading_min = self._as_read(np.column_stack([readings, minutes])).T
        self.usable_readings = int(log.insulin_known[self.span][self._read[self._bins]].sum())

        carbs = log.carbs_g[self.span]
        self._meal_ticks = np.flatnonzero(carbs)
        self._meal_g = carbs[self._meal_ticks]
        boluses = gathered(log.bolus_u[self.span], log.ticks(30))
        fed = np.convolve(carbs, np.ones(2 * log.ticks(30) + 1), "same") > 0
        covered = np.flatnonzero((boluses > log.daily_insulin_u / 100) & ~fed)
        self.covered_g = boluses[covered] * 500 / log.daily_insulin_u  # the 500 rule of carb ratios
        self._snack_ticks = np.concatenate([covered, np.arange(0, self.ticks, log.ticks(30))])

        hours = _tents(minutes, 60)
        unknown = hours[:, ~log.insulin_known[self.span] @ hours > log.ticks(30)]
        self._fluxes = np.hstack([hours, unknown])
        quarters = _tents(minutes, 360)
        knots = np.arange(quarters.shape[1])
        self._drifts = quarters @ np.linalg.cholesky(0.6 ** np.abs(knots[:, None] - knots))

        counts = {START: 1, DRIFT: len(knots)} | dict.fromkeys((SIZE, DELAY, SPEED), len(self._meal_g))
        counts |= {FLUX: hours.shape[1], UNKNOWN: unknown.shape[1], COVERED: len(covered)}
        counts[UNLOGGED] = len(self._snack_ticks) - len(covered)
        ends = np.cumsum(list(counts.values()))
        self.kinds = {kind: slice(end - counts[kind], end) for kind, end in zip(counts, ends, strict=True)}
        self.events = int(ends[-1])
        self._flux = slice(self.kinds[FLUX].start, self.kinds[UNKNOWN].stop)
        self._snack = slice(self.kinds[COVERED].start, self.events)

    def misfit(self, traits: Array, events: Array) -> Array:
        return self.readings - self._as_read(self.course(traits, events).sensed_mgdl[:, None])[:, 0]

    def course(self, traits: Array, events: Array) -> Course:
        appearance = self._appearance(guts(traits), events)
        sensed, path, parameters = self._run(traits[None], events[None], appearance)
        return Course(
            sensed_mgdl=sensed[:, 0],
            plasma_mgdl=path[:, PLASMA] / parameters[VOLUME],
            appearance=appearance,
            drift=self._drifts @ events[self.kinds[DRIFT]],
            eaten_g=np.bincount(self._meal_ticks, self._meals(events)[:, 1], self.ticks),
            unlogged_g=self._snacks(events),
        )

    def slopes(self, traits: Array, events: Array, hold_traits: bool) -> Slopes:
        """Whatever acts through the body is nudged in the kernel; glucose entering it acts linearly."""
        gut = guts(traits)
        appearance = self._appearance(gut, events)
        moved = 0 if hold_traits else len(BODY)
        bodily = self.kinds[DRIFT].stop
        nudges = _NUDGE * np.eye(1 + moved + bodily)
        lane_traits, lane_events = (
            np.tile(traits, (len(nudges), 1)),
            np.tile(events[:bodily], (len(nudges), 1)),
        )
        lane_traits[:, :moved] += nudges[:, 1 : 1 + moved]
        lane_events += nudges[:, 1 + moved :]
        sensed, path, parameters = self._run(lane_traits, lane_events, appearance)
        sensed = self._as_read(sensed)
        direct = (sensed[:, 1:] - sensed[:, :1]) / _NUDGE

        digestive = range(0) if hold_traits else range(TRAITS.index("BW"), len(TRAITS))
        others = guts(traits + _NUDGE * np.eye(len(TRAITS)))
        fluxes = [(self._appearance(others[trait], events) - appearance) / _NUDGE for trait in digestive]
        columns = np.column_stack(
            [*fluxes, *self._meal_slopes(gut, events), self._fluxes, self._snack_slopes(gut)]
        )
        linear = self._as_read(response(path, parameters, columns, self.log.tick_min))

        by_trait = np.zeros((len(self.readings), len(TRAITS)))
        by_trait[:, :moved] = direct[:, :moved]
        by_trait[:, digestive] += linear[:, : len(digestive)]
        by_event = np.hstack([direct[:, moved:], linear[:, len(digestive) :]])
        return Slopes(self.readings - sensed[:, 0], by_trait, by_event)

    def _run(self, traits: Array, events: Array, appearance: Array) -> tuple[Array, Array, Array]:
        parameters, states = at_rest(traits, self.log.basal_u_per_min)
        states[:, [PLASMA, TISSUE, SENSED]] *= np.exp(events[:, self.kinds[START]])
        doses = self.doses[:, None] * np.exp(self._drifts @ events[:, self.kinds[DRIFT]].T)
        return *course(states, parameters, appearance, doses, self.log.tick_min), parameters[0]

    def _as_read(self, columns: Array) -> Array:
        return np.add.reduceat(columns[self._read], self._bins) / self._counts[:, None]

    def _meals(self, events: Array) -> Array:
        size, delay, speed = (events[self.kinds[kind]] for kind in (SIZE, DELAY, SPEED))
        minutes = self._meal_ticks * self.log.tick_min + delay
        return np.column_stack([minutes, self._meal_g * np.exp(size), np.exp(speed)])

    def _absorb(self, meals: Array, gut: Array) -> Array:
        return absorb(meals[np.argsort(meals[:, 0])], gut, self.ticks, self.log.tick_min)

    def _snacks(self, events: Array) -> Array:
        return np.bincount(self._snack_ticks, events[self._snack], self.ticks)

    def _snack_shape(self, gut: Array) -> Array:
        snack = np.array([[0.0, _SNACK_G, 1.0]])
        return absorb(snack, gut, self.log.ticks(_SNACK_LASTS_MIN), self.log.tick_min) / _SNACK_G

    def _appearance(self, gut: Array, events: Array) -> Array:
        unlogged = np.convolve(self._snacks(events), self._snack_shape(gut))[: self.ticks]
        return self._absorb(self._meals(events), gut) + unlogged + self._fluxes @ events[self._flux]

    def _meal_slopes(self, gut: Array, events: Array) -> list[Array]:
        meals = self._meals(events)
        base, slopes = self._absorb(meals, gut), []
        for column, nudge, scales in ((1, 0.02, True), (0, 3.0, False), (2, 0.02, True)):
            for meal in range(len(meals)):
                nudged = meals.copy()
                nudged[meal, column] += nudge * (meals[meal, column] if scales else 1.0)
                slopes.append((self._absorb(nudged, gut) - base) / nudge)
        return slopes

    def _snack_slopes(self, gut: Array) -> Array:
        shape = np.pad(self._snack_shape(gut), self.ticks)
        return np.lib.stride_tricks.sliding_window_view(shape, self.ticks)[self.ticks - self._snack_ticks].T


def _tents(minutes: Array, every_min: int) -> Array:
    """Columns that interpolate between evenly spaced knots."""
    knots = np.arange(0, minutes[-1] + every_min, every_min)
    return np.maximum(1 - np.abs(minutes[:, None] - knots) / every_min, 0.0)
