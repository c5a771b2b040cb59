"""A choice problem: states, actions, how one leads to the next, and what the reward may depend on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError

MAX_STATES = 2_500
MAX_ACTIONS = 100
MAX_TRANSITION_CELLS = 40_000_000
MAX_FEATURES = 1_200
SUM_TOLERANCE = 1e-4  # admits tables saved in single precision


@dataclass(frozen=True, eq=False)
class Problem:
    """An infinite-horizon problem in which choices are logit in the action values."""

    name: str
    transitions: Array  # actions x states x next states
    initial: Array
    state_names: tuple[str, ...]
    action_names: tuple[str, ...]
    features: Array | None = None  # states x actions x features; None leaves every reward free
    discount: float = 0.95
    scale: float = 1.0
    exit_action: int | None = None
    absorbing_state: int | None = None

    def __post_init__(self) -> None:
        if self.actions < 2:
            raise InputError(f"{self.name}: there is only one action, so there is no choice to learn from.")
        if not 0 <= self.discount < 1:
            raise InputError(
                f"{self.name}: the discount is {self.discount:g}; it must be at least 0 and under 1."
            )
        if not 0 < self.scale < np.inf:
            raise InputError(f"{self.name}: the scale is {self.scale:g}; it must be above 0.")
        check_distributions(self.name, "transitions", self.transitions, self.action_names, self.state_names)
        check_distributions(self.name, "initial probabilities", self.initial)
        if not self.initial[self.live].any():
            raise InputError(f"{self.name}: every spell begins in the absorbing state.")
        end = self.absorbing_state
        if end is not None and self.transitions[:, end, end].min() < 1 - SUM_TOLERANCE:
            action = self.action_names[self.transitions[:, end, end].argmin()]
            raise InputError(
                f"{self.name}: state {self.state_names[end]} is not absorbing: action {action} leaves it."
            )

    @property
    def states(self) -> int:
        return len(self.state_names)

    @property
    def actions(self) -> int:
        return len(self.action_names)

    @cached_property
    def live(self) -> NDArray[np.bool_]:
        """The states in which a choice matters: all but the absorbing one."""
        return np.arange(self.states) != self.absorbing_state

    @cached_property
    def final(self) -> NDArray[np.bool_]:
        """The states in which a spell is over: the absorbing one, and any other that is only ever entered."""
        stays = self.transitions.diagonal(axis1=1, axis2=2).min(0) >= 1 - SUM_TOLERANCE
        return (stays & (self.initial == 0)) | ~self.live

    @cached_property
    def unanchored(self) -> NDArray[np.bool_]:
        """States x actions: False where the reward is held at zero."""
        return np.outer(self.live, np.arange(self.actions) != self.exit_action)


def check_size(name: str, states: int, actions: int) -> None:
    if states > MAX_STATES or actions > MAX_ACTIONS or actions * states**2 > MAX_TRANSITION_CELLS:
        raise InputError(
            f"{name}: {states:,} states and {actions:,} actions are too many. The limits are {MAX_STATES:,} "
            f"states, {MAX_ACTIONS} actions and {MAX_TRANSITION_CELLS:,} for actions x states x states."
        )


def check_features(name: str, count: int) -> None:
    if count > MAX_FEATURES:
        raise InputError(f"{name}: the reward would have {count:,} features; the limit is {MAX_FEATURES:,}.")


def check_distributions(name: str, what: str, table: Array, *labels: tuple[str, ...]) -> None:
    """The last axis must hold probabilities. `labels` names the actions and states of the other two."""
    totals = table.sum(-1)
    negative = table.min(-1) < 0
    wrong = negative | ~(abs(totals - 1) <= SUM_TOLERANCE)
    if wrong.any():
        at = np.unravel_index(wrong.argmax(), wrong.shape)
        place = f" of action {labels[0][at[0]]} in state {labels[1][at[1]]}" if labels else ""
        cause = "include a negative number" if negative[at] else f"sum to {totals[at]:.6g}, not 1"
        raise InputError(f"{name}: the {what}{place} {cause}.")


def position(name: str, kind: str, wanted: int | str, names: tuple[str, ...]) -> int:
    """The index of the state or action that a user names, by its name or its number."""
    text = str(wanted).strip().casefold()
    for spellings in ([each.casefold() for each in names], numbered(len(names))):
        if text in spellings:
            return spellings.index(text)
    known = ", ".join(names) if len(names) <= 12 else f"{names[0]} to {names[-1]}"
    raise InputError(f"{name}: there is no {kind} {wanted}; the {kind}s are {known}.")


def titles(kind: str, names: tuple[str, ...]) -> list[str]:
    """Names for display, where a bare number would say too little."""
    return [f"{kind} {name}" if name.isdigit() else name for name in names]


def cell_titles(problem: Problem, cell: int | np.integer) -> tuple[str, str]:
    """Of the state and the action at this place in a flattened table of states x actions."""
    state, action = divmod(int(cell), problem.actions)
    return titles("State", problem.state_names)[state], titles("Action", problem.action_names)[action]


def numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))
