"""One window of a glucose recording: its goal, its low guard and its pump."""

from functools import cached_property

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.clinic.units import MGDL_PER_MMOL
from otherwise.engine.errors import InputError
from otherwise.engine.explanation import Answer, Arm
from otherwise.engine.rules import Fixed
from otherwise.engine.worlds.glucose import deliverable, search, view, words
from otherwise.engine.worlds.glucose.course import Copies, Course, Trace
from otherwise.engine.worlds.glucose.edits import FINEST_U_PER_MIN, Edit, delivered
from otherwise.engine.worlds.glucose.imputed import Imputed
from otherwise.engine.worlds.glucose.patient import Bodies
from otherwise.engine.worlds.glucose.settings import PAPER_TARGET, Settings, deviation, paper_reward
from otherwise.engine.worlds.protocol import Outcome, Rollout, Signals
from otherwise.engine.worlds.trials import Trials

RATE_UNITS = {"U/min": 1.0, "U/h": 1 / 60, "U/hr": 1 / 60}
SIGNALS: Signals = {
    "glucose": {"mg/dL": 1.0, "mmol/L": MGDL_PER_MMOL, "mmol": MGDL_PER_MMOL},
    "carbs": {"g/min": 1.0},  # in the last step
    "trend": {"mg/dL/min": 1.0, "mmol/L/min": MGDL_PER_MMOL},
    "insulin": RATE_UNITS,  # in the last step
    "usual_basal": RATE_UNITS,
    "hour": {"h": 1.0},
}

GUARD_FROM_MGDL = 80.0
GUARD_SLACK_MGDL = 0.49  # 0.5, less room for the kernel's error
BAND_PERCENTILES = (5, 95)


class GlucoseScene:
    frontier_points = 9
    least_gain = 0.01
    guard_price = 0.3

    def __init__(self, course: Course, steps: int, max_added_u: float) -> None:
        self.course, self.steps, self.max_added_u = course, steps, max_added_u
        self.imputed, self.settings, self.step_min = course.imputed, course.settings, course.imputed.step_min
        self.recorded = course.doses[:, None]
        self.weights = 1 / (np.abs(course.doses) + 0.5)
        self.floor = np.minimum(course.glucose, GUARD_FROM_MGDL) - GUARD_SLACK_MGDL
        self.basal_u_per_h = self.imputed.basal_u_per_h[course.start : course.stop]
        self.bolus_u = self.imputed.bolus_u[course.start : course.stop]
        self.recorded_score = float(self.score(Trace(course.glucose[None, None], course.sensor[None]))[0])
        self.stakes = 3.0 if self.settings.goal == "paper" else 0.5 - 0.4 * self.recorded_score
        self.edits: dict[bytes, tuple[Edit, ...]] = {}  # of the plans that were built from pump edits

    @property
    def danger(self) -> str:
        cap = f", or add more than {self.max_added_u:.1f} U" if np.isfinite(self.max_added_u) else ""
        return f"cause a new or deeper low{cap}"

    def start(self, copies: int, exact: bool = False, bodies: Bodies | None = None) -> "GlucoseRun":
        members = self.course.everyone if exact else self.course.sentinels
        return GlucoseRun(self, Copies(self.course, copies, members, bodies), exact)

    def foresee(self, actions: Array) -> Array:
        copies = Copies(self.course, len(actions), self.course.everyone[:1])  # the sensor reads body 0
        copies.dose(actions[..., 0])
        return self.observed(copies, 0, actions.shape[1])

    def observed(self, copies: Copies, first: int, stop: int) -> Array:
        """n x steps x SIGNALS, before each of these steps. Before step 0, all is as recorded."""
        seen = self._observations[None, first:stop].repeat(len(copies.doses), axis=0)
        last = max(first - 1, 0)
        sensor, later = self.course.sensed(copies, last, stop), seen[:, last + 1 - first :]
        later[..., 0], later[..., 2] = sensor[:, 1:], (sensor[:, 1:] - sensor[:, :-1]) / self.step_min
        later[..., 3] = copies.doses[:, last : stop - 1]
        return seen

    @cached_property
    def _observations(self) -> Array:
        """horizon x SIGNALS, as recorded."""
        imputed, rows = self.imputed, np.arange(self.course.start, self.course.stop)
        sensor, last = self.course.sensor[:-1], np.maximum(rows - 1, 0)
        trend = np.nan_to_num(np.diff(sensor, prepend=imputed.sensor[last[0]])) / self.step_min
        carbs, insulin = imputed.carbs_g[last] / self.step_min * (rows > 0), imputed.doses[last] * (rows > 0)
        usual_basal = np.full(len(rows), imputed.usual_basal_u_per_h / 60)
        return np.column_stack([sensor, carbs, trend, insulin, usual_basal, imputed.hours[rows]])

    def score(self, trace: Trace) -> Array:
        if self.settings.goal == "paper":
            return paper_reward(trace.sensor[:, 1 : self.steps + 1]).sum(axis=1)
        return -np.mean(deviation(trace.glucose[:, 1:], self.settings) ** 2, axis=1)

    def steering(self, trace: Trace) -> tuple[Array, Settings, float]:
        """A smooth goal to steer by: a series, the settings for its `deviation`, and each square's weight."""
        if self.settings.goal == "paper":
            return trace.sensor[:, 1 : self.steps + 1], PAPER_TARGET, 0.1
        return trace.glucose[:, 1:], self.settings, 1 / len(self.recorded)

    @property
    def max_basal_u_per_h(self) -> float:
        limit = self.settings.max_basal_u_per_h
        return 3 * self.imputed.usual_basal_u_per_h if limit is None else limit

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        """The least and the most insulin at each step of the window. The recorded dose is always allowed."""
        settings, recorded = self.settings, self.course.doses[: self.steps]
        boluses = self.bolus_u[: self.steps] / self.step_min
        low, high = np.zeros(self.steps), np.full(self.steps, settings.max_bolus_u / self.step_min)
        if not settings.change_boluses:
            low, high = boluses, np.minimum(high, boluses + self.max_basal_u_per_h / 60)
        if not settings.change_basal:
            low = low + self.basal_u_per_h[: self.steps] / 60
            high = high if settings.change_boluses else low
        return np.minimum(low, recorded), np.maximum(high, recorded)

    def admit(self, plans: Array) -> Array:
        doses, recorded = plans[..., 0], self.course.doses[: self.steps]
        rounded = delivered(doses).clip(*self.bounds)
        return np.where(np.abs(doses - recorded) < FINEST_U_PER_MIN, recorded, rounded)[..., None]

    def distance(self, actions: Array) -> Array:
        return np.abs(actions[..., 0] - self.course.doses) @ self.weights

    def prescribe(self, action: Fixed) -> Array:
        if action.part not in ("", "basal"):
            raise InputError(f'"{action.part}" is no action; give a dose, a basal, "recorded" or "policy".')
        if len(action.values) != 1:
            raise InputError("a dose is one number, with a decimal point.")
        dose = action.values[0]
        factors = {unit.lower(): factor for unit, factor in RATE_UNITS.items()}
        factors |= {"": 1.0, "u": 1 / self.step_min}
        if dose.unit not in factors:
            raise InputError(f'a dose takes U/h, U/min or U, not "{dose.unit}".')
        rate, most = dose.number * factors[dose.unit], self.settings.max_bolus_u
        if rate < 0:
            raise InputError("a dose cannot be negative.")
        if rate * self.step_min > most + 1e-9:
            raise InputError(
                f"that is {rate * self.step_min:g} U a step, over the largest bolus of {most:g} U."
            )
        return (rate + self.bolus_u / self.step_min * bool(action.part))[:, None]

    def features(self, step: int, predicted: Rollout) -> Array:
        return view.features(self, step, predicted)

    def correct(self, step: int, corrections: Array) -> Array:
        return view.correct(self, step, corrections)

    def probes(self) -> Array:
        return search.probes(self)

    def search(self, trials: Trials, max_distance: float | None) -> None:
        search.refine(self, trials, max_distance)

    def simplify(self, trials: Trials, max_edits: int, max_distance: float | None) -> Trials:
        return deliverable.simplify(self, trials, max_edits, max_distance)

    def original(self) -> Arm:
        course = self.course
        unchanged = np.tile(course.glucose, (len(course.everyone), 1))
        tail = self._tail(course.doses, unchanged, course.sensor)
        before = recorded_arm(self.imputed, course.start, banded=len(course.everyone) > 2)
        return {name: np.concatenate([before[name][: course.start], tail[name]]) for name in tail}

    def answer(self, replayed: Rollout, index: int) -> Answer:
        doses = replayed.actions[index, :, 0]
        tail = self._tail(doses, replayed.trace.bodies[index], replayed.trace.sensor[index])
        edits = self.edits.get(replayed.plans[index].tobytes())
        details = {
            "patient": {"name": self.course.patient.label, **self.course.patient.summary()},
            "drop_mgdl_per_u": float(self.course.responses[0].max()),
            "added_u": float((doses - self.course.doses).sum() * self.step_min),
        }
        if edits is not None:
            details["edits"] = deliverable.shares(self, edits, doses, replayed.governed[index])
        return Answer(
            gain=float(replayed.gain[index]),
            distance=float(replayed.distance[index]),
            safe=bool(replayed.margin[index] >= 0),
            tail=tail,
            governed=tuple(replayed.governed[index].tolist()),
            summary=words.sentence(self, replayed, index, details),
            details=details,
        )

    def _tail(self, doses: Array, bodies: Array, sensor: Array) -> Arm:
        series = {"glucose": bodies[0], "sensor": sensor}
        if len(bodies) > 2:
            low, high = np.percentile(bodies[2:], BAND_PERCENTILES, axis=0)
            series |= {"glucose_low": np.minimum(low, bodies[0]), "glucose_high": np.maximum(high, bodies[0])}
        rows = np.arange(self.course.start, self.course.stop + 1)
        gaps = np.isnan(self.imputed.glucose[rows]) & (rows < self.imputed.episode.steps)
        return {"actions": doses} | {name: np.where(gaps, np.nan, row) for name, row in series.items()}


class GlucoseRun:
    def __init__(self, scene: GlucoseScene, copies: Copies, exact: bool) -> None:
        self.scene, self.copies, self.exact = scene, copies, exact

    def observe(self) -> Array:
        return self.scene.observed(self.copies, self.copies.step, self.copies.step + 1)[:, 0]

    def advance(self, actions: Array) -> None:
        self.copies.dose(actions[..., 0])

    def outcome(self) -> Outcome:
        scene, trace = self.scene, self.scene.course.trace(self.copies)
        change = self.copies.doses - scene.course.doses
        margin = scene.max_added_u + 1e-3 - change.sum(axis=1) * scene.step_min
        if scene.settings.guard:
            lowest = trace.bodies[:, :2].min(axis=1)
            if trace.bodies.shape[1] > 2:
                edge = BAND_PERCENTILES[0] if self.exact else 0
                lowest = np.minimum(lowest, np.percentile(trace.bodies[:, 2:], edge, axis=1))
            margin = np.minimum(margin, (lowest - scene.floor).min(axis=1))
        gain = scene.score(trace) - scene.recorded_score
        return Outcome(np.where(np.abs(gain) < 1e-12, 0.0, gain), margin, trace)


def recorded_arm(imputed: Imputed, stop: int, banded: bool) -> Arm:
    glucose = imputed.glucose[: stop + 1]
    band = {"glucose_low": glucose, "glucose_high": glucose} if banded else {}
    doses = imputed.episode.doses_u_per_min[:stop]
    return {"actions": doses, "glucose": glucose, "sensor": imputed.sensor[: stop + 1], **band}
