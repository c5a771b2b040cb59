"""Agents that fail in different ways, as functions of n observations. None is random."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from otherwise.engine import load_agent
from otherwise.engine.agent import Agent
from otherwise.engine.readers.agents import shipped_agent
from otherwise.engine.worlds.lander.pilots import batched_autopilot

KINDS = ("sinking", "steering", "tilted", "sluggish", "damaged", "half-damaged")
LANDER = "LunarLanderContinuous-v3"
# RL Baselines3 Zoo's for this task, with the larger minibatches and rate that learn sooner on a CPU.
PPO_SETTINGS = {
    "n_steps": 256,
    "batch_size": 256,
    "n_epochs": 4,
    "gamma": 0.999,
    "gae_lambda": 0.98,
    "learning_rate": 1e-3,
}


def flawed_agent(kind: str, rng: np.random.Generator) -> Agent:
    """The autopilot with signals misread, or the shipped network with noise in its weights."""
    if "damaged" in kind:
        agent, size = shipped_agent("lander"), rng.uniform(0.3, 0.5) * (0.6 if "half" in kind else 1)
        weights = {
            n: np.float32(w + size * w.std() * rng.normal(size=w.shape))
            for n, w in agent.network.weights.items()
        }
        return replace(agent, network=replace(agent.network, weights=weights), name=kind)
    scale, shift = np.ones(8), np.zeros(8)
    if kind == "sinking":
        scale[3] = rng.uniform(0.55, 0.85)
    elif kind == "steering":
        scale[[0, 2]] = rng.uniform(0, 0.6), rng.uniform(0.1, 0.5)
    elif kind == "tilted":
        shift[4], scale[3] = rng.choice([-1, 1]) * rng.uniform(0.06, 0.12), rng.uniform(0.7, 1)
    else:
        scale[[4, 5]] = rng.uniform(0.2, 0.5), rng.uniform(0.05, 0.3)
    return replace(load_agent(lambda seen: batched_autopilot(0, seen * scale + shift), "lander"), name=kind)


def ppo_envs(seed: int):
    from stable_baselines3.common.env_util import make_vec_env

    # With a render mode, which is the default here, exhaust particles pile up and slow Box2D.
    return make_vec_env(LANDER, 16, seed=seed, env_kwargs={"render_mode": None})


def half_trained(folder: Path, seed: int, checkpoints: Sequence[int]) -> list[Path]:
    """One PPO run's zips after so many steps, which the folder keeps for next time."""
    paths = [folder / f"ppo-{seed}-{steps}.zip" for steps in checkpoints]
    if not all(path.exists() for path in paths):
        import torch
        from stable_baselines3 import PPO
        from stable_baselines3.common.vec_env import VecNormalize

        torch.set_num_threads(1)
        envs = VecNormalize(ppo_envs(seed), norm_obs=False, gamma=PPO_SETTINGS["gamma"])
        model = PPO("MlpPolicy", envs, seed=seed, **PPO_SETTINGS)
        for path, steps in zip(paths, checkpoints, strict=True):
            model.learn(steps - model.num_timesteps, reset_num_timesteps=False).save(path)
    return paths
