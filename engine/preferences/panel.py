"""Who chose what in which state, and the problem that they faced."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from otherwise.engine.episode import Array
from otherwise.engine.errors import InputError
from otherwise.engine.preferences.problem import Problem, check_features, check_size, position

Indices = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Choices:
    """A row a choice, each individual's in order of time. All four count from 0."""

    individual: Indices
    state: Indices
    action: Indices
    next_state: Indices

    @property
    def spell_starts(self) -> Indices:
        """The states in which an individual begins, or begins again."""
        carries_on = (self.individual[1:] == self.individual[:-1]) & (self.state[1:] == self.next_state[:-1])
        return self.state[np.r_[True, ~carries_on]]


@dataclass(frozen=True, eq=False)
class Panel:
    name: str
    ids: tuple[str, ...]
    choices: Choices
    problem: Problem
    transitions_estimated: bool = False

    def __post_init__(self) -> None:
        if not self.problem.live[self.choices.state].any():
            raise InputError(f"{self.name}: there are no choices outside the absorbing state.")

    @cached_property
    def counts(self) -> sparse.csr_array:
        """Individuals x (states x actions). Choices in the absorbing state reveal nothing: left out."""
        rows, problem = self.choices, self.problem
        cells = rows.state * problem.actions + rows.action
        shape = (len(self.ids), problem.states * problem.actions)
        return sparse.csr_array((problem.live[rows.state] * 1.0, (rows.individual, cells)), shape=shape)

    @cached_property
    def visits(self) -> Indices:
        return np.bincount(self.choices.state, minlength=self.problem.states)

    def anchored(self, exit_action: int | str | None, absorbing_state: int | str | None = None) -> "Panel":
        """The same choices, with the rewards of this action and in this state held at zero."""
        problem = self.problem
        action, state = problem.exit_action, problem.absorbing_state
        if exit_action is not None:
            action = position(self.name, "action", exit_action, problem.action_names)
        if absorbing_state is not None:
            state = position(self.name, "state", absorbing_state, problem.state_names)
        panel = replace(self, problem=replace(problem, exit_action=action, absorbing_state=state))
        return replace(panel, problem=panel.problem_seen_by(np.arange(len(self.ids))))

    def with_state_only_reward(self) -> "Panel":
        """The same choices, with a free reward for each state that is alike for all actions."""
        problem = self.problem
        check_features(self.name, problem.states)
        features = np.repeat(np.eye(problem.states)[:, None], problem.actions, axis=1)
        return replace(self, problem=replace(problem, features=features))

    def resample(self, seed: int) -> Indices:
        return np.random.default_rng(seed).integers(len(self.ids), size=len(self.ids))

    def problem_seen_by(self, individuals: Indices) -> Problem:
        """The problem as it would be known from these individuals alone."""
        if not self.transitions_estimated:
            return self.problem
        problem, weights = self.problem, np.bincount(individuals, minlength=len(self.ids)).astype(float)
        transitions = _transitions(
            self.choices, weights, problem.states, problem.actions, problem.exit_action
        )
        return replace(problem, transitions=transitions)


def panel_without_problem(
    name: str,
    ids: tuple[str, ...],
    choices: Choices,
    state_names: tuple[str, ...],
    action_names: tuple[str, ...],
    starts: Indices,
) -> Panel:
    """A panel whose transitions are the frequencies in its own rows, and whose spells begin in `starts`."""
    states, actions = len(state_names), len(action_names)
    check_size(name, states, actions)
    transitions = _transitions(choices, np.ones(len(ids)), states, actions, None)
    initial = np.bincount(starts, minlength=states) / len(starts)
    problem = Problem(name, transitions, initial, state_names, action_names)
    return Panel(name, ids, choices, problem, transitions_estimated=True)


def _transitions(rows: Choices, weights: Array, states: int, actions: int, exit_action: int | None) -> Array:
    cells = (rows.action * states + rows.state) * states + rows.next_state
    seen = np.bincount(cells, weights[rows.individual], actions * states**2).reshape(actions, states, states)
    totals = seen.sum(0)
    # An exit that always ends in one state ends there from the states in which nobody took it, too.
    if exit_action is not None and np.count_nonzero(ends := seen[exit_action].sum(0)) == 1:
        seen[exit_action, totals.any(1)] = ends
    # Any other untried action does what the tried ones did; a state that nobody left is never left.
    unvisited = np.flatnonzero(~totals.any(1))
    totals[unvisited, unvisited] = 1
    action, state = np.nonzero(~seen.any(2))
    seen[action, state] = totals[state]
    return seen / seen.sum(2, keepdims=True)
