"""A recording that is proven to replay, and copies of its environment at any step."""

from collections.abc import Sequence
from functools import cached_property
from threading import Lock

import numpy as np

from otherwise.engine.explanation import Arm
from otherwise.engine.worlds.gym.copies import REWARD, Copy, Start
from otherwise.engine.worlds.gym.episode import GymEpisode
from otherwise.engine.worlds.gym.replay import replayed, root_of

MOST_STEPS = 10_000
KEPT_COPIES = 16


class Record:
    def __init__(
        self,
        episode: GymEpisode,
        start: Start,
        signals: Sequence[str],
        parts: Sequence[str],
        limit: int | None,
    ) -> None:
        """`limit` is the environment's time limit. Raises Unanswerable."""
        self.replay, self.space = replayed(start, episode, signals), start.actions
        self.signals, self.parts, self.actions = signals, parts, episode.actions
        self.rows, self.observations = self.replay.rows, self.replay.observations
        # Another arm may outlast a recording that terminated; one that was cut short cuts it short too.
        longest = min(limit or max(1000, 2 * episode.steps), MOST_STEPS)
        more = max(longest - episode.steps, 0) * episode.terminated
        self.plan = np.vstack([self.actions, np.tile(self.space.rest, (more, 1))])
        self._copies: dict[int, Copy] = {}
        self._lock = Lock()

    @cached_property
    def root(self) -> Copy:
        return root_of(self.replay, self.actions)

    def copy_at(self, step: int) -> Copy:
        """To branch from, and not to play."""
        with self._lock:
            if step not in self._copies:
                nearest = max((kept for kept in self._copies if kept < step), default=0)
                copy = self._copies.get(nearest, self.root).branch()
                if step:
                    copy.send(self.actions[nearest:step])
                    copy.receive()
                self._copies = dict([*self._copies.items(), (step, copy)][-KEPT_COPIES:])
            return self._copies[step]

    def arm(self) -> Arm:
        return {"actions": self.actions, "observations": self.observations, "rewards": self.rows[:, REWARD]}
