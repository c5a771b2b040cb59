"""Changes to the world: of a payoff (type A), of the transitions (B) or of the actions on offer (C)."""

from dataclasses import dataclass, replace
from typing import ClassVar, Protocol

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError
from otherwise.engine.preferences.problem import Problem, position

REMOVAL_PENALTY = 1000.0  # finite, so that a policy which goes on trying the action still has a regret
MAX_SHIFT = 1e6


class Intervention(Protocol):
    kind: ClassVar[str]

    def apply(self, problem: Problem) -> tuple[Problem, Array]:
        """The changed problem, and what is added to every segment's reward (states x actions)."""


@dataclass(frozen=True, eq=False)
class ShiftPayoff:
    """Type A. `amount` is a number, or a table of states x actions. Anchored rewards stay at zero."""

    kind: ClassVar[str] = "A"
    amount: float | Array
    action: int | str | None = None  # every action if None

    def apply(self, problem: Problem) -> tuple[Problem, Array]:
        if np.shape(self.amount) not in ((), problem.unanchored.shape):
            raise InputError(f"{problem.name}: a shift is one number or a table of states x actions.")
        if not np.all(np.abs(self.amount) <= MAX_SHIFT):
            raise InputError(
                f"{problem.name}: a shift must lie between {-MAX_SHIFT:,.0f} and {MAX_SHIFT:,.0f}."
            )
        return problem, self.amount * _changeable(problem, self.action)


@dataclass(frozen=True, eq=False)
class ChangeTransitions:
    """Type B, by a whole new table of actions x states x next states."""

    kind: ClassVar[str] = "B"
    transitions: Array
    name: str = "the new transitions"

    def apply(self, problem: Problem) -> tuple[Problem, Array]:
        if self.transitions.shape != problem.transitions.shape:
            raise InputError(
                f"{self.name}: the shape is {self.transitions.shape}; "
                f"the problem's actions x states x states is {problem.transitions.shape}."
            )
        changed = replace(problem, name=self.name, transitions=self.transitions)
        return changed, np.zeros(problem.unanchored.shape)


@dataclass(frozen=True)
class Misfire:
    """Type B: with some chance, `action` leads where `instead` would have led. Its reward is unchanged."""

    kind: ClassVar[str] = "B"
    action: int | str
    instead: int | str
    chance: float

    def apply(self, problem: Problem) -> tuple[Problem, Array]:
        if not 0 <= self.chance <= 1:
            raise InputError(
                f"{problem.name}: the chance of a misfire is {self.chance:g}; it must be 0 to 1."
            )
        action, instead = _action(problem, self.action), _action(problem, self.instead)
        transitions = problem.transitions.copy()
        transitions[action] += self.chance * (transitions[instead] - transitions[action])
        return ChangeTransitions(transitions).apply(problem)


@dataclass(frozen=True)
class RemoveAction:
    """Type C. The action stays available in final states, whose value therefore does not change."""

    kind: ClassVar[str] = "C"
    action: int | str

    def apply(self, problem: Problem) -> tuple[Problem, Array]:
        return problem, -REMOVAL_PENALTY * max(1, problem.scale) * _changeable(problem, self.action)


def _action(problem: Problem, action: int | str) -> int:
    return position(problem.name, "action", action, problem.action_names)


def _changeable(problem: Problem, action: int | str | None) -> Array:
    """States x actions: 1 where the reward of `action` may change."""
    if action is None:
        return problem.unanchored.astype(float)
    index = _action(problem, action)
    if index == problem.exit_action:
        raise InputError(
            f"{problem.name}: action {problem.action_names[index]} is the anchor, "
            "and its reward stays at zero under every intervention."
        )
    # Nobody acts once a spell is over; a change there would only alter the worth of ending it.
    return np.outer(~problem.final, np.eye(problem.actions)[index])
