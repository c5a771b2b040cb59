"""A day or two of the log, and all that may have happened in it without being logged."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from numba import njit
from numpy.typing import NDArray

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.twin.dynamics import (
    PLASMA,
    SENSED,
    TISSUE,
    VOLUME,
    course,
    propagate,
    transitions,
)
from otherwise.engine.worlds.glucose.twin.log import DAY_MIN, LEAD_IN_MIN, Log, gathered
from otherwise.engine.worlds.glucose.twin.meals import ABSORBED_MG_PER_G, absorb
from otherwise.engine.worlds.glucose.twin.traits import BODY, TRAITS, at_rest, guts

SEGMENT_MIN = 2 * DAY_MIN
_OVERHANG_MIN = 60  # fitted past the segment's end, so that its last meal is seen
_READING_MIN = 15  # readings closer than this say little more, and are averaged
_SNACK_G, _SNACK_LASTS_MIN = 40.0, 720
_NUDGE = 1e-3

Indices = NDArray[np.intp]
Response = Callable[[Array], Array]


class Kind(Enum):
    """Why a reading may differ from what the traits and the log predict. An event is 0 where it does not."""

    START = auto()  # the logarithm of glucose at the first tick, over glucose at rest
    DRIFT = auto()  # the logarithm of insulin's strength, over hours
    SIZE = auto()  # of a logged meal: the share by which it was larger
    DELAY = auto()  # the minutes by which it was later
    SPEED = auto()  # the logarithm of how much sooner it left the stomach
    FLUX = auto()  # unexplained glucose in an hour, mg/kg/min: exercise, stress, the dawn
    SLOW = auto()  # the same, over many hours
    UNKNOWN = auto()  # the same, where the insulin is not known
    COVERED = auto()  # grams eaten with a bolus that has no logged meal
    UNLOGGED = auto()  # grams eaten in any half hour
    WANDER = auto()  # the sensor's slow error, mg/dL
    JITTER = auto()  # and its quick one


@dataclass(frozen=True, eq=False)
class FittedCourse:
    """A segment as fitted, one item a tick."""

    sensed_mgdl: Array
    plasma_mgdl: Array
    appearance: Array
    drift: Array
    unexplained_g: Array  # eaten and not logged, and any other glucose with no cause in the log


class Segment:
    """Ticks `start` up to `stop`, simulated from a lead-in on, so that segments need not know each other."""

    def __init__(self, log: Log, start: int, stop: int) -> None:
        self.log = log
        self.span = slice(start - log.ticks(LEAD_IN_MIN), stop + log.ticks(_OVERHANG_MIN))
        self.doses = log.insulin_u_per_min[self.span]
        self.ticks = len(self.doses)
        minutes = np.arange(self.ticks, dtype=np.float64) * log.tick_min

        guessed = log.guessed[self.span]
        readings = np.where(guessed, log.usual_mgdl, log.readings_mgdl[self.span])
        self._read = np.flatnonzero(np.isfinite(readings) & (minutes >= LEAD_IN_MIN / 2))
        _, self._bins, self._counts = np.unique(
            minutes[self._read] // _READING_MIN, return_index=True, return_counts=True
        )
        columns = np.column_stack([readings, minutes, guessed * log.guess_spread_mgdl])
        self.readings, self.reading_min, self.vagueness_mgdl = self._as_read(columns).T

        carbs = log.carbs_g[self.span]
        self._meal_ticks = np.flatnonzero(carbs)
        self._meal_g = carbs[self._meal_ticks]
        boluses = gathered(log.unfed_bolus_u[self.span], log.ticks(30))
        covered = np.flatnonzero(boluses > log.daily_insulin_u / 100)
        self.covered_g = boluses[covered] * 500 / log.daily_insulin_u  # the 500 rule of carb ratios
        self._snack_ticks = np.concatenate([covered, np.arange(0, self.ticks, log.ticks(30))])

        hours = _tents(minutes, 60)
        unknown = hours[:, ~log.insulin_known[self.span] @ hours > log.ticks(30)]
        # A knot about every 6 h. With the plain body and the start, they fill the kernel's lanes by fours.
        knots = np.arange(4 * np.ceil(minutes[-1] / 1800) + 2)
        quarters = _tents(minutes, minutes[-1] / knots[-1])[:, : len(knots)]
        self._drifts = quarters @ np.linalg.cholesky(0.6 ** np.abs(knots[:, None] - knots))
        self._fluxes = np.hstack([hours, self._drifts, unknown])

        counts = {
            Kind.START: 1,
            Kind.DRIFT: len(knots),
            **dict.fromkeys((Kind.SIZE, Kind.DELAY, Kind.SPEED), len(self._meal_g)),
            Kind.FLUX: hours.shape[1],
            Kind.SLOW: len(knots),
            Kind.UNKNOWN: unknown.shape[1],
            Kind.COVERED: len(covered),
            Kind.UNLOGGED: len(self._snack_ticks) - len(covered),
        }
        ends = np.cumsum(list(counts.values()))
        self.kinds = {kind: slice(end - counts[kind], end) for kind, end in zip(counts, ends, strict=True)}
        self.events = int(ends[-1])
        self._flux = slice(self.kinds[Kind.FLUX].start, self.kinds[Kind.UNKNOWN].stop)
        self._snack = slice(self.kinds[Kind.COVERED].start, self.events)

    def course(self, traits: Array, events: Array) -> FittedCourse:
        gut = guts(traits)
        appearance = self._appearance(gut, events)
        flux_mg_per_kg = self._fluxes @ events[self._flux] * self.log.tick_min
        sensed, path, parameters = self._run(traits[None], events[None], appearance)
        return FittedCourse(
            sensed_mgdl=sensed[:, 0],
            plasma_mgdl=path[:, PLASMA] / parameters[VOLUME],
            appearance=appearance,
            drift=self._drifts @ events[self.kinds[Kind.DRIFT]],
            unexplained_g=self._snacks(events) + flux_mg_per_kg * gut[-1] / ABSORBED_MG_PER_G,
        )

    def linearise(self, traits: Array, events: Array) -> tuple[Array, Array, Response]:
        """The misfit, the slopes of the fitted readings by event, and their response to any glucose.

        Whatever acts through the body is nudged in the kernel; glucose that enters it acts linearly.
        """
        gut, bodily = guts(traits), self.kinds[Kind.DRIFT].stop
        nudged = events[:bodily] + _NUDGE * np.eye(1 + bodily, bodily, -1)
        sensed, path, parameters = self._run(traits[None], nudged, self._appearance(gut, events))
        sensed, moves = self._as_read(sensed), transitions(path, parameters, self.log.tick_min)

        def response(fluxes: Array) -> Array:
            return self._as_read(propagate(moves, np.ascontiguousarray(fluxes)))

        fluxes = np.hstack([self._meal_slopes(gut, events), self._fluxes, self._snack_slopes(gut)])
        slopes = np.hstack([(sensed[:, 1:] - sensed[:, :1]) / _NUDGE, response(fluxes)])
        return self.readings - sensed[:, 0], slopes, response

    def trait_slopes(self, traits: Array, events: Array, response: Response) -> Array:
        lanes = traits + _NUDGE * np.eye(1 + len(TRAITS), len(TRAITS), -1)
        appearance, weight = self._appearance(guts(traits), events), TRAITS.index("BW")
        sensed = self._as_read(self._run(lanes[: 1 + len(BODY)], events[None], appearance)[0])
        digested = np.array([self._appearance(gut, events) for gut in guts(lanes[1 + weight :])])
        slopes = np.zeros((len(self.readings), len(TRAITS)))
        slopes[:, : len(BODY)] = sensed[:, 1:] - sensed[:, :1]
        slopes[:, weight:] += response((digested - appearance).T)
        return slopes / _NUDGE

    def _run(self, traits: Array, events: Array, appearance: Array) -> tuple[Array, Array, Array]:
        """A body for each row of traits, or of events."""
        bodies = max(len(traits), len(events))
        parameters, states = at_rest(np.resize(traits, (bodies, len(TRAITS))), self.log.basal_u_per_min)
        states[:, [PLASMA, TISSUE, SENSED]] *= np.exp(events[:, self.kinds[Kind.START]])
        strengths = np.exp(self._drifts @ events[:, self.kinds[Kind.DRIFT]].T) * np.ones(bodies)
        sensed, path = course(
            states, parameters, appearance, self.doses[:, None] * strengths, self.log.tick_min
        )
        return sensed, path, parameters[0]

    def _as_read(self, columns: Array) -> Array:
        return _averaged(columns, self._read, self._bins, self._counts)

    def _meals(self, events: Array) -> Array:
        size, delay, speed = (events[self.kinds[kind]] for kind in (Kind.SIZE, Kind.DELAY, Kind.SPEED))
        minutes = self._meal_ticks * self.log.tick_min + delay
        return np.column_stack([minutes, self._meal_g * (1 + size), np.exp(speed)])

    def _absorb(self, meals: Array, gut: Array) -> Array:
        return absorb(meals, gut, self.ticks, self.log.tick_min)

    def _snacks(self, events: Array) -> Array:
        return np.bincount(self._snack_ticks, events[self._snack], self.ticks).astype(float)

    def _snack_shape(self, gut: Array) -> Array:
        snack = np.array([[0.0, _SNACK_G, 1.0]])
        return absorb(snack, gut, self.log.ticks(_SNACK_LASTS_MIN), self.log.tick_min) / _SNACK_G

    def _appearance(self, gut: Array, events: Array) -> Array:
        unlogged = np.convolve(self._snacks(events), self._snack_shape(gut))[: self.ticks]
        return self._absorb(self._meals(events), gut) + unlogged + self._fluxes @ events[self._flux]

    def _meal_slopes(self, gut: Array, events: Array) -> Array:
        meals = self._meals(events)
        base, count = self._absorb(meals, gut), len(meals)
        slopes = np.empty((3, count, self.ticks))
        changes = ((1, 0.02, self._meal_g), (0, 3.0, np.ones(count)), (2, 0.02, meals[:, 2]))
        for kind, (column, nudge, units) in enumerate(changes):  # size, delay and speed
            for meal in range(count):
                nudged = meals.copy()
                nudged[meal, column] += nudge * units[meal]
                slopes[kind, meal] = (self._absorb(nudged, gut) - base) / nudge
        return slopes.reshape(-1, self.ticks).T

    def _snack_slopes(self, gut: Array) -> Array:
        shape = np.pad(self._snack_shape(gut), self.ticks)
        return np.lib.stride_tricks.sliding_window_view(shape, self.ticks)[self.ticks - self._snack_ticks].T


@njit(cache=True, nogil=True)
def _averaged(columns: Array, rows: Indices, firsts: Indices, counts: Indices) -> Array:
    means = np.zeros((len(firsts), columns.shape[1]))
    for group in range(len(firsts)):
        share = 1 / counts[group]
        for row in rows[firsts[group] : firsts[group] + counts[group]]:
            for column in range(columns.shape[1]):
                means[group, column] += share * columns[row, column]
    return means


def _tents(minutes: Array, every_min: float) -> Array:
    """Columns that interpolate between evenly spaced knots."""
    knots = np.arange(0, minutes[-1] + every_min, every_min)
    return np.maximum(1 - np.abs(minutes[:, None] - knots) / every_min, 0.0)
