"""The lander's policy, refinement and speed, on flights that training never saw."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

import gymnasium
import numpy as np
import typer

from otherwise.engine import Question, explain, fly, load_policy, open_world
from otherwise.engine.archive import Archive
from otherwise.engine.worlds.lander import sampler
from otherwise.engine.worlds.lander.pilots import FLAWS, autopilot, flawed
from otherwise.engine.worlds.lander.solvers.refinement import refine

IMPROVED = 0.1
BUDGET = 5.0
REFERENCE_EFFORT = 20
PAPER = {"goal": "paper"}  # the return over the window, which the policy was trained for


def windows(count: int, seed: int) -> Iterator[tuple]:
    """Training has neither these seeds and gravities, nor the plain autopilot, dice or dead stick."""
    rng = np.random.default_rng([seed, 55])
    while count:
        pilots = [autopilot, lambda *_: rng.uniform(-1, 1, 2), lambda *_: (0, 0)]
        pilots += [flawed(autopilot, flaw, rng) for flaw in FLAWS[:3]]
        flight = fly(pilots[count % len(pilots)], int(rng.integers(2**31)), rng.uniform(-11.9, -4), steps=300)
        if window := sampler.window(world := open_world(flight), rng):
            count -= 1
            yield world, window


def long_anneal(world, window) -> float:
    """The best gain within BUDGET on the flight model, for many times the usual effort."""
    archive = Archive(world.problem(Question(max_distance=BUDGET, settings=PAPER), window))
    refine(archive, REFERENCE_EFFORT)
    return archive.gain[archive.distance <= BUDGET].max()


def restless(step: int, observation: np.ndarray):
    """Lands, and never lets the lander rest: the dearest flight to replay."""
    return (0, 0.6 * (-1) ** (step // 3)) if observation[6:].all() else autopilot(step, observation)


def stock_cpu_seconds(episode) -> float:
    env, start = gymnasium.make("LunarLander-v3", continuous=True), time.process_time()
    env.reset(seed=episode.seed)
    for action in episode.actions:
        env.step(action)
    return time.process_time() - start


def cpu_seconds(world, window) -> float:
    start = time.process_time()
    explain(world, window)
    return time.process_time() - start


def main(
    count: int = 300, seed: int = 0, policy: Path | None = None, as_json: bool = typer.Option(False, "--json")
) -> None:
    actor, cases = policy and load_policy(policy), list(windows(count, seed))
    alone = np.array([explain(*case, policy_only=True, policy=actor, **PAPER).gain for case in cases])
    few = cases[: count // 12]
    within = [
        [
            explain(*case, max_distance=BUDGET, policy_only=only, policy=actor, **PAPER).gain
            for only in (True, False)
        ]
        + [long_anneal(*case)]
        for case in few
    ]
    policy_gain, refined_gain, reference_gain = np.sum(within, axis=0)
    long = open_world(fly(restless, 5))
    assert long.steps == 1000
    figures = {
        "stock_cpu_seconds_for_1000_steps": stock_cpu_seconds(long.episode),
        "windows": count,
        "policy_improved": np.mean(alone > IMPROVED),
        "policy_share_of_long_anneal": policy_gain / reference_gain,
        "refined_share_of_long_anneal": refined_gain / reference_gain,
        "median_cpu_seconds": np.median([cpu_seconds(*case) for case in few]),
        "longest_cpu_seconds_in_1000_steps": max(cpu_seconds(long, (a, a + 20)) for a in range(0, 981, 140)),
    }
    print(json.dumps(figures, indent=None if as_json else 2))


if __name__ == "__main__":
    typer.run(main)
