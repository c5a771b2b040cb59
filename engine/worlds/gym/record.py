"""A recording that is proven to replay, and copies of its environment at any step."""

from collections.abc import Sequence
from functools import lru_cache
from threading import Lock

import numpy as np

from otherwise.engine.explanation import Arm
from otherwise.engine.worlds.gym.copies import REWARD, Copy, Start
from otherwise.engine.worlds.gym.episode import GymEpisode
from otherwise.engine.worlds.gym.replay import replayed, root_of

MOST_STEPS = 10_000
KEPT_COPIES = 3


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
        self.longest = min(limit or max(1000, 2 * episode.steps), MOST_STEPS)
        more = max(self.longest - episode.steps, 0) * episode.terminated
        self.plan = np.vstack([self.actions, np.tile(self.space.rest, (more, 1))])
        self._lock = Lock()

    def copy_at(self, step: int) -> Copy:
        """To branch from, and not to play."""
        with self._lock:
            if step not in (copies := _kept_copies(self)):
                copy = copies[nearest := max(kept for kept in copies if kept < step)].branch()
                copy.send(self.actions[nearest:step])
                copy.receive()
                for older in list(copies)[1:-KEPT_COPIES]:
                    del copies[older]
                copies[step] = copy
            return copies[step]

    def arm(self) -> Arm:
        return {"actions": self.actions, "observations": self.observations, "rewards": self.rows[:, REWARD]}


@lru_cache(maxsize=6)
def _kept_copies(record: Record) -> dict[int, Copy]:
    """By step. Few records keep theirs, since a copy may be a process."""
    return {0: root_of(record.replay, record.actions)}
