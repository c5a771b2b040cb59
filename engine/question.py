"""What is asked of an episode. Widgets, the address, the command line and saved files are views of it."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError

MAX_WINDOW_STEPS = 1500
MAX_EDITS = 10


def _ends(window: Any) -> Any:
    if isinstance(window, slice | range):
        return window.start or 0, window.stop
    return window.split(":") if isinstance(window, str) else window


def _lines(rules: Any) -> Any:
    return [line for line in rules.splitlines() if line.strip()] if isinstance(rules, str) else rules or ()


Window = Annotated[tuple[int, int], BeforeValidator(_ends)]  # steps A up to but not including B
Rules = Annotated[tuple[str, ...], BeforeValidator(_lines)]


class Edit(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """One part of the action over some steps: held at a value or scaled, and then moved by `shift` steps."""

    part: str
    start: int
    stop: int
    value: float | None = None
    scale: float = 1
    shift: int = 0


class Question(BaseModel, frozen=True, extra="forbid"):
    kind: Literal["explain", "rescue", "whatif"] = "explain"
    window: Window | None = None  # None lets the engine find it
    within: Window | None = None  # where the engine looks for it
    edits: tuple[Edit, ...] = ()  # the user's own, for a what-if
    rules: Rules = ()
    settings: dict[str, Any] = {}  # the goal, the limits and the world: fields of the world's own Settings
    after: str | None = None  # the controller that goes on after the window; None is the world's default
    agent: str | None = None  # the names of the user's own agent and counterfactual policy
    policy: str | None = None
    policy_only: bool = False
    max_edits: int | None = None
    max_distance: float | None = None
    size: int = 0  # how many points of the frontier lie between the default answer and the one shown

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def check(self, name: str, steps: int) -> None:
        """Raises InputError where the question makes no sense for an episode of so many steps."""
        if self.within is not None:
            check_window((self.within[0], min(self.within[1], steps)), name, steps)
        if self.window is not None:
            check_window(self.window, name, steps)
            if self.kind == "explain" and self.window[1] - self.window[0] > MAX_WINDOW_STEPS:
                raise InputError(f"{name}: a window is at most {MAX_WINDOW_STEPS} steps long.")
        for edit in self.edits:
            check_window((edit.start, edit.stop), name, steps)
        if self.max_distance is not None and not 0 <= self.max_distance < float("inf"):
            raise InputError(f"The largest distance must be a number from 0 up, not {self.max_distance}.")
        if self.max_edits is not None and not 1 <= self.max_edits <= MAX_EDITS:
            raise InputError(f"The most edits must be from 1 to {MAX_EDITS}, not {self.max_edits}.")

    @property
    def budget(self) -> float:
        return np.inf if self.max_distance is None else self.max_distance


def check_window(window: Window, name: str, steps: int) -> None:
    start, stop = window
    if start >= stop:
        raise InputError(f"{name}: window {start}:{stop} is empty; it must end after it starts.")
    if start < 0 or stop > steps:
        raise InputError(f"{name}: window {start}:{stop} lies outside the episode, which spans 0:{steps}.")


def edited(edits: Sequence[Edit], parts: Sequence[str], recorded: Array) -> Array:
    """A plan for the whole episode: what the edits make of the recorded actions, and NaN elsewhere."""
    actions, touched = recorded.astype(float), np.zeros(recorded.shape, bool)
    for edit in edits:
        if edit.part not in parts:
            raise InputError(f'"{edit.part}" is no part of the action; choose {" or ".join(parts)}.')
        part, steps = parts.index(edit.part), np.arange(edit.start, edit.stop)
        values = actions[steps, part] * edit.scale if edit.value is None else np.full(len(steps), edit.value)
        actions[steps, part], touched[steps, part] = 0, True
        moved = steps[values != 0] + edit.shift
        if len(outside := moved[(moved < 0) | (moved >= len(actions))]):
            step = outside[0] - edit.shift
            raise InputError(f"The shift moves the {edit.part} of step {step} out of the recording.")
        actions[moved, part] += values[values != 0]
        touched[moved, part] = True
    return np.where(touched, actions, np.nan)
