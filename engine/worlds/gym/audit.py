"""What an audit needs to know of episodes: how they end, and an answer's class."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Window
from otherwise.engine.worlds.gym.episode import GymEpisode
from otherwise.engine.worlds.gym.outcome import FAILURES as FAILURES
from otherwise.engine.worlds.gym.words import changes
from otherwise.engine.worlds.gym.world import GymWorld

THINGS, GAIN_TITLE = "episodes", "Gain in return"
SITUATIONS = ("early", "midway", "late")


def cases(episode: GymEpisode) -> Iterable[tuple[int | None, Window | None]]:
    return [(None, None)]


def row(explanation: Explanation, world: GymWorld) -> dict[str, Any]:
    if not explanation.examined:
        return {}
    details = explanation.answer.details
    arms = {"before": "original"} | ({"after": "counterfactual"} if explanation.found else {})
    ends = {
        f"{name}_{when}": details[name][arm] for name in ("ending", "return") for when, arm in arms.items()
    }
    if not explanation.found:
        return ends
    change = changes(explanation)
    part = np.abs(change).sum(axis=0).argmax()
    way = "another" if details["discrete"] else "more" if change[:, part].sum() > 0 else "less"
    return ends | {
        "better": True,
        "better_with": details["after"],
        "change": f"{way} {details['parts'][part]}",
        "situation": SITUATIONS[len(SITUATIONS) * explanation.window[0] // world.steps],
    }
