"""What an audit needs to know of flights: how they end, and an answer's class."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Window
from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.lander.flight import RANKS, outcome
from otherwise.engine.worlds.lander.world import LanderWorld

THINGS, GAIN_TITLE = "flights", "Gain in return"
SITUATIONS = ("high, over 1", "middle, 0.5-1", "low, 0.2-0.5", "near the ground")
FAILURES = [ending for ending, rank in RANKS.items() if not rank]


def cases(episode: LanderEpisode) -> Iterable[tuple[int | None, Window | None]]:
    return [(None, None)]


def row(explanation: Explanation, world: LanderWorld) -> dict[str, Any]:
    """A wreck is never better, whatever it earned on the way."""
    before = {"ending_before": outcome(world.episode), "return_before": float(world.episode.rewards.sum())}
    if not explanation.found:
        return before
    details = explanation.answer.details
    after = {f"{name}_after": details[name]["counterfactual"] for name in ("ending", "return")}
    better = after["ending_after"] not in FAILURES
    return (
        before
        | after
        | _change(explanation)
        | {"better": better, "better_with": details["after"] if better else None}
    )


def _change(explanation: Explanation) -> dict[str, str]:
    start, stop = explanation.window
    after = explanation.counterfactual["actions"][start:stop]
    change = after - explanation.original["actions"][start : start + len(after)]
    (main, side), (more_main, more_right) = np.abs(change).sum(axis=0), change.sum(axis=0) > 0
    kind = (
        f"{'more' if more_main else 'less'} main engine"
        if main >= side
        else f"side thrust to the {'right' if more_right else 'left'}"
    )
    height = explanation.original["observations"][start, 1]
    return {"change": kind, "situation": SITUATIONS[np.digitize(height, [1, 0.5, 0.2])]}
