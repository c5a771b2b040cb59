"""The flights, windows and rules that a lander policy trains on."""

from collections.abc import Sequence

import numpy as np

from otherwise.engine.errors import InputError
from otherwise.engine.question import Window
from otherwise.engine.readers.agents import shipped_agent
from otherwise.engine.worlds.lander import pilots
from otherwise.engine.worlds.lander.settings import Settings
from otherwise.engine.worlds.lander.world import WINDOW_STEPS, LanderWorld

SUBJECTS = tuple(f"{gravity:g}" for gravity in np.arange(-11.5, -3, 1))
SUBJECTS_TITLE, OTHER_SUBJECTS = "Gravities", True
GOALS: dict[str, str] = {}
EXAMPLE_RULE = "abs(vx) < 0.18 -> 0, 0"
STEPS = 140


def simulate(subject: str, rng: np.random.Generator) -> LanderWorld:
    try:
        Settings(gravity=(gravity := float(subject)))
    except ValueError:
        raise InputError(f'"{subject}" is no gravity: give a number between -12 and 0.') from None
    skilled = pilots.autopilot if rng.random() < 0.6 else pilots.pilot_of(shipped_agent("lander"))
    pilot = pilots.flawed(skilled, rng.choice(pilots.FLAWS), rng)
    wind = (rng.uniform(0, 20), rng.uniform(0, 2)) if rng.random() < 0.15 else None
    return LanderWorld(pilots.fly(pilot, int(rng.integers(2**32, 2**33)), gravity, wind, steps=STEPS))


def window(world: LanderWorld, rng: np.random.Generator, steps: int | None = None) -> Window | None:
    steps = steps or WINDOW_STEPS
    last = world.record.flight.free_steps - steps
    return (start := int(rng.integers(last + 1)), start + steps) if last >= 0 else None


def rules(rng: np.random.Generator) -> Sequence[str]:
    if rng.random() < 0.65:
        return ()
    threshold = rng.uniform(0.05, 0.4)
    conditions = [
        f"abs(vx) < {threshold:.2f}",
        f"abs(angle) > {threshold:.2f}",
        f"vy < {-3 * threshold:.2f}",
        f"y > {3.5 * threshold:.2f}",
    ]
    return [f"{rng.choice(conditions)} -> {rng.choice(['0, 0', '1, 0', 'recorded', 'policy'])}"]
