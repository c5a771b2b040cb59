"""Whether an episode failed: by the user's condition, or else by an early termination or a low return."""

from dataclasses import dataclass

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.rulebook import Rulebook
from otherwise.engine.worlds.gym.copies import REWARD, TERMINATED

PENALTY = -100  # Box2D's tasks end either way, and tell a failure by it
SUCCESSES = ("lasted", "reached the goal")
FAILURES = ("failed", "low return")


def rows_of(observations: Array, rewards: Array, terminated: bool) -> Array:
    """As copies return them."""
    ends = np.zeros((len(rewards), 2))
    ends[-1, 0] = terminated
    return np.column_stack([observations, rewards, ends])


@dataclass(frozen=True, eq=False)
class Judge:
    condition: Rulebook | None
    least_return: float | None
    penalises: bool

    def failure(self, rows: Array) -> int | None:
        """The step at which a whole episode fails, a low return aside."""
        if self.condition:
            met = self.condition.holds(0, rows[:, :REWARD])
            return int(met.argmax()) if met.any() else None
        return len(rows) - 1 if rows[-1, TERMINATED] and not self._is_goal(rows[:, REWARD]) else None

    def ending(self, rows: Array) -> str:
        if self.failure(rows) is not None:
            return "failed"
        if self.least_return is not None and rows[:, REWARD].sum() < self.least_return:
            return "low return"
        return "reached the goal" if rows[-1, TERMINATED] and self._is_goal(rows[:, REWARD]) else "lasted"

    def _is_goal(self, rewards: Array) -> bool:
        """A termination is one if it pays a bonus, or if it ends steps that each cost something."""
        last, others = rewards[-1], rewards[:-1]
        if self.penalises:
            return last > PENALTY / 2
        if not len(others):
            return False
        return last > 5 * np.abs(others).max() or (others.max() < 0 and last >= np.median(others))
