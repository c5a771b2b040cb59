"""New episodes of a recording's environment, in which its agent is tried and repaired."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError, Unanswerable
from otherwise.engine.question import Question
from otherwise.engine.repairing.task import Task
from otherwise.engine.worlds.gym.episode import GymEpisode
from otherwise.engine.worlds.gym.making import Factory
from otherwise.engine.worlds.gym.outcome import SUCCESSES, rows_of
from otherwise.engine.worlds.gym.spaces import Actions, flat
from otherwise.engine.worlds.gym.world import GymWorld


def task(episodes: Sequence[GymEpisode], settings: Mapping[str, Any]) -> Task:
    world = GymWorld(episodes[0])
    try:
        record = world.record
    except Unanswerable as refusal:
        raise InputError(f"{episodes[0].name}: {refusal}") from None
    judge = world.judge(Question(settings=dict(settings)), episodes)
    returns, space = [episode.rewards.sum() for episode in episodes], world.space

    def ending(observations: Array, rewards: Array, terminated: bool) -> str:
        return judge.ending(rows_of(observations, rewards, terminated))

    return Task(
        environments=[partial(Flat, record.replay.start.factory, space, len(world.names))],
        steps=record.longest,
        signals=world.names,
        low=space.low,
        high=space.high,
        rulebook=world.rulebook,
        ending=ending,
        successes=SUCCESSES,
        good_return=max(float(np.ptp(returns)), float(np.abs(returns).mean()), 1e-6),
        choices=space.choices,
    )


class Flat(gymnasium.Wrapper):
    """Its observations and actions are rows of numbers."""

    def __init__(self, factory: Factory, space: Actions, signals: int) -> None:
        super().__init__(factory())
        self._space = space
        if self.observation_space.shape != (signals,):
            self.observation_space = Box(-np.inf, np.inf, (signals,), np.float64)

    @property
    def spec(self) -> Any:  # type: ignore[override]
        """A dataset of its episodes names the environment within."""
        return self.env.spec

    def reset(self, **options: Any) -> tuple[Any, dict]:
        observation, info = self.env.reset(**options)
        return flat(observation), info

    def step(self, action: Any) -> tuple:
        observation, *rest = self.env.step(self._space.native(np.reshape(action, (1, -1)))[0])
        return flat(observation), *rest
