"""Whether an answer in a window makes the whole flight better."""

from typing import Any

from otherwise.engine.explanation import Explanation
from otherwise.engine.worlds.lander.flight import Result, outcome
from otherwise.engine.worlds.lander.replay import with_autopilot
from otherwise.engine.worlds.lander.world import LanderWorld


def endings(explanation: Explanation, world: LanderWorld) -> dict[str, Any]:
    """Recorded actions cannot react to a change and seldom land after one, so the autopilot flies on too."""
    before = Result(outcome(world.episode), float(world.episode.rewards.sum()))
    results, row = {"before": before}, dict[str, Any](better_with=None)
    if explanation.found:
        details, start = explanation.answer.details, explanation.window[0]
        after = Result(details["ending"]["counterfactual"], details["return"]["counterfactual"])
        steered = with_autopilot(world.record, start, explanation.answer.tail["actions"]).result()
        results |= {"after": after, "autopilot": steered}
        if after.better_than(before):
            row["better_with"] = "recorded"
        elif steered.better_than(before):
            # For a mere rise in return, the change must beat the autopilot taking over without it.
            alone = with_autopilot(world.record, start, explanation.original["actions"][start:]).result()
            row["return_autopilot_alone"] = alone.total
            if before.ends_worse_than(steered) or steered.better_than(alone):
                row["better_with"] = "autopilot"
    for arm, result in results.items():
        row |= {f"ending_{arm}": result.ending, f"return_{arm}": result.total}
    return row | {"better": row["better_with"] is not None}
