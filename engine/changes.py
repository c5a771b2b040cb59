"""Sorting answers by what kind of change they make and when, so that the recurring ones can be counted."""

from typing import Any

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.explanation import Explanation
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode

TIMES_OF_DAY = ("night, 0–6 h", "morning, 6–11 h", "midday, 11–16 h", "evening, 16–24 h")
HEIGHTS = ("high, over 1", "middle, 0.5-1", "low, 0.2-0.5", "near the ground")
SITUATIONS = {"glucose": TIMES_OF_DAY, "lander": HEIGHTS}


def describe_change(explanation: Explanation) -> dict[str, Any]:
    if not explanation.found:
        return {}
    episode, (start, stop) = explanation.episode, explanation.window
    before, after = (
        explanation.original["actions"][start:stop],
        explanation.counterfactual["actions"][start:stop],
    )
    if isinstance(episode, GlucoseEpisode):
        time = episode.times[start].astype("datetime64[m]")
        situation = TIMES_OF_DAY[np.digitize(time.item().hour, [6, 11, 16])]
        return {"change": _insulin_change(after - before), "situation": situation, "time": str(time)}
    situation = HEIGHTS[np.digitize(explanation.original["observations"][start, 1], [1, 0.5, 0.2])]
    return {"change": _engine_change(before, after), "situation": situation}


def _insulin_change(change: Array) -> str:
    more, less = change.clip(min=0), -change.clip(max=0)
    if min(more.sum(), less.sum()) < max(more.sum(), less.sum()) / 3:
        return "more insulin" if more.sum() > less.sum() else "less insulin"
    steps = np.arange(len(change))
    return (
        "insulin earlier"
        if np.average(steps, weights=more) < np.average(steps, weights=less)
        else "insulin later"
    )


def _engine_change(before: Array, after: Array) -> str:
    main, side = np.abs(after - before).sum(axis=0)
    more_main, more_right = (after - before).sum(axis=0) > 0
    if main >= side:
        return "more main engine" if more_main else "less main engine"
    return "side thrust to the right" if more_right else "side thrust to the left"
