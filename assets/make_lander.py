"""Remakes the lander's trained agent and its sample flights."""

import tempfile
from collections.abc import Callable
from itertools import count
from pathlib import Path

import numpy as np

from otherwise.engine.files import ASSETS, write_atomically
from otherwise.engine.readers.agents import load_agent, save_agent
from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.lander.flight import Flight
from otherwise.engine.worlds.lander.lander import Pilot
from otherwise.engine.worlds.lander.pilots import autopilot, flawed, fly
from otherwise.engine.worlds.lander.recorder import to_table
from otherwise.engine.worlds.lander.world import LanderWorld

AGENT = ASSETS / "agents" / "lander.safetensors"
TRAINING_STEPS = 600_000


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


def first_flight(pilot_for: Callable[[int], Pilot], wanted: Callable[[Flight], bool]) -> LanderEpisode:
    """Of the flights from seeds 0, 1, 2, ..."""
    episodes = (fly(pilot_for(seed), seed) for seed in count())
    return next(episode for episode in episodes if wanted(LanderWorld(episode).record.flight))


def distracted(seed: int) -> Pilot:
    return flawed(autopilot, "distracted", np.random.default_rng(seed))


def hasty(seed: int) -> Pilot:
    """Takes itself for higher than it is."""
    return lambda step, observation: autopilot(
        step, observation + 0.25 * np.eye(8)[1] * (observation[1] > 0.02)
    )


def timid(seed: int) -> Pilot:
    """Takes itself for lower than it is, and so hovers, for its first six seconds."""
    return lambda step, observation: autopilot(step, observation - 0.7 * np.eye(8)[1] * (step < 300))


def make_samples() -> None:
    def off_centre(flight: Flight) -> bool:
        return np.ptp(flight.states[:, 0]) > 0.2

    def tumbles(flight: Flight) -> bool:
        tilt, x = abs(flight.states[-2, 4]), abs(flight.states[-1, 0])
        return flight.ending == "crashed" and tilt > 0.6 and 0.25 < x < 0.7

    def nearly_lands(flight: Flight) -> bool:
        return flight.ending == "crashed" and off_centre(flight) and abs(flight.states[-1, 0]) < 0.3

    def lands_hard(flight: Flight) -> bool:
        return flight.ending == "landed" and off_centre(flight) and (flight.touchdown_speed or 0) > 0.33

    samples = {
        "crash": [first_flight(distracted, tumbles)],
        "near-miss": [first_flight(distracted, nearly_lands)],
        "hard-landing": [first_flight(hasty, lands_hard)],
        "wasteful-hover": [
            first_flight(timid, lambda flight: flight.ending == "landed" and off_centre(flight))
        ],
        "ppo-agent": [fly(load_agent(AGENT, "lander"), seed) for seed in range(6)],
    }
    for name, episodes in samples.items():
        write_atomically(ASSETS / "samples" / "lander" / f"{name}.csv", to_table(episodes).encode())


def make() -> None:
    make_agent()
    make_samples()


if __name__ == "__main__":
    make()
