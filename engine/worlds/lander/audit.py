"""What an audit needs to know of flights: an answer's class, and whether the whole flight is better."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Question, Window
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.lander.flight import RANKS, Result, outcome
from otherwise.engine.worlds.lander.world import LanderWorld

THINGS, GAIN_TITLE = "flights", "Gain in the window"
SETTINGS = {"goal": "paper"}  # `row` judges the whole flight of an answer that was found for its window
SITUATIONS = ("high, over 1", "middle, 0.5-1", "low, 0.2-0.5", "near the ground")
SUCCESSES = [ending for ending in RANKS if ending.startswith("landed")]
FAILURES = [ending for ending, rank in RANKS.items() if not rank]


def cases(episode: LanderEpisode) -> Iterable[tuple[int | None, Window | None]]:
    return [(None, None)]


def row(explanation: Explanation, world: LanderWorld) -> dict[str, Any]:
    """Recorded actions cannot react to a change and seldom land after one, so the autopilot flies on too."""
    before = Result(outcome(world.episode), float(world.episode.rewards.sum()))
    results, found = {"before": before}, dict[str, Any](better_with=None)
    if explanation.found:
        details = explanation.answer.details
        problem = world.problem(Question(after="autopilot", settings=SETTINGS), explanation.window)
        after = Result(details["ending"]["counterfactual"], details["return"]["counterfactual"])
        plan = explanation.answer.tail["actions"][None, : problem.steps]
        steered = rollout(problem, plan, exact=True).trace[0].result()
        results, found = results | {"after": after, "autopilot": steered}, found | _change(explanation)
        if after.better_than(before):
            found["better_with"] = "recorded"
        elif steered.better_than(before):
            # For a mere rise in return, the change must beat the autopilot taking over without it.
            alone = rollout(problem, problem.unchanged(), exact=True).trace[0].result()
            found["return_autopilot_alone"] = alone.total
            if before.ends_worse_than(steered) or steered.better_than(alone):
                found["better_with"] = "autopilot"
    for arm, result in results.items():
        found |= {f"ending_{arm}": result.ending, f"return_{arm}": result.total}
    return found | {"better": found["better_with"] is not None}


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
