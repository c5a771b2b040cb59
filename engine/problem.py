"""One question about one window of an episode, as solvers and `rollout` take it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from otherwise.engine.arrays import Array, Indices, Mask
from otherwise.engine.explanation import Arm
from otherwise.engine.question import Question, Window
from otherwise.engine.rulebook import Rulebook
from otherwise.engine.simulator import Controller, Simulator


@dataclass(frozen=True, eq=False)
class Score:
    """Each array has one item a candidate."""

    gain: Array  # the goal, less the recording's
    distance: Array
    margin: Array  # negative where the candidate breaks the guard
    faults: Mapping[str, Mask]  # by name, what else keeps a candidate from being offered

    @property
    def allowed(self) -> Mask:
        return ~np.any([self.margin < 0, *self.faults.values()], axis=0)


class Problem(ABC):
    """Steps count from the window's start."""

    recorded: Array  # steps x d, as far as any of its simulators goes
    horizon: int  # the steps that the goal, and rules `until horizon`, cover
    least_gain: float  # anything smaller is not worth calling better
    frontier_points = 9  # how many exact rollouts an answer can afford
    limited = False  # whether the user has set any limit
    controller: Controller | None = None  # acts where a plan does not; None replays the recorded actions

    def __init__(self, question: Question, window: Window, rulebook: Rulebook, agent: Controller) -> None:
        """`agent` is the one that `-> policy` follows."""
        self.question, self.rulebook, self.agent = question, rulebook, agent
        self.start, self.steps = window[0], window[1] - window[0]

    def unchanged(self, copies: int = 1) -> Array:
        """Plans that propose the recorded actions."""
        return np.repeat(self.recorded[None, : self.steps], copies, axis=0)

    @abstractmethod
    def simulator(self, exact: bool) -> Simulator:
        """The exact one is what is shown; the other may approximate, and steers the search."""

    @abstractmethod
    def limit(self, actions: Array, first: int, stop: int) -> None:
        """Holds these steps of n x steps x d actions to the user's limits, in place."""

    @abstractmethod
    def score(self, trace: Any, actions: Array) -> Score: ...

    @abstractmethod
    def project(self, plans: Array) -> Array:
        """The nearest plans that a solver may propose, with changes that do nothing taken back."""

    @abstractmethod
    def probes(self) -> Array:
        """A few dozen coarse plans, enough to tell whether this window matters."""

    @abstractmethod
    def arms(self, trace: Any, actions: Array, chosen: Sequence[int]) -> tuple[Arm, list[Arm]]:
        """Of an exact rollout: the recording from step 0, and these candidates from the window's start."""

    @abstractmethod
    def details(self, trace: Any, actions: Array, governed: Indices, index: int) -> dict[str, Any]:
        """A candidate's own figures as plain JSON values, and whether it is `safe`."""

    @abstractmethod
    def reason(self, refused: Collection[str]) -> str | None:
        """Why nothing is offered, given the faults ("guard" among them) that alone kept a gain out."""
