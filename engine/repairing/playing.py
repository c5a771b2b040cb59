"""`play`: an agent, with or without a patch, through fresh episodes."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.arrays import Array, Indices, Mask
from otherwise.engine.errors import InputError
from otherwise.engine.repairing.task import Actor, Task

FEWEST_EPISODES = 20
# From the episodes' rows, their observations and the agent's actions, to the actions to take.
Mend = Callable[[Indices, NDArray, NDArray], NDArray]


@dataclass(frozen=True, eq=False)
class Steps:
    """A row a step, by episode and then by time."""

    episode: Indices
    observations: Array
    proposed: Array  # by the agent
    actions: Array
    rewards: Array


@dataclass(frozen=True, eq=False)
class Played:
    """An item an episode."""

    task: Task
    seeds: Sequence[int]
    endings: list[str]
    returns: Array
    lengths: Indices
    changes: Array  # of throttle, summed over steps and parts
    last: Array  # the observations after the last step
    kept: Steps | None

    @property
    def failed(self) -> Mask:
        return ~np.isin(self.endings, self.task.successes)

    @property
    def change(self) -> float:
        """Of throttle, in a mean step."""
        return float(self.changes.sum() / self.lengths.sum())

    @property
    def steps(self) -> Steps:
        assert self.kept is not None
        return self.kept

    def rows(self, episode: int) -> slice:
        """Of `steps`."""
        return slice(first := self.lengths[:episode].sum(), first + self.lengths[episode])

    def yardstick(self) -> float:
        """What the autopilot would change in a mean one of these states; without one, full throttle."""
        task, steps = self.task, self.steps
        if not task.autopilot:
            return task.full_throttle
        changes = np.abs(task.throttles(task.autopilot(steps.observations)) - task.throttles(steps.proposed))
        return max(float(changes.sum(axis=1).mean()), 1e-6)


def play(
    task: Task,
    agent: Actor,
    seeds: Sequence[int],
    mend: Mend | None = None,
    exact: bool = False,
    keep: bool = False,
    other_noise: bool = False,
) -> Played:
    """`exact` is in Gymnasium, where `other_noise` keeps only each seed's start. `keep` keeps every step."""
    batch, (totals, changes) = task.batch(exact, other_noise), np.zeros((2, len(seeds)))
    rows, seen, kept = np.arange(len(seeds)), batch.reset(seeds), []
    last, lengths = seen.copy(), np.full(len(seeds), task.steps)
    for step in range(task.steps):
        proposed: NDArray = np.asarray(agent(seen), np.float32)
        actions = proposed
        if not np.isfinite(proposed).all():
            raise InputError(f"The agent's action is not a number, at step {step} of a new episode.")
        if mend:
            actions = mend(rows, seen, proposed)
            changes[rows] += np.abs(task.throttles(actions) - task.throttles(proposed)) @ np.ones(
                len(task.low)
            )
        after, rewards, over = batch.step(rows, actions)
        totals[rows] += rewards
        if keep:
            kept.append((rows, seen, proposed, actions, rewards))
        seen = after
        if over.any():
            last[rows[over]], lengths[rows[over]] = after[over], step + 1
            rows, seen = rows[~over], after[~over]
            if not len(rows):
                break
    last[rows] = seen
    return Played(
        task, seeds, batch.endings(), totals, lengths, changes, last, _sorted(kept) if keep else None
    )


def affordable(task: Task, agent: Actor, seconds: float, most: int) -> int:
    """How many episodes in Gymnasium fit in this time, were each to last as long as it may."""
    play(task, agent, [0], exact=True)  # the first pays for imports
    began, played = time.monotonic(), play(task, agent, range(8), exact=True)
    longest = (time.monotonic() - began) * task.steps / played.lengths.sum()
    return min(max(int(seconds / longest), FEWEST_EPISODES), most)


def _sorted(kept: list) -> Steps:
    columns = [np.concatenate(column) for column in zip(*kept, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    return Steps(*(column[order] for column in columns))
