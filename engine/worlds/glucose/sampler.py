"""The days, windows and rules that a glucose policy trains on."""

from collections.abc import Sequence

import numpy as np

from otherwise.engine.question import Window
from otherwise.engine.worlds.glucose.cohort import cohort, physiology
from otherwise.engine.worlds.glucose.days import random_day
from otherwise.engine.worlds.glucose.world import GlucoseWorld

SUBJECTS, SUBJECTS_TITLE, OTHER_SUBJECTS = tuple(cohort()), "Patients", False
GOALS = {"risk": "Least risk over the next 8 h", "paper": "The paper's reward"}
EXAMPLE_RULE = "glucose < 100 -> 0 U/h"


def simulate(subject: str, rng: np.random.Generator) -> GlucoseWorld:
    while True:
        episode = random_day(physiology(subject), rng, step_min=int(rng.choice([3, 3, 3, 5, 5, 15])))
        if episode.true_mgdl is not None and episode.true_mgdl.min() > 20:
            return GlucoseWorld(episode)


def window(world: GlucoseWorld, rng: np.random.Generator, steps: int | None = None) -> Window:
    length = min(steps or world.usual_length, world.steps)
    events = np.flatnonzero(world.imputed.carbs_g + world.imputed.bolus_u)
    start = int(rng.integers(world.steps))
    if len(events) and rng.random() < 0.6:
        start = rng.choice(events) - rng.integers(length)
    start = int(np.clip(start, 0, world.steps - length))
    return start, start + length


def rules(rng: np.random.Generator) -> Sequence[str]:
    if rng.random() < 0.75:
        return ()
    condition = rng.choice([f"glucose < {rng.integers(80, 160)}", f"glucose > {rng.integers(140, 220)}"])
    return [f"{condition} -> {rng.choice(['0', 'basal 0', 'recorded', '0.03'])}"]
