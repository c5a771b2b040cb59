"""An episode, bound to the simulator that replays it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from os import PathLike
from typing import Any, ClassVar

from pydantic import BaseModel

from otherwise.engine import readers
from otherwise.engine.agent import Agent
from otherwise.engine.arrays import Array
from otherwise.engine.episode import Episode, Recording
from otherwise.engine.errors import InputError
from otherwise.engine.explanation import Arm, Explanation, Strip
from otherwise.engine.problem import Problem
from otherwise.engine.question import Edit, Question, Window, edited
from otherwise.engine.rulebook import Rulebook, Signals
from otherwise.engine.rules import Fixed
from otherwise.engine.worlds import world_named


class World(ABC):
    Settings: ClassVar[type[BaseModel]]  # what `Question.settings` may hold
    controllers: ClassVar[tuple[str, ...]]  # what `Question.after` may name
    kinds: ClassVar[tuple[str, ...]] = ("explain", "whatif")  # of question
    threadsafe: ClassVar[bool] = True  # whether several of its problems may be played at once
    second_tries = 0  # how many more of a survey's windows are searched while nothing is found
    rechecks = 0  # how many of a survey's leading windows it can afford to play again exactly

    signals: Signals
    parts: tuple[str, ...]  # of an action
    episode: Any
    actions: Array  # as recorded: steps that a window may cover x parts

    @abstractmethod
    def __init__(self, episode: Any) -> None: ...

    @staticmethod
    @abstractmethod
    def prescribe(action: Fixed) -> Array:
        """What a rule's fixed action means; NaN keeps a part as recorded. May raise InputError."""

    @classmethod
    def rulebook(cls, rules: Sequence[str]) -> Rulebook:
        return Rulebook(rules, cls.signals, cls.prescribe)

    @classmethod
    def check_rules(cls, rules: Sequence[str]) -> None:
        """As far as can be told with no episode."""
        cls.rulebook(rules)

    @property
    def steps(self) -> int:
        return len(self.actions)

    def plan(self, edits: Sequence[Edit]) -> Array:
        """What the user's edits make of the recorded actions, and NaN elsewhere."""
        return edited(edits, self.parts, self.actions)

    @abstractmethod
    def problem(self, question: Question, window: Window, agent: Agent | None = None) -> Problem:
        """Raises Unanswerable where the data cannot carry a what-if. The shipped agent stands in for none."""

    @abstractmethod
    def windows(self, question: Question) -> Sequence[Window]:
        """Windows of the usual length along the episode or the question's span, at least one."""

    def survey(self, question: Question, agent: Agent | None) -> Strip | None:
        """For a world that surveys its windows faster together than one by one."""
        return None

    @abstractmethod
    def recorded(self, question: Question, stop: int) -> Arm:
        """The recording, for a window that ends at this step and has no problem to show."""

    @abstractmethod
    def differences(self, explanation: Explanation) -> list[Array]:
        """Between what an explanation claims and its replay in the stock simulator."""

    @property
    def tolerance(self) -> float:
        """The largest of those that passes."""
        return 1e-4


Source = Recording | Episode | World | str | PathLike[str]


def world_class(name: str) -> type[World]:
    return getattr(world_named(name), f"{name.title()}World")


def loaded(source: Source, env: Any = None) -> Recording | Episode | World:
    if not isinstance(source, Recording | Episode | World):
        return readers.load(source, env=env)
    if env is not None:
        raise InputError("env: give it to `load`, with the files.")
    return source


def episode_of(source: Source) -> Episode:
    source = loaded(source)
    if isinstance(source, Recording):
        return source.episode()
    return source if isinstance(source, Episode) else source.episode


def open_world(source: Source) -> World:
    """Bind an episode to its simulator. This may fit a twin, so keep the result to ask several questions."""
    if isinstance(source, World):
        return source
    episode = episode_of(source)
    return world_class(episode.world)(episode)
