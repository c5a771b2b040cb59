"""The best change in a window of any environment, judged by the whole episode's return."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from scipy.linalg import hadamard

from otherwise.engine.arrays import Array, Indices
from otherwise.engine.explanation import Arm
from otherwise.engine.problem import Problem, Score
from otherwise.engine.question import Question, Window
from otherwise.engine.rollout import rollout
from otherwise.engine.rulebook import Rulebook
from otherwise.engine.simulator import Controller
from otherwise.engine.worlds.gym.copies import REWARD
from otherwise.engine.worlds.gym.outcome import Judge
from otherwise.engine.worlds.gym.record import Record, Trunk, spare_trunks
from otherwise.engine.worlds.gym.settings import Settings
from otherwise.engine.worlds.gym.simulator import EnvSimulator, Trace

BRANCHING_STEPS = 15  # about what it costs to start a copy
LONG_SEARCH = 10_000  # steps
MOST_WAIT_S = 0.15  # in one batch of rollouts
LEAST_SHARE = 1e-3  # of the rewards' total size, over 200 steps at most: a smaller gain is none
# A probe's size, as a share of the range, and its first and last step, as shares of the window.
PUSHES = ((0.02, 0, 1), (0.1, 0, 1), (0.8, 0.5, 1), (0.3, 0, 0.25))


@dataclass(frozen=True)
class Effort:
    """In steps of the environment. Those with more signals tend to be slower, and are given fewer."""

    search: int

    @classmethod
    def of(cls, record: Record, question: Question) -> "Effort":
        steps = np.clip(300_000 / len(record.signals), 15_000, 100_000)
        return cls(int(steps * Settings(**question.settings).effort))

    @property
    def lookahead(self) -> int:
        """How far past a window the search plays, so that it can afford enough tries."""
        return max(self.search // 160, 60)


class GymProblem(Problem):
    def __init__(
        self,
        question: Question,
        window: Window,
        rulebook: Rulebook,
        agent: Controller,
        record: Record,
        judge: Judge,
    ) -> None:
        super().__init__(question, window, rulebook, agent)
        self.record, self.judge, self.space = record, judge, record.space
        self.recorded, self.effort = record.plan[self.start :], Effort.of(record, question)
        self.settings = Settings(**question.settings)
        self.paper = self.settings.goal == "paper"
        self.horizon = self.steps if self.paper else len(self.recorded)
        self.limited = question.kind == "whatif"
        counted = record.rows[slice(*window) if self.paper else slice(None), REWARD]
        self.least_gain = max(LEAST_SHARE * np.abs(counted).mean() * min(len(counted), 200), 1e-6)
        self.frontier_points = int(np.clip(self.effort.search // (3 * len(self.recorded)), 3, 9))
        self.reach = min(self.steps + self.effort.lookahead, self.horizon)  # the steps that the search plays
        self.after = "recorded"
        self.fortune: Callable[[Array], dict[str, Any]] | None = None  # of the window's actions
        self.simulated = 0  # steps, so far
        self._failure = judge.failure(record.rows)
        self._spare, self._idle = list[Trunk](), 0.0

    def spread(self) -> None:
        """Over every core from now on, if the search is long enough to gain by it."""
        if self.effort.search >= LONG_SEARCH:
            self._spare, self._idle = spare_trunks(self.record), _idle_seconds()

    def simulator(self, exact: bool) -> EnvSimulator:
        # Processes that keep step with each other are slower than one where the cores have other work.
        waited, self._idle = _idle_seconds() - self._idle, _idle_seconds()
        if waited > MOST_WAIT_S:
            self._spare = []
        origins = [trunk.at(self.start) for trunk in (self.record.trunk, *self._spare)]
        steps = len(self.recorded) if exact else self.reach
        return EnvSimulator(origins, self.record.observations[self.start], self.space, steps)

    def limit(self, actions: Array, first: int, stop: int) -> None:
        """What was recorded stays, even outside the space."""
        own = actions[:, first:stop]
        held = np.clip(own, self.space.low, self.space.high)
        np.copyto(own, np.rint(held) if self.space.discrete else held, where=own != self.recorded[first:stop])

    def project(self, plans: Array) -> Array:
        recorded, space = self.recorded[: self.steps], self.space
        within = np.clip(recorded, space.low, space.high)
        plans = np.clip(plans, space.low, space.high)
        plans = np.where(np.abs(plans - within) < 1e-3 * (space.high - space.low), recorded, plans)
        for plan in plans if self.question.max_edits or self.question.max_distance is not None else ():
            self._restrain(plan, recorded)
        return np.where(plans == recorded, recorded, space.nearest(plans))

    def _restrain(self, plan: Array, recorded: Array) -> None:
        """To the largest few runs of changed steps, and to the distance."""
        sizes = self.space.distances(plan, recorded)
        if most := self.question.max_edits:
            runs = np.cumsum(np.diff(sizes > 0, prepend=False) & (sizes > 0))
            sizes[~np.isin(runs, np.argsort(-np.bincount(runs, sizes))[:most])] = 0
        if self.space.discrete:
            sizes[sizes.cumsum() > self.question.budget] = 0
        plan[sizes == 0] = recorded[sizes == 0]
        if sizes.sum() > self.question.budget:
            plan[:] = recorded + (plan - recorded) * (0.9999 * self.question.budget / sizes.sum())

    def probes(self) -> Array:
        """Each choice held; or the actions weakened, strengthened, and pushed in a few patterns."""
        recorded, space = self.recorded[: self.steps], self.space
        early = (np.arange(self.steps) < max(self.steps // 4, 1))[:, None]
        if space.discrete:
            choices = np.unique(np.linspace(space.low[0], space.high[0], 2 * len(PUSHES)).round())
            return np.array(
                [np.where(span, choice, recorded) for span in (True, early) for choice in choices]
            )
        parts, span = len(space.low), space.high - space.low
        signs = hadamard(2 ** int(np.ceil(np.log2(parts))))[:, :parts]
        share, pushes = (np.arange(self.steps)[:, None] + 0.5) / self.steps, []
        for pattern, (size, first, stop) in zip(cycle(signs), PUSHES):
            push = size * pattern * span * ((first <= share) & (share <= stop))
            pushes += [push, -push]
        scaled = [space.rest + (recorded - space.rest) * scale for scale in (0.5, 1.5)]
        return np.array([*(recorded + push for push in pushes), *scaled])

    def score(self, trace: Trace, actions: Array) -> Score:
        self.simulated += int((trace.lengths + BRANCHING_STEPS).sum())
        counted = min(trace.rows.shape[1], self.horizon)
        gain = self.gains(trace, counted)
        changes = self.space.distances(actions[:, : self.steps], self.recorded[: self.steps])
        distance = np.sum(changes, axis=1, where=np.arange(self.steps) < trace.lengths[:, None])
        safe = np.array([self._safe(self.whole(trace, n, counted)) for n in range(len(gain))])
        broken = ~np.isfinite(trace.rows.sum(axis=(1, 2)))
        return Score(np.where(broken, 0, gain), distance, safe - 1.0, {"not a number": broken})

    def gains(self, trace: Trace, steps: int) -> Array:
        recorded = self.record.rows[self.start : self.start + steps, REWARD]
        return trace.rows[:, :steps, REWARD].sum(axis=1) - recorded.sum()

    def whole(self, trace: Trace, index: int, most: int | None = None) -> Array:
        return np.vstack([self.record.rows[: self.start], trace.rows[index, : trace.lengths[index]][:most]])

    def _safe(self, rows: Array) -> bool:
        """Whether it fails no sooner than the recording."""
        failure = self.judge.failure(rows)
        return failure is None or (self._failure is not None and failure >= self._failure)

    def arms(self, trace: Trace, actions: Array, chosen: Sequence[int]) -> tuple[Arm, list[Arm]]:
        def tail(index: int) -> Arm:
            rows, seen = trace.rows[index, : trace.lengths[index]], self.record.observations[self.start]
            return {
                "actions": actions[index, : len(rows)].astype(self.space.dtype).astype(float),
                "observations": np.vstack([seen, rows[:-1, :REWARD]]),
                "rewards": rows[:, REWARD],
            }

        return self.record.arm(), list(map(tail, chosen))

    def details(self, trace: Trace, actions: Array, governed: Indices, index: int) -> dict[str, Any]:
        arms = {"original": self.record.rows, "counterfactual": self.whole(trace, index)}
        return {
            "safe": self._safe(arms["counterfactual"]),
            "signals": list(self.record.signals),
            "parts": list(self.record.parts),
            "discrete": self.space.discrete,
            "after": self.after,
            "return": {arm: float(rows[:, REWARD].sum()) for arm, rows in arms.items()},
            "ending": {arm: self.judge.ending(rows) for arm, rows in arms.items()},
            "failure_step": {arm: self.judge.failure(rows) for arm, rows in arms.items()},
            "gains_nearby": self._nearby(actions[index, : self.steps]),
        } | (self.fortune(actions[index, : self.steps]) if self.fortune else {})

    def _nearby(self, actions: Array) -> list[float] | None:
        """With 5% and 10% more of a found change. Not with less: a least change is often just enough."""
        change, searched = actions - self.recorded[: self.steps], self.effort.search >= LONG_SEARCH
        if self.space.discrete or not (searched and change.any() and self.question.kind == "explain"):
            return None
        plans = np.where(
            change, self.space.nearest(actions + np.multiply.outer([0.05, 0.1], change)), actions
        )
        return rollout(self, plans, exact=True).gain.tolist()

    def reason(self, refused: Collection[str]) -> str | None:
        if "guard" in refused:
            return "Nothing better within your rules: the changes that raise the return bring on a failure."
        return None


def _idle_seconds() -> float:
    return time.monotonic() - time.thread_time()
