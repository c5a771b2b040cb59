"""Small agents for Gymnasium's own tasks, trained briefly by random search, and their sample episodes."""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import gymnasium
import numpy as np

from otherwise import engine
from otherwise.engine.agent import Agent, Network
from otherwise.engine.files import ASSETS

# The hidden units, the steps of training, the most of one episode in it, and the size of a trial's change.
TRAINING = {
    "Pendulum-v1": (8, 500_000, 200, 0.6),
    "MountainCarContinuous-v0": (0, 30_000, 999, 0.2),
    "BipedalWalker-v3": (0, 300_000, 400, 0.05),
    "Hopper-v5": (0, 200_000, 600, 0.04),
    "Reacher-v5": (0, 200_000, 50, 0.02),
    "HalfCheetah-v5": (0, 200_000, 250, 0.04),
}
SAMPLES = {
    "pendulum": ("Pendulum-v1", (3, 4, 2)),
    "walker": ("BipedalWalker-v3", (0, 1)),
    "hopper": ("Hopper-v5", (3, 2)),
}
DIRECTIONS, KEPT = 8, 4


def trained(name: str, seed: int) -> Network:
    """By augmented random search (Mania, Guy and Recht, 2018), stopped long before it is good."""
    hidden, steps, horizon, size = TRAINING[name]
    env, rng = gymnasium.make(name), np.random.default_rng(seed)
    inputs, outputs = env.observation_space.shape[0], env.action_space.shape[0]
    shapes = [(hidden, inputs + 1), (outputs, hidden + 1)] if hidden else [(outputs, inputs + 1)]
    layers = [rng.normal(0, size, shape) for shape in shapes]
    seen, mean, spread = [], np.zeros(inputs), np.ones(inputs)

    def network(layers: list[np.ndarray]) -> Network:
        weights = {f"w{n}": layer[:, :-1] for n, layer in enumerate(layers)}
        weights |= {f"b{n}": layer[:, -1] for n, layer in enumerate(layers)}
        weights["w0"] = weights["w0"] / spread
        weights["b0"] = weights["b0"] - weights["w0"] @ mean
        return Network(
            {key: np.ascontiguousarray(w, np.float32) for key, w in weights.items()}, "tanh", False
        )

    def worth(changes: list[np.ndarray], sign: int, start: int) -> float:
        trial = network([layer + sign * size * change for layer, change in zip(layers, changes, strict=True)])
        observations, rewards = run(env, trial, start, horizon)
        seen.extend(observations)
        # Neither standing still nor a fall may drown the progress that is made.
        return np.clip(rewards, -20, None).sum() - len(rewards) * (name == "Hopper-v5")

    while len(seen) < steps:
        changes = [[rng.normal(size=shape) for shape in shapes] for _ in range(DIRECTIONS)]
        starts = rng.integers(2**31, 2**32, DIRECTIONS).tolist()
        results = np.array(
            [[worth(c, sign, s) for sign in (1, -1)] for c, s in zip(changes, starts, strict=True)]
        )
        slopes = results[:, 0] - results[:, 1]
        best = np.argsort(-np.abs(slopes))[:KEPT]
        for n in range(len(layers)):
            step = sum(slopes[k] * changes[k][n] for k in best) / (np.abs(slopes[best]).sum() + 1e-9)
            layers[n] = layers[n] + size * step
        mean, spread = np.mean(seen[::10], axis=0), np.std(seen[::10], axis=0) + 0.02
    return network(layers)


def run(env: gymnasium.Env, network: Network, seed: int, steps: int = 10_000) -> tuple[list, list]:
    observations, rewards, space = [env.reset(seed=seed)[0]], [], env.action_space
    for _ in range(steps):
        action = network(observations[-1][None])[0].clip(space.low, space.high).astype(np.float32)
        observation, reward, terminated, truncated, _ = env.step(action)
        observations.append(observation)
        rewards.append(reward)
        if terminated or truncated:
            break
    return observations, rewards


def record(name: str, network: Network, seeds: Iterable[int], folder: Path) -> None:
    with engine.RecordEpisodes(gymnasium.make(name), folder) as env:
        for seed in seeds:
            run(env, network, seed)


def make() -> None:
    for sample, (name, seeds) in SAMPLES.items():
        network = trained(name, 0)
        engine.save_agent(Agent(None, network), ASSETS / "agents" / f"{sample}.safetensors")
        with tempfile.TemporaryDirectory() as folder:
            record(name, network, seeds, Path(folder))
            shutil.make_archive(str(ASSETS / "samples" / "gym" / sample), "zip", folder, "data")
