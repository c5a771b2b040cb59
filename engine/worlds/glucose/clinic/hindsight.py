"""How much an answer leans on hindsight: its doses again, with other meals and other sensor noise."""

from copy import copy
from dataclasses import dataclass

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.explanation import Explanation
from otherwise.engine.readers.agents import shipped_agent
from otherwise.engine.worlds.glucose.course import Course
from otherwise.engine.worlds.glucose.imputed import Imputed
from otherwise.engine.worlds.glucose.scene import GlucoseScene
from otherwise.engine.worlds.glucose.sensor import sensor_noise
from otherwise.engine.worlds.glucose.world import GlucoseWorld
from otherwise.engine.worlds.rulebook import Dynamics, Rulebook

DRAWS = 40
MISCOUNT = 0.2  # the standard deviation of a meal's logarithm


@dataclass(frozen=True)
class Hindsight:
    draws: int
    helps: int
    safe: int  # no new or deeper low
    guarded: int  # nor for a twin's band, or at the sensitivity of the pump's setting or the 1800 rule

    @property
    def sentence(self) -> str:
        cautious = f" If insulin acts as strongly as the low guard assumes, in {self.guarded}."
        return (
            f"With meals miscounted by about {MISCOUNT:.0%} and other sensor noise, the answer still helps "
            f"in {self.helps} of {self.draws} replays, and causes no new or deeper low in {self.safe}."
        ) + cautious * (self.guarded < self.safe)


def hindsight(
    world: GlucoseWorld,
    explanation: Explanation,
    draws: int = DRAWS,
    miscount: float = MISCOUNT,
    noise: float = 1,
) -> Hindsight:
    """In each replay both arms meet the same meals and noise, and the rules decide anew."""
    window, question = explanation.window, explanation.question
    logged = world.under({}).scene(window)
    settings = world.under({**question.settings, "guard": True}).settings
    rulebook = Rulebook(question.rules, world.signals, shipped_agent("glucose"))
    ruled = np.array(explanation.answer.governed) >= 0
    doses = np.where(ruled, logged.course.doses, explanation.answer.tail["actions"])
    plan, rng = doses[None, : logged.steps, None], np.random.default_rng(0)
    counts = np.zeros(3, int)
    for seed in range(draws):
        meals = world.imputed.carbs_g[window[0] : logged.course.stop]
        meals = meals * rng.lognormal(0, miscount, len(meals))
        imputed = _retold(logged, meals, noise * sensor_noise(len(meals) + 1, world.imputed.step_min, seed))
        course = Course(imputed, logged.course.patient, window, settings, meals)
        scene = GlucoseScene(course, logged.steps, np.inf)
        replayed = Dynamics(scene, rulebook).play(plan, exact=True)
        counts += replayed.gain[0] > 0, np.all(replayed.trace.glucose >= scene.floor), replayed.margin[0] >= 0
    return Hindsight(draws, *counts.tolist())


def _retold(logged: GlucoseScene, meals_g: Array, noise_mgdl: Array) -> Imputed:
    """The recording as it would read with these meals. A log's readings keep their own noise besides."""
    course, imputed = logged.course, copy(logged.imputed)
    run = logged.start(1, bodies=course.bodies_eating(meals_g))
    run.advance(logged.recorded[None])
    glucose, rows = run.outcome().trace.glucose[0], slice(course.start, course.stop + 1)
    imputed.glucose, imputed.sensor = imputed.glucose.copy(), imputed.sensor.copy()
    imputed.sensor[rows] = np.maximum(glucose + noise_mgdl, 1)
    imputed.glucose[rows] = glucose if imputed.simulated else imputed.sensor[rows]
    return imputed
