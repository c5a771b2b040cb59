from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box

from otherwise.engine import fly, load_agent, repair
from otherwise.engine.repairing import learning, mending
from otherwise.engine.repairing.task import Task
from otherwise.engine.rulebook import Rulebook, Signal
from otherwise.engine.worlds.lander.recorder import to_table
from tests.repairing import flawed

RULE = "y > 1.3 -> 0, 0"


class Ledge(gymnasium.Env):
    """A walker near x = 0, which the wind pushes towards an edge at x = 1."""

    observation_space, action_space = Box(-2, 2, (2,)), Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.uniform([-0.2, -0.5], [0.2, 0.8]).astype(np.float32)
        return self.state.copy(), {}

    def step(self, action):
        self.state[0] += 0.4 * (self.state[1] + action[0])
        return self.state.copy(), 1.0, abs(self.state[0]) > 1, False, {}


@pytest.fixture(scope="session")
def ledge():
    signals = {"x": Signal(), "wind": Signal()}
    return Task(
        environments=[lambda: gymnasium.wrappers.TimeLimit(Ledge(), 6)],
        steps=6,
        signals=list(signals),
        low=-np.ones(1),
        high=np.ones(1),
        rulebook=lambda rules: Rulebook(rules, signals, lambda fixed: np.array([fixed.values[0].number])),
        ending=lambda observations, rewards, terminated: "fell" if terminated else "stayed",
        successes=["stayed"],
        good_return=6,
    )


@pytest.fixture(scope="session")
def flights(tmp_path_factory):
    """The path of a recording by each agent."""
    folder = tmp_path_factory.mktemp("flights")
    for agent in (flawed.pilot, flawed.restless):
        (folder / f"{agent.__name__}.csv").write_text(to_table([fly(load_agent(agent, "lander"), 3)]))
    return {path.stem: path for path in folder.iterdir()}


def shorten(patch, episodes):
    patch.setattr(learning, "ROUNDS", 1)
    patch.setattr(learning, "UPDATES", 10)
    patch.setattr(mending, "TEST_EPISODES", episodes)
    patch.setattr(mending, "MOST_RULES", 1)
    patch.setattr(mending, "STAGES", [replace(mending.STAGES[0], generations=8)])
    return patch


@pytest.fixture
def short_training(monkeypatch):
    return shorten(monkeypatch, 30)


@pytest.fixture(scope="session")
def mended(flights, tmp_path_factory):
    """A repair, and its folder."""
    out = tmp_path_factory.mktemp("mended")
    with pytest.MonkeyPatch.context() as patch:
        shorten(patch, 10)
        return repair(flights["restless"], flawed.restless, out, RULE, seconds=1e6), out
