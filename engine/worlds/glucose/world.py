"""Insulin dosing in type 1 diabetes.

An action is the step's basal (U/h), bolus (U) and meal (g). The signals are in `actions.SIGNALS`.
The gain is the fall in mean Kovatchev risk from the window's start to 8 h past its end.
"""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from otherwise.engine.agent import Agent, Spaces
from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError, Unanswerable
from otherwise.engine.explanation import Arm, Explanation
from otherwise.engine.question import Edit, Question, Window
from otherwise.engine.readers.agents import shipped_agent
from otherwise.engine.rollout import rollout
from otherwise.engine.validation import checked
from otherwise.engine.world import World
from otherwise.engine.worlds.glucose import long_acting
from otherwise.engine.worlds.glucose.actions import (
    BASAL,
    LARGEST,
    MEAL,
    PARTS,
    SIGNALS,
    UNITS,
    dose,
    prescribe,
)
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.factual import Factual
from otherwise.engine.worlds.glucose.imputed import Imputed
from otherwise.engine.worlds.glucose.patient import Patient
from otherwise.engine.worlds.glucose.problem import HANDED_TO, GlucoseProblem
from otherwise.engine.worlds.glucose.settings import Settings, symmetric
from otherwise.engine.worlds.glucose.simulator import Trace
from otherwise.engine.worlds.glucose.virtual import VirtualPatient, recognise

WINDOW_MIN = 60
FOLLOW_UP_MIN = 180
MOST_WINDOWS = 96  # surveyed; of a longer recording, those before the steepest rises in risk
TWIN_RECHECKS, TWIN_SECOND_TRIES = 12, 3  # its band may rule out what a search allows
LARGEST_SCALE = 10
KERNEL_ERROR_MGDL = 0.1
SPACES = Spaces(range(1, 6), 1, 0.0, 1.5, open_ended=True)  # in U/min, or multiples of a signal


class GlucoseWorld(World):
    Settings, signals, parts, controllers = (
        Settings,
        SIGNALS,
        tuple(PARTS),
        ("recorded", "reactions", *HANDED_TO),
    )
    prescribe = staticmethod(prescribe)

    def __init__(self, episode: GlucoseEpisode, progress: Callable[[float], None] | None = None) -> None:
        """Recognises the virtual patient or fits a twin, whose progress is reported from 0 to 1."""
        self.episode, self.imputed = episode, Imputed(episode)
        self.actions = self.imputed.actions[: episode.acted_steps]
        self.patient: Patient | None = recognise(self.imputed)
        self.obstacle: str | None = None  # why there is no patient
        if self.patient is None:
            self.rechecks, self.second_tries = TWIN_RECHECKS, TWIN_SECOND_TRIES
            from otherwise.engine.worlds.glucose.twin import fit_twin

            try:
                self.patient = fit_twin(episode, progress)
            except Unanswerable as obstacle:
                self.obstacle = str(obstacle)

    def problem(self, question: Question, window: Window, agent: Agent | None = None) -> GlucoseProblem:
        self._check(question.edits)
        if self.patient is None:
            raise Unanswerable(self.obstacle)
        if obstacle := self.patient.obstacle(*window):
            raise Unanswerable(obstacle)
        factual = Factual(self.imputed, self.patient, window, checked(Settings, question.settings))
        return GlucoseProblem(
            question, window, self.rulebook(question.rules), agent or shipped_agent("glucose"), factual
        )

    def plan(self, edits: Sequence[Edit]) -> Array:
        self._check(edits)
        plan = super().plan([edit for edit in edits if edit.part != long_acting.PART])
        more = long_acting.more_u_per_h(self.episode, edits)[: self.steps]
        if len(rows := np.flatnonzero(more)) and self.patient:
            span = slice(int(rows[0]), int(rows[-1]) + 1)
            released = 60 * self.patient.bodies(span.start, span.stop).background_u_per_min
            plan[span, BASAL] = np.maximum(more[span], -released)
        return plan

    def _check(self, edits: Sequence[Edit]) -> None:
        for edit in edits:
            if not 0 <= edit.scale <= LARGEST_SCALE:
                raise InputError(
                    f"The scale of the {edit.part} must be from 0 to {LARGEST_SCALE}, not {edit.scale:g}."
                )
            if edit.part in LARGEST and not 0 <= (edit.value or 0) <= LARGEST[edit.part]:
                raise InputError(f"A {edit.part} is from 0 to {LARGEST[edit.part]:g} {UNITS[edit.part]}.")
            if edit.part == long_acting.PART and not self.episode.on_pens:
                raise InputError(f"{self.episode.name}: holds no pen's long-acting doses to change.")
            if edit.part == "basal" and self.episode.on_pens:
                raise InputError(
                    f"{self.episode.name}: the basal is a pen's long-acting insulin; change long_acting."
                )

    def recorded(self, question: Question, stop: int) -> Arm:
        return self.imputed.arm(min(stop + self.imputed.tail_steps, self.steps))

    def windows(self, question: Question) -> Sequence[Window]:
        first, stop = question.within or (0, self.steps)
        imputed, stop = self.imputed, min(stop, self.steps)
        length = min(self.usual_length, stop - first)
        # Where it can, the engine chooses a window whose effect was recorded and not only modelled.
        if (followed := self.steps - FOLLOW_UP_MIN // imputed.step_min) >= first + length:
            stop = min(stop, followed)
        # A window that opens as a meal begins is often the one that matters.
        meals = first + np.flatnonzero(imputed.carbs_g[first : stop - length + 1] >= 15)
        starts = np.union1d(np.arange(first, stop - length + 1, max(length // 2, 1)), meals)
        if len(starts) > MOST_WINDOWS:
            risk = np.nan_to_num(symmetric(imputed.glucose) ** 2)
            summed, ahead = np.concatenate([[0], risk.cumsum()]), imputed.tail_steps // 2
            rise = (summed[starts + length + ahead] - summed[starts + length]) / ahead - risk[starts] / 2
            promising = starts[np.argsort(-rise, kind="stable")].tolist()
            usable = (s for s in promising if self.patient and not self.patient.obstacle(s, s + length))
            starts = np.sort(list(islice(usable, MOST_WINDOWS)) or promising[:1])
        return [(start, start + length) for start in starts.tolist()]

    @property
    def usual_length(self) -> int:
        return min(WINDOW_MIN // self.imputed.step_min, self.steps)

    def differences(self, explanation: Explanation) -> list[Array]:
        from otherwise.engine.worlds.glucose.stock import stock_replay

        patient, (start, stop) = self.patient, explanation.window
        if not isinstance(patient, VirtualPatient) or Settings(**explanation.question.settings).other_body:
            raise InputError(f"{self.episode.name}: simglucose can replay only its own patients, unchanged.")
        problem = self.problem(Question(settings=explanation.question.settings), (start, stop))
        arms = (explanation.original, explanation.counterfactual)
        found, scores = [arms[0]["parts"] - self.imputed.actions[: len(arms[0]["parts"])]], []
        for arm in arms:
            doses, parts = np.nan_to_num(arm["actions"]), np.nan_to_num(arm["parts"])
            served = patient.served_g(0, len(doses), parts[:, MEAL])
            glucose = stock_replay(patient.label, served, doses, self.imputed.step_min)["BG"].to_numpy()
            found += [
                np.maximum(glucose, 0) - arm["glucose"],
                60 * (arm["actions"] - dose(_delivered(arm), self.imputed.step_min)),
            ]
            rows = slice(start, start + problem.horizon + 1)
            scores.append(
                problem.score(
                    Trace(glucose[None, None, rows], arm["sensor"][None, rows]), parts[None, rows][:, :-1]
                )
            )
        # Sensor noise cannot be drawn again, but the sensor has to move as the glucose does.
        found.append(
            rollout(problem, _delivered(arms[1])[None, start:]).trace.sensor[0] - arms[1]["sensor"][rows]
        )
        return [
            *found,
            scores[1].gain - scores[0].gain - explanation.gain,
            scores[1].distance - explanation.distance,
        ]

    @property
    def tolerance(self) -> float:
        """simglucose's tables may be rounded."""
        rounding = self.patient.error_mgdl(0, self.steps) if isinstance(self.patient, VirtualPatient) else 0
        return KERNEL_ERROR_MGDL + rounding


def _delivered(arm: Arm) -> Array:
    return arm["parts"] + arm.get("reactions", 0)
