from pathlib import Path

import gymnasium
import numpy as np
import pytest

from otherwise.engine import load, open_world
from otherwise.engine.files import ASSETS


@pytest.fixture(scope="session")
def sample():
    """A shipped flight or, in its place, one of an erratic pilot that no agent reproduces."""

    def opened(name):
        own = Path(__file__).with_name("flights") / f"{name}.csv"
        return open_world(load(own if own.exists() else ASSETS / "samples" / "lander" / f"{name}.csv"))

    return opened


@pytest.fixture(scope="session")
def stock():
    """Gymnasium's own observations and rewards for some actions, until the episode ends."""

    def replay(seed, actions, **world):
        env = gymnasium.make("LunarLander-v3", continuous=True, **world)
        observations, rewards = [env.reset(seed=seed)[0]], []
        for action in np.asarray(actions, np.float32):
            observation, reward, over, _, _ = env.step(action)
            observations.append(observation)
            rewards.append(reward)
            if over:
                break
        return np.array(observations[:-1]), np.array(rewards)

    return replay
