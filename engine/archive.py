"""The Pareto archive: of all the plans tried on a problem, those that are allowed and undominated."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np

from otherwise.engine.arrays import Array, Indices
from otherwise.engine.problem import Problem
from otherwise.engine.rollout import Rollout, rollout

Kind = TypeVar("Kind", bound=Problem)
Progress = Callable[[float], object]  # is told the share that is done, and may raise to cancel


class Archive(Generic[Kind]):
    """`plans`, `distance` and `gain` hold the frontier so far, by rising distance and gain."""

    def __init__(self, problem: Kind, progress: Progress = lambda share: None) -> None:
        self.problem, self.progress = problem, progress
        self.refused: set[str] = set()  # the faults that were all that kept a gain out
        self.findings: dict[str, Any] = {}  # what a solver learnt on the way, for the answer's details
        self.clear()

    def clear(self) -> None:
        """Start again from the recorded actions, which only rules and limits can keep out."""
        self.plans = self.reserve = self.problem.unchanged(0)  # the reserve is replayed whatever beats it
        self.distance = self.gain = np.empty(0)
        self.add(rollout(self.problem, self.problem.unchanged()))

    def move_to(self, problem: Kind) -> None:
        """Judge what it holds again, by another view of the same question."""
        self.problem, plans, reserve = problem, self.plans, self.reserve
        self.clear()
        self.reserve = reserve
        self.evaluate(np.concatenate([plans, reserve, problem.unchanged()]))

    def evaluate(self, plans: Array) -> Rollout:
        """Play plans on the fast simulator, projected to what may be proposed, and add them."""
        return self.add(rollout(self.problem, self.problem.project(plans)))

    def add(self, played: Rollout) -> Rollout:
        self.note_refusals(played)
        allowed = played.allowed
        distance = np.concatenate([self.distance, played.distance[allowed]])
        gain = np.concatenate([self.gain, played.gain[allowed]])
        kept = undominated(distance, gain)
        self.plans = np.concatenate([self.plans, played.plans[allowed]])[kept]
        self.distance, self.gain = distance[kept], gain[kept]
        return played

    def note_refusals(self, played: Rollout) -> None:
        faults = {"guard": played.margin < 0, **played.faults}
        tempting = (played.gain >= self.problem.least_gain) & (np.sum(list(faults.values()), axis=0) == 1)
        self.refused |= {name for name, fault in faults.items() if (fault & tempting).any()}

    def best(self, budgets: Array) -> Array:
        """For each distance, the best plan within it; the nearest one where none is."""
        if not len(self.plans):
            return self.problem.unchanged(len(budgets))
        return self.plans[np.maximum(np.searchsorted(self.distance, budgets, side="right") - 1, 0)]


Solver = Callable[[Archive[Any]], None]  # adds candidates, deterministically


def undominated(distance: Array, gain: Array) -> Indices:
    """Indices, by rising distance, of the points that gain more than every nearer one."""
    order = np.lexsort((-gain, distance))
    best_so_far = np.maximum.accumulate(gain[order])
    return order[np.diff(best_so_far, prepend=-np.inf) > 1e-9]
