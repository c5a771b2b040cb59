"""A recorded episode of any environment."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar

from pydantic import Field, NonNegativeInt

from otherwise.engine.arrays import Array, stored_as
from otherwise.engine.episode import Episode

Table = Annotated[Array, stored_as(list[list[float]])]
Column = Annotated[Array, stored_as(list[float])]


@dataclass(frozen=True, eq=False)
class Run:
    """A reset and the steps after it."""

    seed: NonNegativeInt | None
    options: dict[str, Any]
    actions: Table  # steps x parts
    rewards: Column


@dataclass(frozen=True, eq=False)
class GymEpisode(Episode, Run):
    """Row t holds the observation before action t, flattened."""

    world: ClassVar[str] = "gym"

    observations: Table
    terminated: bool
    single_precision: bool  # of the actions, as `step` was given them
    spec: dict[str, Any] | None  # Gymnasium's EnvSpec as the file has it: not to be trusted
    usual_return: float  # the median of its dataset
    signals: tuple[str, ...] = ()  # the user's names
    parts: tuple[str, ...] = ()
    # What the same environment ran, of which the first `position` came before: some keep state over a reset.
    runs: tuple[Run, ...] = ()
    position: NonNegativeInt = 0
    factory: Annotated[Callable[[], Any] | None, Field(exclude=True)] = field(default=None, repr=False)

    @property
    def steps(self) -> int:
        return len(self.actions)

    @property
    def environment(self) -> str:
        return str((self.spec or {}).get("id") or "your environment")[:60]
