"""Stable-Baselines3's TD3, set up as well as we know how.

It corrects the recorded action, sees that action and the time left, and pays for each change at once.
Observations and rewards are normalised, and the learning rate is the library's own. Diabetes runs on our
kernel, so that simglucose's slowness does not count against it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from paper_protocol.scoring import ROLLOUTS
from paper_protocol.window import STEPS, Result, Window
from stable_baselines3 import TD3
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

TRANSITIONS = 12_000  # with an update for each


class WindowEnv(gym.Env):
    """An episode is a random window."""

    def __init__(self, windows: Sequence[Window]) -> None:
        self.windows, size = windows, windows[0].actions.shape[1]
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (len(windows[0].observation) + size + 1,))
        self.action_space = gym.spaces.Box(-1, 1, (size,))

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self.window = self.windows[self.np_random.integers(len(self.windows))]
        self.run, self.actions, self.step_count = self.window.start(), self.window.actions.copy(), 0
        return self._observed(), {}

    def step(self, correction: np.ndarray) -> tuple[Any, float, bool, bool, dict]:
        (low, high), step, paid = self.window.span, self.step_count, self.window.distance(self.actions)
        # Cubed, since most of the good corrections are small.
        self.actions[step] = np.clip(self.actions[step] + correction**3 * (high - low), low, high)
        reward = self.run.step(self.actions[step]) - self.window.distance(self.actions) + paid
        self.step_count += 1
        return self._observed(), reward, self.run.over or self.step_count == STEPS, False, {}

    def _observed(self) -> np.ndarray:
        recorded = self.window.actions[min(self.step_count, STEPS - 1)]
        return np.r_[self.run.observation, recorded, self.step_count / STEPS].astype(np.float32)


def peer_rollouts(windows: Sequence[Window], seed: int, share: float) -> Callable[[Window], list[Result]]:
    """Trains it. On a window, it is played once as it is and nine times with its exploration noise."""
    size, env = windows[0].actions.shape[1], VecNormalize(DummyVecEnv([lambda: WindowEnv(windows)]))
    noise = NormalActionNoise(np.zeros(size), np.full(size, 0.2))
    options = {"policy_kwargs": {"net_arch": [64, 64]}, "learning_starts": 1000, "batch_size": 128}
    model = TD3("MlpPolicy", env, action_noise=noise, seed=seed, device="cpu", **options)
    model.learn(round(TRANSITIONS * share))

    def play(window: Window, noisy: bool) -> Result:
        own, over = WindowEnv([window]), False
        observation, _ = own.reset()
        while not over:
            correction = model.predict(env.normalize_obs(observation), deterministic=True)[0]
            observation, _, over, _, _ = own.step((correction + noisy * noise()).clip(-1, 1))
        return window.replay(own.actions)

    return lambda window: [play(window, number > 0) for number in range(ROLLOUTS)]
