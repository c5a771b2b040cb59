"""What happened from a window's start on, in the recording and in the model."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numba import njit

from otherwise.engine.arrays import Array, Indices, Mask
from otherwise.engine.question import Window
from otherwise.engine.worlds.glucose.actions import dose
from otherwise.engine.worlds.glucose.imputed import Imputed
from otherwise.engine.worlds.glucose.kernel import ROUNDING_MGDL, advance
from otherwise.engine.worlds.glucose.patient import Bodies, Patient
from otherwise.engine.worlds.glucose.reactions.playing import Cast, cast_of, fresh_lanes, play
from otherwise.engine.worlds.glucose.sensor import limits_mgdl, unaveraged
from otherwise.engine.worlds.glucose.settings import Settings

NUDGE_U = 0.05


class Copies:
    """Copies of some bodies in the model, dosed step by step. Row t follows step t - 1."""

    def __init__(self, imputed: Imputed, bodies: Bodies, members: Indices, count: int, steps: int) -> None:
        self.imputed, self.members, self.step = imputed, members, 0
        everyone = len(members) == len(bodies.states)  # a copy of a year's would take much memory
        self.appearance = bodies.appearance[
            slice(None) if everyone else members
        ]  # for all copies, or for each
        self._parameters, self._background = bodies.parameters[members], bodies.background_u_per_min
        self._states = np.tile(bodies.states[members], (count, 1))
        self.doses = np.empty((count, steps))
        self.glucose = np.empty((count, len(members), steps + 1))  # as the recording reports it
        self.ends = np.empty((count, steps + 1))  # of body 0, at the end of each step
        self.glucose[:, :, 0] = bodies.states[members, -1] / self._parameters[:, 1]
        self.ends[:, 0] = self.glucose[0, 0, 0]

    def dose(self, doses: Array) -> "Copies":
        first, stop = self.step, self.step + doses.shape[1]
        step_min, size = self.imputed.step_min, len(self.members)
        insulin = (doses + self._background[first:stop]).repeat(size, axis=0)
        means, ends = advance(
            self._states, self._parameters, self.appearance, insulin, step_min, first * step_min
        )
        shown = means if self.imputed.simulated else ends
        self.glucose[:, :, first + 1 : stop + 1] = shown.reshape(len(doses), size, -1)
        self.ends[:, first + 1 : stop + 1] = ends[::size]
        self.doses[:, first:stop], self.step = doses, stop
        return self


class ReactingCopies(Copies):
    """Each body has a pump and a person of its own, who add to the actions and take from them."""

    def __init__(self, imputed: Imputed, bodies: Bodies, cast: Cast, count: int, steps: int) -> None:
        super().__init__(imputed, bodies, cast.members, count, steps)
        self._cast, self.lanes = cast, fresh_lanes(cast, count, steps)
        self.reactions = self.lanes.done[:: len(self.members)]  # of body 0: n x steps x PARTS

    def act(self, actions: Array, held: Mask) -> None:
        """Nobody touches the insulin of the n x steps that are `held`."""
        first, stop = self.step, self.step + actions.shape[1]
        bodies = self._states, self._parameters, self.appearance, self._background
        glucose = play(self._cast, self.lanes, bodies, np.ascontiguousarray(actions), held, first)
        self.glucose[:, :, first + 1 : stop + 1] = glucose.reshape(len(actions), len(self.members), -1)
        self.ends[:, first + 1 : stop + 1], self.step = glucose[:: len(self.members)], stop
        self.doses[:, first:stop] = dose(actions + self.reactions[:, first:stop], self.imputed.step_min)


class Factual:
    """Glucose under other actions is this, plus the difference that they make in the model.

    It runs for as long as the low guard does. The goal covers the first `horizon` steps.
    """

    def __init__(self, imputed: Imputed, patient: Patient, window: Window, settings: Settings) -> None:
        self.imputed, self.patient, self.settings = imputed, patient, settings
        self.start, self.stop = window[0], window[1] + imputed.guard_steps
        self.horizon, self._last = window[1] - window[0] + imputed.tail_steps, window[1] - window[0] - 1
        self.doses = imputed.doses[self.start : self.stop]
        self.bodies = logged = patient.bodies(self.start, self.stop)
        if settings.other_body:
            self.bodies = self.bodies_eating(None)
        self.everyone = np.arange(len(logged.states))
        self._casts: dict[int, Cast] = {}
        self._sentinel_run = model = self._nudged(self.sentinels, len(self.doses), self._last)
        if settings.other_body:
            model = Copies(imputed, logged, self.everyone[:1], 1, len(self.doses)).dose(self.doses[None])

        rows = slice(self.start, self.stop + 1)
        self.sensor = self.glucose = _filled(imputed.glucose[rows], model.glucose[0, 0] / logged.strength)
        # A logged reading is one sample, unclipped; simglucose's is a mean of two clipped ones.
        self._samples, self._limits, self._held = self.sensor, (-np.inf, np.inf), 0.0
        self._ends = model.ends[0]
        if imputed.simulated:
            self.sensor = _filled(imputed.sensor[rows], self.glucose)
            self._limits, self._held = limits_mgdl(imputed.step_min), 1 - 1 / imputed.step_min
            self._samples = self._unclipped()
        if settings.other_body:  # what the recorded doses would have done in it becomes the original
            other = self._sentinel_run
            self.glucose = np.maximum(self.glucose + other.glucose[0, 0] - model.glucose[0, 0], 0)
            self.sensor = self.sensed(other, 0, len(self.sensor))[0]
            self._samples, self._ends = self._samples + other.ends[0] - self._ends, other.ends[0]

    def bodies_eating(self, carbs_g: Array | None) -> Bodies:
        bodies = self.patient.bodies(self.start, self.stop, carbs_g, self.settings.absorption)
        parameters = bodies.parameters.copy()
        parameters[:, 0] /= self.settings.sensitivity  # the kernel uses body weight only to dilute doses
        return replace(bodies, parameters=parameters)

    def changed(self, copies: Copies) -> Array:
        """n x bodies x rows of glucose, for copies of the sentinels or of everyone."""
        rows = copies.step + 1
        change = copies.glucose[..., :rows] - self._modelled(copies.members)[:, :rows]
        change[np.abs(change) < ROUNDING_MGDL] = 0
        change += self.glucose[:rows]
        return np.maximum(change, 0, out=change)

    def _modelled(self, members: Indices) -> Array:
        whole = len(members) > len(self.sentinels)
        return (self._whole_run if whole else self._sentinel_run).glucose[0, : len(members)]

    def cast(self, members: Indices) -> Cast:
        """The pumps and the owners of these bodies, for a patient who has `reactions`."""
        if len(members) not in self._casts:
            reactions = self.patient.reactions
            assert reactions is not None
            rows = reactions.during(self.start, self.sensor, self.imputed.actions[self.start : self.stop])
            self._casts[len(members)] = cast_of(reactions, rows, members, self._modelled(members))
        return self._casts[len(members)]

    def sensed(self, copies: Copies, first: int, stop: int) -> Array:
        """n x rows: what the sensor would have read, with the recording's own noise."""
        return _sensed(
            self.sensor, self._samples, copies.ends, self._ends, first, stop, *self._limits, self._held
        )

    @cached_property
    def observations(self) -> Array:
        """rows x SIGNALS, as recorded."""
        imputed, rows, step_min = self.imputed, np.arange(self.start, self.stop + 1), self.imputed.step_min
        last = np.maximum(rows - 1, 0)
        trend = np.nan_to_num(np.diff(self.sensor, prepend=imputed.sensor[last[0]])) / step_min
        carbs, insulin = imputed.carbs_g[last] / step_min * (rows > 0), imputed.doses[last] * (rows > 0)
        usual_basal = np.full(len(rows), imputed.usual_basal_u_per_h / 60)
        return np.column_stack([self.sensor, carbs, trend, insulin, usual_basal, imputed.hours[rows]])

    @cached_property
    def responses(self) -> Array:
        """bodies x horizon: the drop in glucose (mg/dL a unit) after a little more insulin at the start."""
        return _drops(self._nudged(self.everyone, self.horizon, 0))[:, 1:]

    @property
    def late_responses(self) -> Array:
        """sentinels x rows: the same after the window's last step, for as long as the guard runs."""
        return _drops(self._sentinel_run)

    @cached_property
    def sentinels(self) -> Indices:
        """The few bodies that stand in for the band's lower edge in a search: nearly the most responsive."""
        if len(self.everyone) <= 2:
            return self.everyone
        steps = np.array([90, 240, 480]) // self.imputed.step_min - 1
        return np.union1d([0, 1], 2 + self.responses[2:, steps].argsort(axis=0)[-2])

    @cached_property
    def _whole_run(self) -> Copies:
        return Copies(self.imputed, self.bodies, self.everyone, 1, len(self.doses)).dose(self.doses[None])

    def _nudged(self, members: Indices, steps: int, at: int) -> Copies:
        """Two copies: one dosed as recorded, and one with a little more at a step."""
        doses = np.tile(self.doses[:steps], (2, 1))
        doses[1, at] += NUDGE_U / self.imputed.step_min
        return Copies(self.imputed, self.bodies, members, 2, steps).dose(doses)

    def _unclipped(self) -> Array:
        """Glucose plus noise at each sample. Where the sensor sat at a limit, the noise is interpolated."""
        samples, (low, high) = unaveraged(self.sensor, self.imputed.step_min), self._limits
        at_low, at_high = samples < low + 1e-3, samples > high - 1e-3
        guess = _filled(np.where(at_low | at_high, np.nan, samples), self._ends)
        return np.where(at_low, np.minimum(guess, low), np.where(at_high, np.maximum(guess, high), samples))


def _drops(nudged: Copies) -> Array:
    return (nudged.glucose[0] - nudged.glucose[1]) / NUDGE_U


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
