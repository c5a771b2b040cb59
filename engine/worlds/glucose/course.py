"""The course of glucose from a window's start to the horizon, as recorded and under other doses."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.episode import Array
from otherwise.engine.question import Window
from otherwise.engine.worlds.glucose.chart import Chart
from otherwise.engine.worlds.glucose.kernel import advance
from otherwise.engine.worlds.glucose.patient import Bodies, Patient
from otherwise.engine.worlds.glucose.sensor import averaged, limits_mgdl, unaveraged
from otherwise.engine.worlds.glucose.settings import Settings

Members = NDArray[np.intp]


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

    def __init__(self, chart: Chart, patient: Patient, window: Window, settings: Settings) -> None:
        self.chart, self.patient, self.settings = chart, patient, settings
        self.start, self.stop = window[0], window[1] + chart.tail_steps
        self.doses = chart.doses[self.start : self.stop]
        self.bodies = patient.bodies(self.start, self.stop)
        self.everyone = np.arange(len(self.bodies.states))
        self.modelled, self.modelled_ends = self._as_recorded()

        rows = slice(self.start, self.stop + 1)
        volume = self.bodies.parameters[0, 1]
        first = self.bodies.states[0, -1:] / volume
        self.glucose = _filled(chart.glucose[rows], np.concatenate([first, self.modelled[0]]))
        self.sensor = self.glucose
        if chart.simulated:
            self.sensor = _filled(chart.sensor[rows], self.glucose)
            self._samples = self._unclipped(np.concatenate([first, self.modelled_ends]))
        if settings.sensitivity != 1 or settings.absorption != 1:
            self._change_body()

    def _as_recorded(self) -> tuple[Array, Array]:
        glucose, ends = self.simulate(self.bodies, self.everyone, self.bodies.states.copy(), self.doses[None])
        return glucose[0], ends[0]

    def _unclipped(self, ends: Array) -> Array:
        """Glucose plus noise at each sample. Where the sensor sat at a limit, the noise is interpolated."""
        samples, (low, high) = unaveraged(self.sensor, self.chart.step_min), limits_mgdl(self.chart.step_min)
        at_low, at_high = samples < low + 1e-3, samples > high - 1e-3
        guess = _filled(np.where(at_low | at_high, np.nan, samples), ends)
        return np.select([at_low, at_high], [np.minimum(guess, low), np.maximum(guess, high)], samples)

    def _change_body(self) -> None:
        """What the recorded doses would have done in the other body becomes the original."""
        self.bodies = self.bodies_eating(None)
        modelled, ends = self._as_recorded()
        change, end_change = (
            np.pad(modelled[0] - self.modelled[0], (1, 0)),
            np.pad(ends - self.modelled_ends, (1, 0)),
        )
        self.glucose, self.sensor = self.glucose + change, self.sensed(end_change, 0, len(change))
        if self.chart.simulated:
            self._samples = self._samples + end_change
        self.modelled, self.modelled_ends = modelled, ends

    def bodies_eating(self, carbs_g: Array | None) -> Bodies:
        bodies = self.patient.bodies(self.start, self.stop, carbs_g, self.settings.absorption)
        parameters = bodies.parameters.copy()
        parameters[:, 0] /= self.settings.sensitivity  # the kernel uses body weight only to dilute doses
        return replace(bodies, parameters=parameters)

    def simulate(
        self, bodies: Bodies, members: Members, states: Array, doses: Array, step: int = 0
    ) -> tuple[Array, Array]:
        """Advance n x members `states` through n x steps doses: each one's glucose, and body 0's samples."""
        (count, steps), step_min = doses.shape, self.chart.step_min
        insulin = np.repeat(doses + bodies.background_u_per_min[step : step + steps], len(members), axis=0)
        minutes = slice(2 * step * step_min, 2 * (step + steps) * step_min + 1)
        appearance = np.ascontiguousarray(bodies.appearance[members, minutes])
        means, ends = advance(states, bodies.parameters[members], appearance, insulin, step_min, 0)
        shown = means if self.chart.simulated else ends
        return shown.reshape(count, len(members), steps), ends[:: len(members)]

    def sensed(self, end_change: Array, first: int, stop: int) -> Array:
        """The sensor at some rows, given the change in glucose at the end of every step before them."""
        if not self.chart.simulated:
            return self.sensor[first:stop] + end_change[..., first:stop]
        rows, limits = np.maximum(np.arange(first - 1, stop), 0), limits_mgdl(self.chart.step_min)
        samples = self._samples[rows]
        change = (samples + end_change[..., rows]).clip(*limits) - samples.clip(*limits)
        return self.sensor[first:stop] + averaged(change, self.chart.step_min)

    @cached_property
    def responses(self) -> Array:
        """bodies x steps: the drop in glucose (mg/dL a unit) after a little more insulin at the start."""
        doses, little_u = self.doses[None].copy(), 0.05
        doses[0, 0] += little_u / self.chart.step_min
        glucose, _ = self.simulate(self.bodies, self.everyone, self.bodies.states.copy(), doses)
        return (self.modelled - glucose[0]) / little_u

    @cached_property
    def sentinels(self) -> Members:
        """The few bodies that stand in for the band's lower edge in a search: the most responsive ones."""
        if len(self.everyone) <= 2:
            return self.everyone
        hours = np.array([1.5, 4, 8]) * 60 // self.chart.step_min
        return np.union1d([0, 1], 2 + self.responses[2:, hours.astype(int) - 1].argmax(axis=0))


class Copies:
    """Copies of a course that are dosed step by step."""

    def __init__(self, course: Course, count: int, members: Members, bodies: Bodies | None = None) -> None:
        """`bodies` replaces the course's own, as when other meals are eaten."""
        self.course, self.members, self.bodies = course, members, bodies or course.bodies
        self.step = 0
        self.doses = np.empty((count, len(course.doses)))
        self._states = np.tile(self.bodies.states[members], (count, 1))
        self._change = np.zeros((count, len(members), len(course.doses) + 1))
        self._end_change = np.zeros((count, len(course.doses) + 1))
        self._changed = np.full((count, 1), bodies is not None)

    def dose(self, doses: Array) -> None:
        course, first, stop = self.course, self.step, self.step + doses.shape[1]
        glucose, ends = course.simulate(self.bodies, self.members, self._states, doses, first)
        # Vector lanes round differently; until a dose differs, the change is exactly nothing.
        changed = self._changed | np.logical_or.accumulate(doses != course.doses[first:stop], axis=1)
        modelled = course.modelled[self.members, first:stop]
        self._change[:, :, first + 1 : stop + 1] = (glucose - modelled) * changed[:, None]
        self._end_change[:, first + 1 : stop + 1] = (ends - course.modelled_ends[first:stop]) * changed
        self.doses[:, first:stop], self._changed, self.step = doses, changed[:, -1:], stop

    def sensed(self, first: int, stop: int) -> Array:
        return self.course.sensed(self._end_change, first, stop)

    def trace(self) -> Trace:
        return Trace(np.maximum(self.course.glucose + self._change, 0), self.sensed(0, self.step + 1))


def _filled(recorded: Array, modelled: Array) -> Array:
    """Gaps and the time past the end follow the model, offset to meet the readings beside them."""
    known = ~np.isnan(recorded)
    if known.all():
        return recorded
    rows = np.arange(len(recorded))
    offset = np.interp(rows, rows[known], (recorded - modelled)[known]) if known.any() else 0.0
    return np.where(known, recorded, np.maximum(modelled + offset, 0))
