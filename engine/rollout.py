"""`rollout`: the controller, then the plan, then rules, then limits. Every shown answer passes through it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from otherwise.engine.arrays import Array, Indices
from otherwise.engine.explanation import FREE, LIMITED, Conflict
from otherwise.engine.problem import Problem, Score
from otherwise.engine.simulator import Reacting, Sluggish

MOST_GUESSES = 10


@dataclass(frozen=True, eq=False)
class Rollout(Score):
    plans: Array  # n x window x d: what was proposed; NaN leaves a part to the controller
    actions: Array  # n x steps x d: what was done
    governed: Indices  # n x steps: the rule that held, FREE or LIMITED
    overruled: Indices  # n x steps: a rule that held and wanted something else, or FREE
    trace: Any

    def conflicts(self, index: int, problem: Problem, steps: int) -> tuple[Conflict, ...]:
        """Where one candidate's rules, or the user's own edits, gave way within so many steps."""
        governed, overruled = self.governed[index, :steps], self.overruled[index, :steps]
        pairs = np.column_stack([overruled, governed])
        clashing = overruled != FREE
        if problem.question.kind == "whatif":
            plan, done = self.plans[index, :steps], self.actions[index, :steps][: problem.steps]
            edited = np.abs(plan - problem.recorded[: len(plan)]) > 0
            clashing[: len(plan)] |= np.any(edited & (plan != done), axis=1)
        return tuple(
            Conflict(pair[0], pair[1], tuple(np.flatnonzero(clashing & (pairs == pair).all(axis=1)).tolist()))
            for pair in np.unique(pairs[clashing], axis=0).tolist()
        )


def rollout(problem: Problem, plans: Array, exact: bool = False, seed: int | None = None) -> Rollout:
    """Play plans under the recording's noise or, given a seed, each under other noise."""
    simulator = problem.simulator(exact)
    observations = simulator.reset(len(plans), seed)
    decided = _Decisions(problem, plans, simulator.steps)
    if isinstance(simulator, Reacting):
        simulator.governed = decided.governed
    step = decided.guess(simulator) if decided.guessable and isinstance(simulator, Sluggish) else 0
    if step:
        observations, _ = simulator.step(decided.actions[:, :step])
    while step < simulator.steps:
        # Steps at which nobody looks are played in one go.
        stop = step + (1 if decided.watched[step] else int(np.append(decided.watched[step:], True).argmax()))
        decided.decide(step, stop, observations[:, None] if decided.watched[step] else None)
        observations, over = simulator.step(decided.actions[:, step:stop])
        step = simulator.steps if over.all() else stop
    trace = simulator.trace()
    score = problem.score(trace, decided.actions)
    done = {name: getattr(decided, name) for name in ("actions", "governed", "overruled")}
    return Rollout(**vars(score), **done, plans=plans, trace=trace)


class _Decisions:
    def __init__(self, problem: Problem, plans: Array, steps: int) -> None:
        self.problem, self.recorded, rulebook = problem, problem.recorded[:steps], problem.rulebook
        self.plans = plans[:, :steps]
        self.actions = np.repeat(self.recorded[None], len(plans), axis=0)
        self.governed, self.overruled = np.full((2, len(plans), steps), FREE)
        self.reaches = [problem.horizon if rule.lasting else problem.steps for rule in rulebook.rules]
        self.controlled = np.full(steps, problem.controller is not None)
        if problem.controller:
            self.controlled[: self.plans.shape[1]] = np.isnan(self.plans).any(axis=(0, 2))
        self.watched = self.controlled | (np.arange(steps) < max(self.reaches, default=0))
        # What an agent does changes with every little thing that it sees, so no guess would ever be exact.
        fixed = all(action is not None for action in rulebook.actions)
        self.guessable = bool(self.reaches) and fixed and not problem.controller

    def decide(self, first: int, stop: int, observations: Array | None) -> None:
        """Sets the actions of these steps, given n x steps x signals observations where anyone looks."""
        problem, steps = self.problem, slice(first, stop)
        actions, plans = self.actions[:, steps], self.plans[:, steps]
        actions[:] = self.recorded[steps]
        if problem.controller and observations is not None and self.controlled[first]:
            actions[:, 0] = problem.controller(problem.start + first, observations[:, 0])
        np.copyto(actions[:, : plans.shape[1]], plans, where=~np.isnan(plans))
        governed, overruled = self.governed[:, steps], self.overruled[:, steps]
        if observations is not None and self.reaches:
            governed[:] = overruled[:] = FREE
            self._obey(first, observations, actions, governed, overruled)
        if problem.limited:
            wanted = actions.copy()
            problem.limit(self.actions, first, stop)
            limited = (actions != wanted).any(axis=2)
            np.copyto(overruled, governed, where=limited & (governed >= 0))
            governed[limited] = LIMITED

    def _obey(self, first: int, seen: Array, actions: Array, governed: Indices, overruled: Indices) -> None:
        """From the last rule to the first, so that the first wins."""
        problem, recorded = self.problem, self.recorded[first : first + seen.shape[1]]
        for number, fixed in reversed(list(enumerate(problem.rulebook.actions))):
            holds = problem.rulebook.holds(number, seen)
            holds[:, max(self.reaches[number] - first, 0) :] = False
            if not holds.any():
                continue
            if fixed is None:
                fixed = problem.agent(problem.start + first, seen[holds])
            prescribed = np.where(np.isnan(fixed), recorded[holds.nonzero()[1]], fixed)
            differs = (actions[holds] != prescribed).any(axis=1) & (governed[holds] >= 0)
            overruled[holds] = np.where(differs, governed[holds], overruled[holds])
            actions[holds], governed[holds] = prescribed, number

    def guess(self, simulator: Sluggish) -> int:
        """Decides so many first steps, which it returns, as a few guesses get exactly right.

        A guess is right up to the first step at which the rules, seeing its course, prescribe something else.
        What they prescribe is the next guess.
        """
        stop = int(self.watched.sum())
        self.decide(0, stop, None)
        for _ in range(MOST_GUESSES):
            guess, ruled = self.actions[:, :stop].copy(), self.governed[:, :stop] != FREE
            self.decide(0, stop, simulator.foresee(guess))
            differs = (self.actions[:, :stop] != guess).any(axis=2)
            if isinstance(simulator, Reacting):
                differs |= ruled != (self.governed[:, :stop] != FREE)
            if not len(wrong := np.flatnonzero(differs.any(axis=0))):
                return stop
        return int(wrong[0])
