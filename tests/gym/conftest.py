import gymnasium
import numpy as np
import pytest

from otherwise.engine import RecordEpisodes

QUICK = {"effort": 0.05}
OWN = '''
import gymnasium
import numpy as np


class Cart(gymnasium.Env):
    """A cart in a wind, which should stay near 0."""

    action_space = gymnasium.spaces.Box(-1, 1, (1,))
    observation_space = gymnasium.spaces.Dict(
        speed=gymnasium.spaces.Box(-99, 99, (1,), float), place=gymnasium.spaces.Box(-99, 99, (2,), float)
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.v = (options or {}).get("x", self.np_random.uniform(-1, 1)), 0.0
        return self.seen(), {}

    def seen(self):
        return {"speed": np.array([self.v]), "place": np.array([self.x, abs(self.x)])}

    def wind(self):
        return self.np_random.normal(0, 0.01)

    def step(self, action):
        self.v += 0.05 * float(action[0]) + self.wind()
        self.x += self.v
        return self.seen(), 1 - abs(self.x) / 3, abs(self.x) > 3, False, {}


def make():
    return gymnasium.wrappers.TimeLimit(Cart(), 60)


def agent(observations):
    return np.clip(-0.3 * observations[:, :1] - observations[:, 2:], -1, 1)
'''


def act(env, seed, steps=40, policy=None, **reset):
    """One episode, of random actions unless there is a policy."""
    observation, _ = env.reset(seed=seed, **reset)
    env.action_space.seed(seed or 0)
    for _ in range(steps):
        observation, _, terminated, truncated, _ = env.step(
            policy(observation) if policy else env.action_space.sample()
        )
        if terminated or truncated:
            return


def stock(env, seed, actions):
    """The observations, the rewards, and whether the last step ends the episode."""
    seen, rewards, over = [env.reset(seed=seed)[0]], [], False
    for action in actions:
        assert not over
        observation, reward, terminated, truncated, _ = env.step(
            action if isinstance(action, int) else np.array(action, np.float32)
        )
        seen.append(observation)
        rewards.append(float(reward))
        over = terminated or truncated
    return seen[:-1], rewards, over


@pytest.fixture
def recorded(tmp_path):
    def record(env, seeds=(0,), **how):
        folder = tmp_path / f"runs{len(list(tmp_path.iterdir()))}"
        with RecordEpisodes(gymnasium.make(env) if isinstance(env, str) else env, folder) as recorder:
            for seed in seeds:
                act(recorder, seed, **how)
        return folder

    return record


@pytest.fixture(scope="session")
def own_file(tmp_path_factory):
    (path := tmp_path_factory.mktemp("own") / "cart.py").write_text(OWN)
    return path


@pytest.fixture(scope="session")
def own(own_file):
    import runpy
    from types import SimpleNamespace

    return SimpleNamespace(**runpy.run_path(str(own_file)))
