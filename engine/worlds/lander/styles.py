"""Flights by pilots whose habits are known: the Preferences page's example."""

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.lander.lander import Pilot
from otherwise.engine.worlds.lander.pilots import autopilot, fly

TITLE = "Piloting styles"
ABOUT = (
    "24 flights by Gymnasium's autopilot. On half of them it twitches at the side engines. "
    "The fit is not told which."
)
STYLES = ("steady", "twitchy")
FLIGHTS, MOST_STEPS = 24, 400


def example(seed: int = 0) -> tuple[list[LanderEpisode], list[str]]:
    """The flights, and each one's style."""
    rng = np.random.default_rng(seed)
    styles = [STYLES[number % len(STYLES)] for number in rng.permutation(FLIGHTS)]
    return [
        fly(_pilot(style, rng), int(rng.integers(2**31)), name=f"Flight {number}", steps=MOST_STEPS)
        for number, style in enumerate(styles, 1)
    ], styles


def _pilot(style: str, rng: np.random.Generator) -> Pilot:
    often = rng.uniform(0.35, 0.5)

    def act(step: int, observation: NDArray) -> NDArray:
        main, side = autopilot(step, observation)
        if style == "twitchy" and not observation[6:].any() and rng.random() < often:
            side = rng.choice([-1, 1])
        return np.array([main, side])

    return act
