"""What an audit needs to know of glucose recordings: a case a day, and how its answer is classed."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Window
from otherwise.engine.world import World
from otherwise.engine.worlds.glucose.clinic.sides import glucose_episode
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode

THINGS, GAIN_TITLE = "days", "Gain: fall in mean risk"
SITUATIONS = ("night, 0–6 h", "morning, 6–11 h", "midday, 11–16 h", "evening, 16–24 h")
FAILURES = ()  # endings, of which a day has none


def cases(episode: GlucoseEpisode) -> Iterable[tuple[int | None, Window | None]]:
    """Each one's day, and the span in which its window is sought."""
    return enumerate(episode.days)


def row(explanation: Explanation, world: World) -> dict[str, Any]:
    if not explanation.found:
        return {}
    time = glucose_episode(explanation).times[explanation.window[0]].astype("datetime64[m]")
    change = (explanation.counterfactual["actions"] - explanation.original["actions"])[
        slice(*explanation.window)
    ]
    more, less, steps = change.clip(min=0), -change.clip(max=0), np.arange(len(change))
    if min(more.sum(), less.sum()) <= max(more.sum(), less.sum()) / 3:
        kind = "more insulin" if more.sum() > less.sum() else "less insulin"
    else:
        kind = (
            "insulin earlier"
            if np.average(steps, weights=more) < np.average(steps, weights=less)
            else "insulin later"
        )
    situation = SITUATIONS[np.digitize(time.item().hour, [6, 11, 16])]
    return {"better": True, "change": kind, "situation": situation, "time": str(time)}
