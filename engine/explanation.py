"""The answer to a question, beside what happened."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.episode import Episode
from otherwise.engine.question import Question, Window

FORMAT = 1

# Named series with one item a step, such as `actions` and `glucose`.
Arm = Mapping[str, Array]


@dataclass(frozen=True, eq=False)
class Answer:
    """One set of changed actions, replayed exactly."""

    gain: float
    distance: float
    safe: bool
    tail: Arm  # from the window's start on; before it, both arms are the same
    governed: tuple[int, ...]  # from the window's start on: the rule that held at each step, or -1
    summary: str
    details: Mapping[str, Any] = field(default_factory=dict)  # the world's own, as plain JSON values


@dataclass(frozen=True, eq=False)
class Strip:
    """How much a coarse change could have gained in each window along the episode."""

    windows: tuple[Window, ...]
    gains: Array


@dataclass(frozen=True, eq=False)
class Explanation:
    episode: Episode
    question: Question
    window: Window
    original: Arm  # from step 0 to the horizon
    answer: Answer
    frontier: tuple[Answer, ...] = ()  # by rising distance and gain; empty when nothing is better
    reason: str | None = None  # why the answer is not called better
    seconds: float = 0.0
    strip: Strip | None = None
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
        return " ".join(filter(None, [self.reason, self.answer.summary]))

    @property
    def counterfactual(self) -> Arm:
        """From step 0 to the horizon."""
        start = self.window[0]
        return {
            name: np.concatenate([self.original[name][:start], tail])
            for name, tail in self.answer.tail.items()
        }

    def choose(self, point: int) -> "Explanation":
        """The same explanation, showing another point of its frontier."""
        return replace(self, answer=self.frontier[point])

    def to_json(self) -> dict[str, Any]:
        """What `otherwise explain --json` prints."""
        return {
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
            "original": {name: to_list(series) for name, series in self.original.items()},
            "counterfactual": {name: to_list(series) for name, series in self.counterfactual.items()},
            **self.answer.details,
        }


def unanswered(
    episode: Episode, question: Question, window: Window, recorded: Arm, reason: str
) -> Explanation:
    """For data that cannot carry a what-if: the recording in both arms, and why."""
    tail = {name: series[window[0] :] for name, series in recorded.items()}
    return Explanation(
        episode, question, window, recorded, Answer(0.0, 0.0, True, tail, (), ""), reason=reason
    )


def to_list(series: Array) -> list[Any]:
    """JSON has no NaN: what is unknown becomes null."""
    return np.where(np.isnan(series), np.array(None), series).tolist()
