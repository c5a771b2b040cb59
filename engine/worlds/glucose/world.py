"""Insulin dosing in type 1 diabetes.

An action is the step's insulin in U/min, basal and bolus together. The signals are in `scene.SIGNALS`.
The gain is the fall in mean Kovatchev risk from the window's start to 8 h past its end.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel

from otherwise.engine.errors import InputError, Unanswerable
from otherwise.engine.explanation import Arm, Explanation
from otherwise.engine.question import Window
from otherwise.engine.worlds.glucose.cohort import cohort, physiology
from otherwise.engine.worlds.glucose.course import Course
from otherwise.engine.worlds.glucose.days import random_day
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.imputed import Imputed
from otherwise.engine.worlds.glucose.patient import Patient
from otherwise.engine.worlds.glucose.scene import SIGNALS, GlucoseScene, recorded_arm
from otherwise.engine.worlds.glucose.settings import Settings, symmetric
from otherwise.engine.worlds.glucose.virtual import VirtualPatient, recognise
from otherwise.engine.worlds.protocol import Signals
from otherwise.engine.worlds.settings import checked

WINDOW_MIN = 60
FOLLOW_UP_MIN = 180
MOST_WINDOWS = 96  # surveyed; of a longer recording, those before the steepest rises in risk
ADDED_SHARE_OF_DAY = 0.2


class GlucoseWorld:
    Settings: ClassVar[type[BaseModel]] = Settings
    signals: ClassVar[Signals] = SIGNALS
    prices: ClassVar[tuple[float, float]] = (0.005, 1.5)
    subjects: ClassVar[Sequence[str]] = tuple(cohort())

    def __init__(self, episode: GlucoseEpisode, progress: Callable[[float], None] | None = None) -> None:
        """Recognises the virtual patient or fits a twin, whose progress is reported from 0 to 1."""
        self.episode, self.imputed, self.settings = episode, Imputed(episode), Settings()
        self.steps = episode.acted_steps
        self.patient: Patient | None = recognise(self.imputed)
        self.obstacle: str | None = None  # why there is no patient
        if self.patient is None:
            from otherwise.engine.worlds.glucose.twin import fit_twin

            try:
                self.patient = fit_twin(episode, progress)
            except Unanswerable as obstacle:
                self.obstacle = str(obstacle)

    def under(self, settings: Mapping[str, Any]) -> Self:
        other = copy(self)
        other.settings = checked(Settings, settings)
        return other

    def scene(self, window: Window) -> GlucoseScene:
        if self.patient is None:
            raise Unanswerable(self.obstacle)
        if obstacle := self.patient.obstacle(*window):
            raise Unanswerable(obstacle)
        max_added_u = self.settings.max_added_u
        if max_added_u is None:
            max_added_u = ADDED_SHARE_OF_DAY * self.patient.daily_insulin_u
        course = Course(self.imputed, self.patient, window, self.settings)
        return GlucoseScene(course, window[1] - window[0], max_added_u)

    def recorded(self, stop: int) -> Arm:
        return recorded_arm(self.imputed, min(stop + self.imputed.tail_steps, self.steps), banded=False)

    def windows(self, within: Window | None = None) -> Sequence[Window]:
        first, stop = within or (0, self.steps)
        imputed, stop = self.imputed, min(stop, self.steps)
        length = min(self._usual_length, stop - first)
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
    def _usual_length(self) -> int:
        return min(WINDOW_MIN // self.imputed.step_min, self.steps)

    def verify(self, explanation: Explanation) -> float:
        from otherwise.engine.worlds.glucose.stock import stock_replay

        patient, settings = self.patient, self.settings
        if not isinstance(patient, VirtualPatient) or settings.sensitivity != 1 or settings.absorption != 1:
            raise InputError(f"{self.episode.name}: simglucose can replay only its own patients, unchanged.")
        differences = []
        for arm in (explanation.original, explanation.counterfactual):
            served = patient.served_g(0, len(arm["actions"]), arm.get("carbs"))
            table = stock_replay(patient.label, served, arm["actions"], self.imputed.step_min)
            differences.append(np.abs(table["BG"].to_numpy() - arm["glucose"]).max())
        return float(max(differences))

    @classmethod
    def simulate(cls, subject: str, rng: np.random.Generator) -> Self:
        while True:
            episode = random_day(physiology(subject), rng, step_min=int(rng.choice([3, 3, 3, 5, 5, 15])))
            if Imputed(episode).glucose[: episode.steps].min() > 20:
                return cls(episode)

    def practice_window(self, rng: np.random.Generator, steps: int | None = None) -> Window | None:
        length = min(steps or self._usual_length, self.steps)
        events = np.flatnonzero(self.imputed.carbs_g + self.imputed.bolus_u)
        start = int(rng.integers(self.steps))
        if len(events) and rng.random() < 0.6:
            start = rng.choice(events) - rng.integers(length)
        start = int(np.clip(start, 0, self.steps - length))
        return start, start + length

    def practice_rules(self, rng: np.random.Generator) -> Sequence[str]:
        if rng.random() < 0.75:
            return ()
        condition = rng.choice([f"glucose < {rng.integers(80, 160)}", f"glucose > {rng.integers(140, 220)}"])
        return [f"{condition} -> {rng.choice(['0', 'basal 0', 'recorded', '0.03'])}"]
