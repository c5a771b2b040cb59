"""What the TD3 policy adds to a default answer: the same questions again, with its weights zeroed."""

import json
from dataclasses import replace

import numpy as np
import typer

from otherwise.engine import explain
from otherwise.engine.counterfactual.policy import shipped_policy
from otherwise.engine.worlds import world_named

GOALS = [("glucose", "risk"), ("lander", "paper"), ("lander", None)]


def shares(name: str, goal: str | None, count: int) -> dict[str, float]:
    """Of the default answers' summed gain, on windows of new episodes."""
    sampler, policy, rng = world_named(name).sampler, shipped_policy(name), np.random.default_rng([2027, 8])
    weights = {layer: 0 * values for layer, values in policy.actor.weights.items()}
    zeroed = replace(policy, actor=replace(policy.actor, weights=weights))
    asked, gains = [{}, {"policy": zeroed}, {"policy_only": True}], []
    while len(gains) < count:
        world = sampler.simulate(rng.choice(sampler.SUBJECTS), rng)
        if window := sampler.window(world, rng):
            gains.append(
                [explain(world, window, **own, **{"goal": goal} if goal else {}).gain for own in asked]
            )
    default, without, alone = np.sum(gains, axis=0)
    return {"search_alone": without / default, "policy_alone": alone / default}


def main(count: int = 60, as_json: bool = typer.Option(False, "--json")):
    result = {f"{name}, {goal or 'whole flight'}": shares(name, goal, count) for name, goal in GOALS}
    print(json.dumps(result, indent=None if as_json else 1))


if __name__ == "__main__":
    typer.run(main)
