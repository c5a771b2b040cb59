"""Explanations in six of Gymnasium's tasks, for agents and episodes that nothing was tuned on.

Each answer is replayed in stock Gymnasium. The search races plain CMA-ES over the window's actions,
which has the same simulator, the same distance and twice the steps. `--policies` also trains a policy a task.
"""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np
import typer
from cmaes import CMA

from otherwise import engine
from otherwise.engine import Question
from otherwise.engine.agent import Agent
from otherwise.engine.files import ASSETS
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.gym.simulator import EnvSimulator

sys.path.append(str(ASSETS))
import make_gym

EFFORTS = (0.12, 0.35, 1, 2)
simulated = [0]


def count_steps():
    trace = EnvSimulator.trace

    def counted(simulator):
        simulated[0] += int((result := trace(simulator)).lengths.sum())
        return result

    EnvSimulator.trace = counted


def measured(work):
    """Its result, and the steps that it simulated."""
    before = simulated[0]
    return work(), simulated[0] - before


def stock_difference(name, earlier, explanation):
    """A used BipedalWalker differs from a new one, so the dataset's earlier episodes are played first."""
    env, arm = gymnasium.make(name), explanation.counterfactual
    for episode in earlier if name.startswith("Bipedal") else ():
        env.reset(seed=episode.seed)
        for action in episode.actions.astype(np.float32):
            env.step(action)
    seen, rows = env.reset(seed=explanation.episode.seed)[0], []
    for action in arm["actions"].astype(np.float32):
        after, reward, terminated, truncated, _ = env.step(action)
        rows.append([*seen, reward])
        seen = after
    difference = np.abs(np.array(rows, float) - np.column_stack([arm["observations"], arm["rewards"]])).max()
    gain = np.array(rows, float)[:, -1].sum() - explanation.episode.rewards.sum()
    return float(difference) if terminated or truncated else np.inf, float(gain)


def plain_cma(problem, distance, steps):
    """Its first samples lie at about the distance, and any that is farther is scaled back to it."""
    recorded, began, best = problem.unchanged()[0], simulated[0], 0.0
    strategy = CMA(recorded.ravel(), distance / (problem.steps * np.sqrt(recorded.shape[1])), seed=0)
    while simulated[0] - began < steps:
        points = np.array([strategy.ask() for _ in range(strategy.population_size)])
        played = rollout(problem, problem.project(points.reshape(-1, *recorded.shape)), exact=True)
        strategy.tell(list(zip(points, -played.gain, strict=True)))
        best = np.max(played.gain, where=played.allowed, initial=best)
    return best, simulated[0] - began


def race(world, agent, window):
    """The share of the peer's steps in which the search reaches the peer's gain; infinite if it does not."""
    distance = 0.1 * (window[1] - window[0]) * np.linalg.norm(world.space.high - world.space.low)

    def ours(effort):
        return measured(
            lambda: engine.explain(world, window, agent=agent, max_distance=distance, effort=effort)
        )

    usual, steps = ours(1)
    peer, spent = plain_cma(
        world.problem(Question(max_distance=distance), window, agent), distance, 2 * steps
    )
    tries = ((usual, steps) if effort == 1 else ours(effort) for effort in EFFORTS)
    share = next((took / spent for answer, took in tries if answer.gain >= peer), np.inf)
    return {"share": share, "gain": usual.gain, "peer_gain": peer}


def with_policy(worlds, agent):
    """Trained on all episodes but the last two, and asked about three windows of each of those."""
    policy = engine.train("gym", episodes=[world.episode for world in worlds[:-2]], agent=agent)
    ways = {
        "search": {},
        "policy_and_search": {"policy": policy},
        "policy": {"policy": policy, "policy_only": True},
    }
    gains = {way: [] for way in ways}
    for world in worlds[-2:]:
        distance = 2 * np.linalg.norm(world.space.high - world.space.low)
        for start in np.linspace(0, world.steps - 20, 5, dtype=int)[1:-1].tolist():
            for way, options in ways.items():
                asked = {"agent": agent, "max_distance": distance, "effort": 0.35, **options}
                gains[way].append(engine.explain(world, (start, start + 20), **asked).gain)
    return {way: float(np.mean(own)) for way, own in gains.items()}


def main(
    tasks: list[str] = typer.Argument(None),  # noqa: B008
    episodes: int = 5,
    races: int = 3,
    seed: int = 1,
    policies: bool = False,
    agents: Path | None = typer.Option(None, help="A folder that keeps the trained agents."),  # noqa: B008
):
    count_steps()
    for name in tasks or make_gym.TRAINING:
        with tempfile.TemporaryDirectory() as folder:
            if not (path := Path(agents or folder) / f"{name}-{seed}.safetensors").exists():
                engine.save_agent(Agent(None, make_gym.trained(name, seed)), path)
            agent = engine.load_agent(path)
            make_gym.record(
                name, agent.network, range(1000 * seed, 1000 * seed + episodes), Path(folder) / "runs"
            )
            recorded = engine.load(Path(folder) / "runs").episodes
        result = {"task": name, "steps": [episode.steps for episode in recorded]}
        result["return"] = float(np.mean([episode.rewards.sum() for episode in recorded]))
        if policies:
            result |= with_policy(list(map(engine.open_world, recorded)), agent)
        for number, episode in enumerate(() if policies else recorded):
            for who, own in (("agent", agent), ("no_agent", None)):
                world, began = engine.open_world(episode), time.process_time()
                explanation, steps = measured(lambda: engine.explain(world, agent=own))  # noqa: B023
                seconds = time.process_time() - began
                difference, gain = stock_difference(name, recorded[:number], explanation)
                row = {"better": explanation.found and gain > 0, "gain": gain, "difference": difference}
                row |= {
                    "simulated": steps,
                    "fluke": "butterfly" in explanation.summary,
                    "cpu_seconds": seconds,
                    "imitated": explanation.answer.details["after"] == "imitation",
                }
                if own and number < races:
                    row |= {
                        f"race_{key}": value for key, value in race(world, own, explanation.window).items()
                    }
                for key, value in row.items():
                    result.setdefault(who, {}).setdefault(key, []).append(float(f"{value:.3g}"))
        result["peak_mb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    typer.run(main)
