"""The paper's method as published: Stable-Baselines3's TD3 on stock simglucose and Gymnasium."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from paper_protocol.scoring import ROLLOUTS
from paper_protocol.window import STEPS, Pilot, Window
from stable_baselines3 import TD3
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

BUDGETS = {"glucose": (1000, 50), "lander": (500, 20)}  # of the single settings: rounds, and updates in each


class WindowEnv(gym.Env):
    """An episode is a random window. The distance is charged on its last step."""

    def __init__(self, windows: Sequence[Window]) -> None:
        self.windows = windows
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, windows[0].observation.shape)
        self.action_space = gym.spaces.Box(*windows[0].span, windows[0].actions.shape[1:])

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self.window = self.windows[self.np_random.integers(len(self.windows))]
        self.run, self.actions = self.window.start(stock=True), []
        return self.run.observation, {}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict]:
        reward = self.run.step(action)
        self.actions.append(action.copy())
        over = self.run.over or len(self.actions) == STEPS
        charge = self.window.distance(np.array(self.actions)) if over else 0
        return self.run.observation, reward - charge, over, False, {}


def peer_pilots(windows: Sequence[Window], seed: int, share_of_budget: float) -> list[Pilot]:
    """The trained policy, and nine times the same with its exploration noise."""
    world, size = windows[0].world_name, windows[0].actions.shape[1]
    rounds, updates = BUDGETS[world]
    env = VecNormalize(
        DummyVecEnv([lambda: WindowEnv(windows)]), norm_obs=world == "glucose", norm_reward=False
    )
    model = TD3(
        "MlpPolicy",
        env,
        learning_rate=1e-5,
        buffer_size=300_000,
        learning_starts=100,
        batch_size=256,
        tau=0.005,
        gamma=0.99,
        train_freq=(1, "episode"),
        gradient_steps=updates,
        action_noise=NormalActionNoise(np.zeros(size), np.full(size, 0.1)),
        policy_delay=2,
        target_policy_noise=0.2,
        target_noise_clip=0.5,
        policy_kwargs={"net_arch": [256, 64]},
        seed=seed,
        device="cpu",
    )
    model.learn(round(rounds * share_of_budget) * STEPS)

    def plain(observation: np.ndarray) -> np.ndarray:
        return model.predict(env.normalize_obs(observation), deterministic=True)[0]

    def noisy(observation: np.ndarray) -> np.ndarray:
        scaled = model.policy.scale_action(plain(observation)) + model.action_noise()
        return model.policy.unscale_action(scaled.clip(-1, 1))

    return [plain, *[noisy] * (ROLLOUTS - 1)]
