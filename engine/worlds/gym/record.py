"""A recording that is proven to replay, and copies of its environment at any step."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from threading import Lock, Thread

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.explanation import Arm
from otherwise.engine.workers import threads
from otherwise.engine.worlds.gym.copies import REWARD, Cloned, Copy, Hosted, Start
from otherwise.engine.worlds.gym.episode import GymEpisode
from otherwise.engine.worlds.gym.replay import branches_exactly, replayed, root_of

MOST_STEPS = 10_000
KEPT_COPIES = 3
SLOW_STEP_S = 40e-6  # a message to another process and back takes about as long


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

    @property
    def trunk(self) -> "Trunk":
        """Raises Unanswerable."""
        return _trunk(self)

    def arm(self) -> Arm:
        return {"actions": self.actions, "observations": self.observations, "rewards": self.rows[:, REWARD]}


class Trunk:
    """Copies of the environment along a recording: to branch from, and not to play."""

    def __init__(self, root: Copy, actions: Array) -> None:
        self.root, self._actions, self._copies, self._lock = root, actions, {0: root}, Lock()

    def at(self, step: int) -> Copy:
        with self._lock:
            if step not in (copies := self._copies):
                copy = copies[nearest := max(kept for kept in copies if kept < step)].branch()
                copy.send(self._actions[nearest:step])
                copy.receive()
                for older in list(copies)[1:-KEPT_COPIES]:
                    del copies[older]
                copies[step] = copy
            return copies[step]


@lru_cache(maxsize=6)
def _trunk(record: Record) -> Trunk:
    """Few records keep theirs, since a copy may be a process."""
    return Trunk(root_of(record.replay, record.actions), record.actions)


@lru_cache(maxsize=1)
def spare_trunks(record: Record) -> list[Trunk]:
    """For slow clones, one on each other core. Each joins the list when ready, and changes no answer."""
    trunks: list[Trunk] = []

    def start() -> None:
        with suppress(Exception):  # the environment cannot be made in another process
            if branches_exactly(root := Hosted(record.replay.start), record.rows, record.actions):
                trunks.append(Trunk(root, record.actions))

    if type(record.trunk.root) is Cloned and record.replay.step_seconds > SLOW_STEP_S:
        for _ in range(threads() - 1):
            Thread(target=start, daemon=True).start()
    return trunks
