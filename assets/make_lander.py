"""Remakes the lander's trained agent and its sample flights."""

import tempfile
from pathlib import Path

from otherwise.engine.files import ASSETS, write_atomically
from otherwise.engine.readers.agents import load_agent, save_agent
from otherwise.engine.worlds.lander.pilots import fly
from otherwise.engine.worlds.lander.recorder import to_table
from otherwise.engine.worlds.lander.samples import sample_agent

AGENT = ASSETS / "agents" / "lander.safetensors"
TRAINING_STEPS = 600_000
SEEDS = {
    "crash": [139],
    "near-miss": [116],
    "hard-landing": [0],
    "wasteful-hover": [6],
    "ppo-agent": range(6),
}


def make_agent() -> None:
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    torch.set_num_threads(1)
    # With a render mode, which is the default here, exhaust particles pile up and slow Box2D tenfold.
    landers = make_vec_env("LunarLanderContinuous-v3", n_envs=32, seed=0, env_kwargs={"render_mode": None})
    model = PPO(
        "MlpPolicy",
        landers,
        n_steps=256,
        batch_size=512,
        n_epochs=6,
        learning_rate=lambda left: 2e-3 * left,
        gamma=0.995,
        gae_lambda=0.97,
        seed=0,
    ).learn(TRAINING_STEPS)
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "ppo.zip"))
        save_agent(load_agent(Path(folder, "ppo.zip"), "lander"), AGENT)


def make_samples() -> None:
    samples = {name: [fly(sample_agent(name), seed) for seed in seeds] for name, seeds in SEEDS.items()}
    for name, episodes in samples.items():
        write_atomically(ASSETS / "samples" / "lander" / f"{name}.csv", to_table(episodes).encode())


def make() -> None:
    make_agent()
    make_samples()


if __name__ == "__main__":
    make()
