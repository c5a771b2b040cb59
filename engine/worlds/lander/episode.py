"""A recorded flight."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt

from otherwise.engine.arrays import Series, stored_as
from otherwise.engine.episode import Episode

Observation = Annotated[list[float], Field(min_length=8, max_length=8)]
Observations = Annotated[NDArray[np.float32], stored_as(list[Observation], "float32")]
Actions = Annotated[NDArray[np.float32], stored_as(list[tuple[float, float]], "float32")]


@dataclass(frozen=True, eq=False)
class LanderEpisode(Episode):
    """A flight of Gymnasium's continuous LunarLander. Row t holds the observation before action t."""

    world: ClassVar[str] = "lander"

    seed: NonNegativeInt | None
    gravity: Annotated[float, Field(gt=-12, lt=0)]
    observations: Observations
    actions: Actions  # steps x [main, side]
    rewards: Series
    enable_wind: bool = False
    wind_power: float = 15.0
    turbulence_power: float = 1.5

    @property
    def steps(self) -> int:
        return len(self.actions)
