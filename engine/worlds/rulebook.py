"""Rules bound to a scene, and the dynamics that they are part of: the augmented MDP."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import cast

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError
from otherwise.engine.rules import MAX_RULES, Comparison, Fixed, Rule, parse_rule
from otherwise.engine.worlds.protocol import Rollout, Scene, Signals, Sluggish

OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}

MOST_GUESSES = 10

Mask = NDArray[np.bool_]
Pilot = Callable[[Array], Array]  # n x signals -> n x d actions


class Rulebook:
    """Parsed rules, checked against a world's signals. The first that holds wins."""

    def __init__(self, texts: Sequence[str], signals: Signals, agent: Pilot | None = None) -> None:
        if len(texts) > MAX_RULES:
            raise InputError(f"There are {len(texts)} rules; the most is {MAX_RULES}.")
        self.rules = [parse_rule(text) for text in texts]
        self.agent = agent
        self._tests = [
            [[_test(rule, comparison, signals) for comparison in clause] for clause in rule.clauses]
            for rule in self.rules
        ]

    def first_holding(self, observations: Array, in_window: Mask | bool = True) -> NDArray[np.int64]:
        """For each observation along the last axis, the number of the rule that governs it, or -1."""
        governed = np.full(observations.shape[:-1], -1)
        for number in reversed(range(len(self.rules))):
            on = in_window | self.rules[number].lasting
            for clause in self._tests[number]:
                governed[reduce(operator.and_, (test(observations) for test in clause), on)] = number
        return governed

    def prescriptions(self, scene: Scene) -> list[Array | None]:
        """For each rule, its action at every step of the scene; None where the agent decides."""
        tables: list[Array | None] = []
        for rule in self.rules:
            if isinstance(rule.action, Fixed):
                try:
                    tables.append(scene.prescribe(rule.action))
                except InputError as error:
                    raise InputError(f'Rule "{rule.text}": {error}') from None
            else:
                tables.append(scene.recorded if rule.action == "recorded" else None)
        return tables


def _test(rule: Rule, comparison: Comparison, signals: Signals) -> Callable[[Array], Mask]:
    name, unit = comparison.signal, comparison.threshold.unit
    if name not in signals:
        raise InputError(f'Rule "{rule.text}": "{name}" is not a signal; choose from {", ".join(signals)}.')
    factors = {"": 1.0} | {spelling.lower(): factor for spelling, factor in signals[name].items()}
    if unit not in factors:
        units = " or ".join(signals[name]) or "no unit"
        raise InputError(f'Rule "{rule.text}": {name} takes {units}, not "{unit}".')
    column, compare = list(signals).index(name), OPERATORS[comparison.operator]
    threshold = comparison.threshold.number * factors[unit]
    if comparison.absolute:
        return lambda observations: compare(np.abs(observations[..., column]), threshold)
    return lambda observations: compare(observations[..., column], threshold)


class Dynamics:
    """A scene whose rules act by themselves: a plan decides only the steps that no rule governs."""

    def __init__(self, scene: Scene, rulebook: Rulebook) -> None:
        self.scene, self.rulebook = scene, rulebook
        self._prescriptions = rulebook.prescriptions(scene)
        reaches = [len(scene.recorded) if rule.lasting else scene.steps for rule in rulebook.rules]
        self._ruled_steps = max(reaches, default=0)
        fixed = [table for table in self._prescriptions if table is not None]
        # What an agent does changes with every little thing that it sees, so no guess would ever be exact.
        guessable = 0 < len(fixed) == len(rulebook.rules) and isinstance(scene, Sluggish)
        self._tables = np.array(fixed) if guessable else None

    def unchanged(self, copies: int = 1) -> Array:
        """Plans that propose the recorded actions."""
        return np.repeat(self.scene.recorded[None, : self.scene.steps], copies, axis=0)

    def play(self, plans: Array, exact: bool = False) -> Rollout:
        scene = self.scene
        actions = np.repeat(scene.recorded[None], len(plans), axis=0)
        actions[:, : scene.steps] = plans
        governed = np.full(actions.shape[:2], -1)
        run, settled = scene.start(len(plans), exact), self._settle(actions, governed)
        if settled:
            run.advance(actions[:, :settled])
        for step in range(settled, self._ruled_steps):
            observations = run.observe()
            governed[:, step] = holding = self.rulebook.first_holding(observations, step < scene.steps)
            for number, prescription in enumerate(self._prescriptions):
                ruled = holding == number
                if prescription is not None:
                    actions[ruled, step] = prescription[step]
                elif ruled.any():
                    assert self.rulebook.agent is not None
                    actions[ruled, step] = self.rulebook.agent(observations[ruled])
            run.advance(actions[:, step : step + 1])
        if self._ruled_steps < len(scene.recorded):
            run.advance(actions[:, self._ruled_steps :])
        outcome = run.outcome()
        distance = scene.distance(actions)
        return Rollout(plans, actions, governed, distance, outcome.gain, outcome.margin, outcome.trace)

    def _settle(self, actions: Array, governed: NDArray[np.int64]) -> int:
        """Applies the rules to so many first steps, which it returns, as a few guesses get exactly right.

        A guess is right up to the first step at which the rules, seeing its course, prescribe something else.
        What they prescribe is the next guess.
        """
        if self._tables is None:
            return 0
        steps = np.arange(self._ruled_steps)
        guess = planned = actions[:, steps]
        for _ in range(MOST_GUESSES):
            seen = cast(Sluggish, self.scene).foresee(guess)
            holding = self.rulebook.first_holding(seen, steps < self.scene.steps)
            ruled = np.where(holding[..., None] >= 0, self._tables[holding, steps], planned)
            wrong, guess = np.flatnonzero((ruled != guess).any(axis=(0, 2))), ruled
            if not len(wrong):
                break
        settled = wrong[0] if len(wrong) else len(steps)
        actions[:, :settled], governed[:, :settled] = guess[:, :settled], holding[:, :settled]
        return settled
