"""What is asked of an episode."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from otherwise.engine.errors import InputError

Window = tuple[int, int]

MAX_WINDOW_STEPS = 1500
MAX_EDITS = 10


@dataclass(frozen=True)
class Question:
    window: Window | None = None  # steps A up to but not including B; None lets the engine find them
    rules: Sequence[str] = ()
    max_distance: float | None = None
    max_edits: int | None = None
    policy_only: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)  # fields of the world's own Settings
    within: Window | None = None  # where the engine looks for the window

    def check(self, name: str, steps: int) -> None:
        """Raises InputError where the question makes no sense for an episode of so many steps."""
        if self.within is not None:
            check_window((self.within[0], min(self.within[1], steps)), name, steps)
        if self.window is not None:
            check_window(self.window, name, steps)
            if self.window[1] - self.window[0] > MAX_WINDOW_STEPS:
                raise InputError(f"{name}: a window is at most {MAX_WINDOW_STEPS} steps long.")
        if self.max_distance is not None and not 0 <= self.max_distance < float("inf"):
            raise InputError(f"The largest distance must be a number from 0 up, not {self.max_distance}.")
        if self.max_edits is not None and not 1 <= self.max_edits <= MAX_EDITS:
            raise InputError(f"The most edits must be from 1 to {MAX_EDITS}, not {self.max_edits}.")


def check_window(window: Window, name: str, steps: int) -> None:
    start, stop = window
    if start >= stop:
        raise InputError(f"{name}: window {start}:{stop} is empty; it must end after it starts.")
    if start < 0 or stop > steps:
        raise InputError(f"{name}: window {start}:{stop} lies outside the episode, which spans 0:{steps}.")
