"""A recorded window of either domain, and its replay apart from the engine's search."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd

from otherwise.engine.arrays import Array
from otherwise.engine.world import World

STEPS = 20
FIRST_STEP = 10  # an episode is cut into windows from here on

Pilot = Callable[[Array], Array]  # one observation -> one action


class Run(Protocol):
    observation: Array
    over: bool

    def step(self, action: Array) -> float:
        """Returns the reward."""


@dataclass(frozen=True)
class Result:
    gain: float
    distance: float


@dataclass(frozen=True, eq=False)
class Window(ABC):
    world_name: ClassVar[str]
    span: ClassVar[tuple[float, float]]  # of an action
    settings: ClassVar[dict[str, Any]]  # the engine's, for the paper's reward and action range
    condition: ClassVar[str]  # where P2 applies
    fixed: ClassVar[str]  # what P2-fixed does there
    first: ClassVar[int]  # the window's first step in `world`

    name: str
    subject: str  # the patient or the gravity
    observation: Array  # before step 0
    noise: Array
    actions: Array

    @classmethod
    @abstractmethod
    def read(cls, row: pd.Series, steps: pd.DataFrame) -> Self: ...

    @classmethod
    @abstractmethod
    def record(cls, subject: str, pilot: Pilot, rng: np.random.Generator, steps: int) -> Iterator[Self]:
        """Some windows of one new episode."""

    @property
    @abstractmethod
    def world(self) -> World:
        """The window as the engine takes it."""

    @abstractmethod
    def start(self, stock: bool = False) -> Run: ...

    @abstractmethod
    def distance(self, actions: Array) -> float: ...

    @abstractmethod
    def ruled(self, observation: Array) -> bool:
        """`condition`, written out, to check the engine's rules against."""

    @property
    def bounds(self) -> tuple[int, int]:
        return self.first, self.first + len(self.actions)

    @cached_property
    def recorded_return(self) -> float:
        return self.earned(self.actions)

    def earned(self, actions: Array, stock: bool = False) -> float:
        run = self.start(stock)
        return sum(run.step(action) for action in actions if not run.over)

    def replay(self, actions: Array) -> Result:
        return Result(round(self.earned(actions) - self.recorded_return, 6), self.distance(actions))

    def follow(self, pilot: Pilot) -> Result:
        run, actions = self.start(), self.actions.copy()
        for action in actions:
            if not run.over:
                action[:] = pilot(run.observation)
                run.step(action)
        return self.replay(actions)

    def obeys(self, actions: Array, prescribed: Pilot) -> bool:
        run = self.start()
        for action in actions:
            if self.ruled(run.observation) and not np.allclose(
                action, prescribed(run.observation), atol=1e-5
            ):
                return False
            run.step(action)
        return True
