"""What an audit needs to know of episodes: how they end, and an answer's class."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Window
from otherwise.engine.worlds.gym.episode import GymEpisode
from otherwise.engine.worlds.gym.words import changes
from otherwise.engine.worlds.gym.world import GymWorld

THINGS, GAIN_TITLE = "episodes", "Gain in return"
SITUATIONS = ("early", "midway", "late")
SUCCESSES: list[str] = []
FAILURES: list[str] = []


def cases(episode: GymEpisode) -> Iterable[tuple[int | None, Window | None]]:
    return [(None, None)]


def row(explanation: Explanation, world: GymWorld) -> dict[str, Any]:
    if not (explanation.found and explanation.examined):
        return {}
    details, change = explanation.answer.details, changes(explanation)
    part = np.abs(change).sum(axis=0).argmax()
    way = "another" if details["discrete"] else "more" if change[:, part].sum() > 0 else "less"
    return {
        "better": True,
        "better_with": details["after"],
        "change": f"{way} {details['parts'][part]}",
        "situation": SITUATIONS[len(SITUATIONS) * explanation.window[0] // world.steps],
        "return_before": details["return"]["original"],
        "return_after": details["return"]["counterfactual"],
    }
