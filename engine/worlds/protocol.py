"""What the search and the learner need of a world. In shapes, n counts candidates and d an action's parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from otherwise.engine.arrays import Array
from otherwise.engine.explanation import Answer, Arm, Explanation
from otherwise.engine.question import Window
from otherwise.engine.rules import Fixed

if TYPE_CHECKING:
    from otherwise.engine.worlds.trials import Trials

# Each signal that a rule may name, in the order of the observation, with its units and their factors.
Signals = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True, eq=False)
class Outcome:
    gain: Array  # n: the objective, less the recording's
    margin: Array  # n: negative where the candidate is more dangerous than the recording
    trace: Any  # the world's own record of what happened


@dataclass(frozen=True, eq=False)
class Rollout:
    """Candidates played to the horizon, rules applied."""

    plans: Array  # n x window x d: what was proposed
    actions: Array  # n x horizon x d: what was done
    governed: NDArray[np.int64]  # n x horizon: the rule that held, or -1
    distance: Array  # n
    gain: Array
    margin: Array
    trace: Any


class Run(Protocol):
    """Copies of a scene that advance together from the window's start."""

    def observe(self) -> Array:
        """n x signals: what a rule or an agent sees before the next action."""

    def advance(self, actions: Array) -> None:
        """Play n x steps x d actions, one step or many."""

    def outcome(self) -> Outcome:
        """Once the horizon is reached."""


class Scene(Protocol):
    """One window of one episode. Steps count from the window's start."""

    steps: int  # the window's length
    recorded: Array  # horizon x d
    frontier_points: int  # how many exact replays an answer can afford
    least_gain: float  # anything smaller is not worth calling better
    stakes: float  # the size of a good gain here; the learner's rewards and prices are in this unit
    guard_price: float  # in stakes: what the learner pays for each unit of negative margin

    @property
    def danger(self) -> str:
        """Completes "the changes that help would ...", for a negative margin."""

    def start(self, copies: int, exact: bool = False) -> Run:
        """An exact run is the one that is shown; the other may approximate, and steers the search."""

    def admit(self, plans: Array) -> Array:
        """The nearest plans that the actuators allow, with changes that do nothing taken back."""

    def distance(self, actions: Array) -> Array:
        """n, for n x horizon x d actions."""

    def prescribe(self, action: Fixed) -> Array:
        """horizon x d: what a rule's fixed action means at each step. Raises InputError with the cause."""

    def features(self, step: int, predicted: Rollout) -> Array:
        """n x features, each about unit size: what the policy sees of the prediction from `step` on."""

    def correct(self, step: int, corrections: Array) -> Array:
        """n x d actions for the policy's n x d outputs in [-1, 1]. Zero is the recorded action."""

    def probes(self) -> Array:
        """A few dozen coarse plans, enough to tell whether this window matters."""

    def search(self, trials: "Trials", max_distance: float | None) -> None:
        """Improve the best plans of `trials` at every distance, up to and at the largest. Deterministic."""

    def simplify(self, trials: "Trials", max_edits: int, max_distance: float | None) -> "Trials":
        """New trials that hold only plans of so few edits, as good as possible beside the given ones."""

    def original(self) -> Arm:
        """The recording, from the episode's step 0 to the horizon."""

    def answer(self, replayed: Rollout, index: int) -> Answer:
        """One candidate of an exact rollout, in series and in words."""


@runtime_checkable
class Sluggish(Protocol):
    """A scene in which actions are slow to show, so that its rules can be applied to many steps at once."""

    def foresee(self, actions: Array) -> Array:
        """n x steps x signals: what is observed before each of n x steps x d actions, from the first step."""


class World(Protocol):
    """An episode, bound to the simulator that replays it."""

    Settings: ClassVar[type[BaseModel]]  # what `under` takes
    signals: ClassVar[Signals]
    prices: ClassVar[tuple[float, float]]  # the range of lambda, in stakes for each unit of distance
    subjects: ClassVar[Sequence[str]]  # the patients or gravities that a policy trains on by default
    episode: Any
    steps: int  # how many of the episode's steps a window may cover

    def __init__(self, episode: Any) -> None: ...

    def under(self, settings: Mapping[str, Any]) -> Self:
        """The same episode with another goal, body or limits; the others return to their defaults. Cheap."""

    def scene(self, window: Window) -> Scene:
        """Raises Unanswerable where the data cannot carry a what-if."""

    def recorded(self, stop: int) -> Arm:
        """The recording up to a step, for when there is no scene to show."""

    def windows(self, within: Window | None = None) -> Sequence[Window]:
        """Windows of the usual length along the episode or a span of it, at least one, to choose from."""

    def verify(self, explanation: Explanation) -> float:
        """The largest difference between the explanation's arms and their replay in the stock simulator."""

    @classmethod
    def simulate(cls, subject: str, rng: np.random.Generator) -> Self:
        """A new random episode to practise on. Raises InputError for an unknown subject."""

    def practice_window(self, rng: np.random.Generator, steps: int | None = None) -> Window | None:
        """A random window worth learning from, of the usual length by default; None if there is none."""

    def practice_rules(self, rng: np.random.Generator) -> Sequence[str]:
        """Random rules such as users set; often none."""
