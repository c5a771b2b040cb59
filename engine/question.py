"""What is asked of an episode."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Window = tuple[int, int]


@dataclass(frozen=True)
class Question:
    window: Window | None = None  # steps A up to but not including B; None lets the engine find them
    rules: Sequence[str] = ()
    max_distance: float | None = None
    max_edits: int | None = None
    policy_only: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)  # fields of the world's own Settings
