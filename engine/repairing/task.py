"""What a world supplies so that an agent can be tried, diagnosed and repaired in it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import gymnasium
import numpy as np

from otherwise.engine.arrays import Array, Indices, Mask
from otherwise.engine.rulebook import Rulebook

Actor = Callable[[Array], Array]  # from n x signals observations to n x parts actions
# By words such as "touch down": the step at which an episode does so, given its observations.
Moments = Mapping[str, Callable[[Array], int | None]]


class Batch(Protocol):
    """Fresh episodes that advance together."""

    def reset(self, seeds: Sequence[int]) -> Array:
        """The first observations. The same seed gives the same start and the same noise."""

    def step(self, rows: Indices, actions: Array) -> tuple[Array, Array, Mask]:
        """One step of the episodes that are still under way: observations, rewards, and which are over."""

    def endings(self) -> list[str]: ...


@dataclass(frozen=True, eq=False)
class Task:
    environments: Sequence[Callable[[], gymnasium.Env]]  # seeds take them in turn; all spaces are flat
    steps: int  # of an episode, at most
    signals: Sequence[str]  # as rules name them
    low: Array
    high: Array
    rulebook: Callable[[Sequence[str]], Rulebook]
    # From each step's next observation, its reward, and whether the last one terminated the episode.
    ending: Callable[[Array, Array, bool], str]
    successes: Sequence[str]  # every other ending is a failure
    good_return: float  # about how much more a good episode earns than a bad one
    choices: int = 0  # of a discrete action, which can be diagnosed but not patched
    things: str = "episodes"
    view: tuple[str, str] | None = None  # two signals that show an episode's path
    throttles: Callable[[Array], Array] = np.asarray  # what actions do, where that is not what they say
    autopilot: Actor | None = None  # a yardstick: a patch should change at most half of what it would
    model: Callable[[], Batch] | None = None  # a fast simulator, which only steers
    moments: Moments | None = None  # at which failures are told apart; by default, half-way through a failure
    episode: Callable[[int, Array, Array, Array], Any] | None = (
        None  # from seed, observations, actions, rewards
    )

    @property
    def full_throttle(self) -> float:
        return float((self.high - self.low).sum() / 2)

    def batch(self, exact: bool, other_noise: bool = False) -> Batch:
        return self.model() if self.model and not exact else StockBatch(self, other_noise)


class StockBatch:
    """In Gymnasium itself. Each episode gets a new environment, since a used one may keep state."""

    def __init__(self, task: Task, other_noise: bool) -> None:
        """With `other_noise`, a seed decides only the start."""
        self._task, self._other_noise = task, other_noise

    def reset(self, seeds: Sequence[int]) -> Array:
        makers = self._task.environments
        self._envs = [makers[seed % len(makers)]() for seed in seeds]
        self._steps: list[list[Any]] = [[] for _ in seeds]
        first = [env.reset(seed=int(seed))[0] for env, seed in zip(self._envs, seeds, strict=True)]
        for row, env in enumerate(self._envs if self._other_noise else ()):
            env.np_random = np.random.default_rng([seeds[row], row + 1])
        return np.array(first)

    def step(self, rows: Indices, actions: Array) -> tuple[Array, Array, Mask]:
        for row, action in zip(rows.tolist(), actions, strict=True):
            self._steps[row].append(self._envs[row].step(action)[:4])
        seen, rewards, terminated, truncated = zip(*(self._steps[row][-1] for row in rows), strict=True)
        return np.array(seen), np.array(rewards, float), np.logical_or(terminated, truncated)

    def endings(self) -> list[str]:
        episodes = (map(np.array, zip(*steps, strict=True)) for steps in self._steps)
        return [self._task.ending(seen, rewards, bool(ends[-1])) for seen, rewards, ends, _ in episodes]
