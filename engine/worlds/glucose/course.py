"""The course of glucose from a window's start to the horizon, as recorded and under other doses."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numba import njit
from numpy.typing import NDArray

from otherwise.engine.arrays import Array
from otherwise.engine.question import Window
from otherwise.engine.worlds.glucose.imputed import Imputed
from otherwise.engine.worlds.glucose.kernel import advance
from otherwise.engine.worlds.glucose.patient import Bodies, Patient
from otherwise.engine.worlds.glucose.sensor import limits_mgdl, unaveraged
from otherwise.engine.worlds.glucose.settings import Settings

Members = NDArray[np.intp]

ROUNDING_MGDL = 1e-9  # vector lanes round differently, and unchanged doses must change exactly nothing


@dataclass(frozen=True, eq=False)
class Trace:
    """Row 0 is the window's start, and row t follows step t - 1."""

    bodies: Array  # n x bodies x rows of glucose
    sensor: Array  # n x rows

    @property
    def glucose(self) -> Array:
        return self.bodies[:, 0]


class Course:
    """Glucose under any doses is the recording plus the difference that they make in the model."""

    def __init__(
        self,
        imputed: Imputed,
        patient: Patient,
        window: Window,
        settings: Settings,
        carbs_g: Array | None = None,
    ) -> None:
        """`carbs_g` is what was really eaten from the window's start on, if not what the patient logged."""
        self.imputed, self.patient, self.settings = imputed, patient, settings
        self.start, self.stop = window[0], window[1] + imputed.tail_steps
        self.doses = imputed.doses[self.start : self.stop]
        self.bodies = patient.bodies(self.start, self.stop, carbs_g)
        self.everyone = np.arange(len(self.bodies.states))
        self._model = self._under(self.doses)

        rows = slice(self.start, self.stop + 1)
        self.sensor = self.glucose = _filled(imputed.glucose[rows], self._model.glucose[0, 0])
        # A logged reading is one sample, unclipped; simglucose's is a mean of two clipped ones.
        self._samples, self._limits, self._held = self.sensor, (-np.inf, np.inf), 0.0
        if imputed.simulated:
            self.sensor = _filled(imputed.sensor[rows], self.glucose)
            self._limits, self._held = limits_mgdl(imputed.step_min), 1 - 1 / imputed.step_min
            self._samples = self._unclipped()
        if settings.sensitivity != 1 or settings.absorption != 1:
            self._change_body(carbs_g)

    def _under(self, doses: Array) -> "Copies":
        copies = Copies(self, 1, self.everyone)
        copies.dose(doses[None])
        return copies

    def _unclipped(self) -> Array:
        """Glucose plus noise at each sample. Where the sensor sat at a limit, the noise is interpolated."""
        samples, (low, high) = unaveraged(self.sensor, self.imputed.step_min), self._limits
        at_low, at_high = samples < low + 1e-3, samples > high - 1e-3
        guess = _filled(np.where(at_low | at_high, np.nan, samples), self._model.ends[0])
        return np.where(at_low, np.minimum(guess, low), np.where(at_high, np.maximum(guess, high), samples))

    def _change_body(self, carbs_g: Array | None) -> None:
        """What the recorded doses would have done in the other body becomes the original."""
        self.bodies = self.bodies_eating(carbs_g)
        model = self._under(self.doses)
        trace = self.trace(model)
        self._samples = self._samples + model.ends[0] - self._model.ends[0]
        self.glucose, self.sensor, self._model = trace.glucose[0], trace.sensor[0], model

    def bodies_eating(self, carbs_g: Array | None) -> Bodies:
        bodies = self.patient.bodies(self.start, self.stop, carbs_g, self.settings.absorption)
        parameters = bodies.parameters.copy()
        parameters[:, 0] /= self.settings.sensitivity  # the kernel uses body weight only to dilute doses
        return replace(bodies, parameters=parameters)

    def sensed(self, copies: "Copies", first: int, stop: int) -> Array:
        """n x rows: what the sensor would have read, with the recording's own noise."""
        modelled, (low, high) = self._model.ends[0], self._limits
        return _sensed(self.sensor, self._samples, copies.ends, modelled, first, stop, low, high, self._held)

    def trace(self, copies: "Copies") -> Trace:
        change = copies.glucose - self._model.glucose[:, copies.members]
        change[np.abs(change) < ROUNDING_MGDL] = 0
        return Trace(np.maximum(self.glucose + change, 0), self.sensed(copies, 0, len(self.sensor)))

    @cached_property
    def responses(self) -> Array:
        """bodies x steps: the drop in glucose (mg/dL a unit) after a little more insulin at the start."""
        doses, little_u = self.doses.copy(), 0.05
        doses[0] += little_u / self.imputed.step_min
        return (self._model.glucose - self._under(doses).glucose)[0, :, 1:] / little_u

    @cached_property
    def sentinels(self) -> Members:
        """The few bodies that stand in for the band's lower edge in a search: the most responsive ones."""
        if len(self.everyone) <= 2:
            return self.everyone
        steps = np.array([90, 240, 480]) // self.imputed.step_min - 1
        return np.union1d([0, 1], 2 + self.responses[2:, steps].argmax(axis=0))


class Copies:
    """Copies of some of a course's bodies in the model, dosed step by step."""

    def __init__(self, course: Course, count: int, members: Members, bodies: Bodies | None = None) -> None:
        """`bodies` replaces the course's own, as when other meals are eaten."""
        bodies = bodies or course.bodies
        self.imputed, self.members, self.step = course.imputed, members, 0
        self._parameters, self._appearance = bodies.parameters[members], bodies.appearance[members]
        self._states = np.tile(bodies.states[members], (count, 1))
        self._background = bodies.background_u_per_min
        self.doses = np.empty((count, len(course.doses)))
        self.glucose = np.empty((count, len(members), len(course.doses) + 1))  # as the recording reports it
        self.ends = np.empty((count, len(course.doses) + 1))  # of body 0, at the end of each step
        self.glucose[:, :, 0] = bodies.states[members, -1] / self._parameters[:, 1]
        self.ends[:, 0] = self.glucose[0, 0, 0]

    def dose(self, doses: Array) -> None:
        first, stop = self.step, self.step + doses.shape[1]
        step_min, size = self.imputed.step_min, len(self.members)
        insulin = (doses + self._background[first:stop]).repeat(size, axis=0)
        means, ends = advance(
            self._states, self._parameters, self._appearance, insulin, step_min, first * step_min
        )
        shown = means if self.imputed.simulated else ends
        self.glucose[:, :, first + 1 : stop + 1] = shown.reshape(len(doses), size, -1)
        self.ends[:, first + 1 : stop + 1] = ends[::size]
        self.doses[:, first:stop], self.step = doses, stop


@njit(cache=True, nogil=True)
def _sensed(
    sensor: Array,
    samples: Array,
    ends: Array,
    modelled: Array,
    first: int,
    stop: int,
    low: float,
    high: float,
    held: float,
) -> Array:
    readings = np.empty((len(ends), stop - first))
    for copy in range(len(ends)):
        before = 0.0
        for row in range(max(first - 1, 0), stop):
            moved = samples[row] + ends[copy, row] - modelled[row]
            change = min(max(moved, low), high) - min(max(samples[row], low), high)
            change = change if abs(change) >= ROUNDING_MGDL else 0.0
            if row >= first:
                readings[copy, row - first] = max(sensor[row] + held * before + (1 - held) * change, 0.0)
            before = change
    return readings


def _filled(recorded: Array, modelled: Array) -> Array:
    """Gaps and the time past the end follow the model, offset to meet the readings beside them."""
    known = ~np.isnan(recorded)
    if known.all():
        return recorded
    rows = np.arange(len(recorded))
    offset = np.interp(rows, rows[known], (recorded - modelled)[known]) if known.any() else 0.0
    return np.where(known, recorded, np.maximum(modelled + offset, 0))
