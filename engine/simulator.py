"""What a world owes of physics, and who is at its controls.

In shapes, n counts copies and d an action's parts.
"""

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

from otherwise.engine.arrays import Array, Indices, Mask

# From the episode's step and n x signals observations to n x d actions.
Controller = Callable[[int, Array], Array]


class Simulator(Protocol):
    """Copies of an episode that advance together from one of its recorded steps."""

    steps: int  # how many it takes at most

    def reset(self, copies: int, seed: int | None = None) -> Array:
        """The first observations. Copies meet the recording's noise or, given a seed, each its own."""

    def step(self, actions: Array) -> tuple[Array, Mask]:
        """Play n x steps x d actions. Returns the observations, and whose episode is over."""

    def trace(self) -> Any:
        """The world's own record of what has happened since the reset."""


@runtime_checkable
class Reacting(Protocol):
    """A simulator with someone inside it who adds to the actions, but not where a rule or a limit holds."""

    governed: Indices  # n x steps, which `rollout` fills in as it decides


@runtime_checkable
class Sluggish(Protocol):
    """A simulator in which actions are slow to show, so that rules can be applied to many steps at once."""

    def foresee(self, actions: Array) -> Array:
        """n x steps x signals: what would be observed before each of n x steps x d actions, from a reset."""
