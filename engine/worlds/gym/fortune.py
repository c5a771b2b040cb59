"""Under other noise: whether the recording was bad luck or bad policy, and whether a change still gains."""

from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from otherwise.engine.arrays import Array, Indices
from otherwise.engine.chance import Luck, luck
from otherwise.engine.question import Window
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.gym.outcome import SUCCESSES
from otherwise.engine.worlds.gym.problem import GymProblem

PAIRS = 12


class Fortune:
    def __init__(self, problem_at: Callable[[Window, int], GymProblem]) -> None:
        """`problem_at` gives a window's problem, with the agent acting under the noise of a seed."""
        self._problem_at, self._seeds = problem_at, count(1)

    @cached_property
    def luck(self) -> Luck:
        problem = self._problem_at((0, 1), 0)
        rows = problem.record.rows
        return luck(self._trial, len(rows), len(problem.space.low), problem.judge.ending(rows) in SUCCESSES)

    def _trial(self, plans: Array, starts: Indices) -> Array:
        won = np.zeros(len(starts))
        for start in np.unique(starts).tolist():
            own, problem = starts == start, self._problem_at((start, start + 1), seed := next(self._seeds))
            trace = rollout(problem, np.full((own.sum(), 1, plans.shape[2]), np.nan), True, seed).trace
            won[own] = [problem.judge.ending(problem.whole(trace, n)) in SUCCESSES for n in range(own.sum())]
        return won

    def details(self, window: Window, actions: Array) -> dict[str, Any]:
        """The window's changed steps against the agent alone, in pairs under the same noise."""
        recorded = self._problem_at(window, 0).recorded[: len(actions)]
        changed = np.where((actions != recorded).any(axis=1, keepdims=True), actions, np.nan)
        with_it, without = (
            rollout(self._problem_at(window, 0), np.repeat(plan[None], PAIRS, axis=0), True, 0).gain
            for plan in (changed, np.nan * changed)
        )
        gains = with_it - without
        elsewhere = {"mean": float(gains.mean()), "standard_error": float(gains.std(ddof=1) / np.sqrt(PAIRS))}
        return {"luck": asdict(self.luck), "gain_under_other_noise": elsewhere}
