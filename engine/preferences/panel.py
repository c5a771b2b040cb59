"""Who chose what in which state, and the problem that they faced."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError
from otherwise.engine.preferences.problem import Problem, check_features, check_size, position

Indices = NDArray[np.int64]

FINAL_ARRIVALS = 5  # a state that was reached this often and never left is taken to be final


class Individual(NamedTuple):
    name: str
    rows: Indices  # three: the state, the action and the next state of each period
    results: Mapping[str, float]  # how things went for them, as shares


class Bins(Protocol):
    """A world's module `choices`: how its recordings become choices, and how to speak of them."""

    STATES: tuple[str, ...]
    ACTIONS: tuple[str, ...]
    ABSORBING_STATE: str | None
    PERIODS: str
    UNUSABLE: str  # why a recording gives no individual
    NOTICE: str | None

    def individuals(self, episode: Any, alone: bool) -> Iterator[Individual]: ...

    def phrases(self, state: str, action: str) -> tuple[str, str]:
        """The two halves of a sentence, before and after "they"."""

    def style_name(self, state: str, action: str) -> str:
        """For those who take this action in this state more often than others do."""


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
    # The rest is known of recordings only.
    bins: Bins | None = None
    results: Mapping[str, Array] = field(default_factory=dict)  # each has a share for every individual
    left_out: tuple[str, ...] = ()  # those with no usable period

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

    @property
    def unvisited(self) -> NDArray[np.bool_]:
        """The states in which a choice would matter, and none was seen."""
        return (self.visits == 0) & self.problem.live

    def anchored(self, exit_action: int | str | None, absorbing_state: int | str | None = None) -> "Panel":
        """The same choices, with the rewards of this action and in this state held at zero."""
        problem = self.problem
        action, state = problem.exit_action, problem.absorbing_state
        if exit_action is not None:
            action = position(self.name, "action", exit_action, problem.action_names)
        if absorbing_state is not None:
            state = position(self.name, "state", absorbing_state, problem.state_names)
        transitions = problem.transitions
        if self.transitions_estimated:
            transitions = _transitions(self.choices, np.ones(len(self.ids)), transitions.shape, action, state)
        anchored = replace(problem, transitions=transitions, exit_action=action, absorbing_state=state)
        return replace(self, problem=anchored)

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
        anchors = problem.exit_action, problem.absorbing_state
        return replace(
            problem, transitions=_transitions(self.choices, weights, problem.transitions.shape, *anchors)
        )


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
    transitions = _transitions(choices, np.ones(len(ids)), (actions, states, states))
    initial = np.bincount(starts, minlength=states) / len(starts)
    problem = Problem(name, transitions, initial, state_names, action_names)
    return Panel(name, ids, choices, problem, transitions_estimated=True)


def _transitions(
    rows: Choices,
    weights: Array,
    shape: tuple[int, ...],
    exit_action: int | None = None,
    absorbing_state: int | None = None,
) -> Array:
    """Frequencies, with each individual counted `weights` times."""
    cells = np.ravel_multi_index((rows.action, rows.state, rows.next_state), shape)
    seen = np.bincount(cells, weights[rows.individual], np.prod(shape)).reshape(shape)
    usual = seen.sum(0)
    arrivals, never_left = usual.sum(0), ~usual.any(1)
    # A state in which a recording or two merely stopped is no trap: from there, life goes on as anywhere.
    often_reached = np.bincount(rows.next_state, minlength=shape[1]) >= FINAL_ARRIVALS
    final = often_reached & (np.bincount(rows.state, minlength=shape[1]) == 0)
    final |= np.arange(shape[1]) == absorbing_state
    usual[never_left] = arrivals
    usual[final] = np.eye(shape[1])[final]
    # An exit that always ends in one state ends there from the states in which nobody took it, too.
    if exit_action is not None and np.count_nonzero(ends := seen[exit_action].sum(0)) == 1:
        seen[exit_action, ~final] = ends
    # Any other untried action does what the tried ones did.
    action, state = np.nonzero(~seen.any(2))
    seen[action, state] = usual[state]
    return seen / seen.sum(2, keepdims=True)
