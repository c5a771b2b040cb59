"""The answer to a question, beside what happened. It is data: each world makes its words from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from otherwise.engine.arrays import Series, to_list
from otherwise.engine.episode import Episode, Receipt
from otherwise.engine.errors import InputError
from otherwise.engine.question import Question, Window
from otherwise.engine.worlds import world_named

FORMAT = 2
FREE, LIMITED = -1, -2  # in place of a rule's number: no rule held; a limit changed the action

Arm = Mapping[str, Series]  # named series with one item a step, such as `actions`


@dataclass(frozen=True)
class Conflict:
    overruled: int  # a rule's number, or FREE for the user's own edit
    by: int  # a rule's number, or LIMITED
    steps: tuple[int, ...]  # from the window's start


@dataclass(frozen=True, eq=False)
class Answer:
    """One set of changed actions, replayed exactly."""

    gain: float
    distance: float
    safe: bool
    tail: Arm  # from the window's start on; before it, both arms are the same
    governed: tuple[int, ...] = ()  # from the window's start on: the rule that held, FREE or LIMITED
    conflicts: tuple[Conflict, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)  # the world's own, as plain JSON values


@dataclass(frozen=True, eq=False)
class Strip:
    """How much a coarse change could have gained in each window along the episode."""

    windows: tuple[Window, ...]
    gains: Series


@dataclass(frozen=True, eq=False)
class Explanation:
    episode: Episode
    question: Question
    window: Window
    original: Arm  # from step 0
    answer: Answer
    frontier: tuple[Answer, ...] = ()  # by rising distance and gain; empty when nothing is better
    reason: str | None = None  # why the answer is not called better
    examined: bool = True  # False where the data cannot carry a what-if, and both arms are the recording
    seconds: float = 0.0
    strip: Strip | None = None
    receipt: Receipt | None = None
    pins: tuple[Question, ...] = ()  # other scenarios that were kept beside it
    view: Mapping[str, Any] = field(default_factory=dict)  # how a page showed it, such as in which unit

    @property
    def world(self) -> str:
        return self.episode.world

    @property
    def found(self) -> bool:
        return self.reason is None

    @property
    def gain(self) -> float:
        return self.answer.gain

    @property
    def distance(self) -> float:
        return self.answer.distance

    @property
    def summary(self) -> str:
        """The answer in words. One from a file of format 1 keeps those that it was saved with."""
        return self.answer.details.get("summary") or world_named(self.world).words.summary(self)

    @property
    def counterfactual(self) -> Arm:
        """From step 0."""
        start = self.window[0]
        return {
            name: np.concatenate([self.original[name][:start], tail])
            for name, tail in self.answer.tail.items()
        }

    @property
    def point(self) -> int:
        """Which of the frontier's points is shown."""
        return self.frontier.index(self.answer) if self.frontier else 0

    def choose(self, point: int) -> "Explanation":
        """The same explanation, showing another point of its frontier."""
        if not isinstance(point, int | np.integer) or not -len(self.frontier) <= point < len(self.frontier):
            raise InputError(
                f"The frontier has {len(self.frontier)} points, counted from 0, and no {point!r}."
            )
        size = self.question.size + int(point) % len(self.frontier) - self.point
        return replace(self, answer=self.frontier[point], question=self.question.but(size=size))

    def sized(self, size: int) -> "Explanation":
        """Showing the point that `Question.size` names, or the nearest that the frontier has."""
        if not self.frontier:
            return replace(self, question=self.question.but(size=0))
        return self.choose(min(max(self.point - self.question.size + size, 0), len(self.frontier) - 1))

    def to_json(self) -> dict[str, Any]:
        """What `otherwise explain --json` prints."""
        printed = {
            "format": FORMAT,
            "world": self.world,
            "found": self.found,
            "better": self.found and self.answer.safe and self.gain > 0,
            "reason": self.reason,
            "summary": self.summary,
            "window": list(self.window),
            "rules": list(self.question.rules),
            "gain": self.gain,
            "distance": self.distance,
            "safe": self.answer.safe,
            "seconds": self.seconds,
            "governed": [self.window[0] + t for t, rule in enumerate(self.answer.governed) if rule >= 0],
            "frontier": [{"gain": point.gain, "distance": point.distance} for point in self.frontier],
            "original": self.original,
            "counterfactual": self.counterfactual,
            **world_named(self.world).words.printed(self),
            **self.answer.details,
        }
        arms = {arm: listed(printed[arm]) for arm in ("original", "counterfactual")}
        return printed | arms


def listed(arm: Arm) -> dict[str, list[Any]]:
    return {name: to_list(series) for name, series in arm.items()}
