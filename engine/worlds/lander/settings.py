"""The three kinds of question: another goal, another world, an action taken away."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.lander.flight import Flight

HARDNESS_PRICE = 300.0  # in reward, of each unit of speed over the touchdown speed that is wanted


class Settings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """None keeps what was recorded. In another world, both arms are flown again from the start."""

    goal: Literal["flight", "paper"] = "flight"  # the return of the whole flight, or of the window alone
    fuel_price: float = Field(default=1.0, ge=0, le=100)  # a multiple of Gymnasium's
    touchdown_speed: float | None = Field(default=None, gt=0, le=5)  # the most wanted, as in vx and vy

    gravity: float | None = Field(default=None, gt=-12, lt=0)
    wind_power: float | None = Field(default=None, ge=0, le=20)
    turbulence_power: float | None = Field(default=None, ge=0, le=2)

    dead_engine: Literal["left", "right", "both"] | None = None  # of the side engines
    thrust_limit: float = Field(default=1.0, gt=0.5, le=1)  # the main engine cannot run under half power

    @property
    def elsewhere(self) -> tuple[float | None, float | None, float | None]:
        return self.gravity, self.wind_power, self.turbulence_power

    @property
    def fastest_touchdown(self) -> float:
        return self.touchdown_speed or np.inf

    def accepts(self, flight: Flight) -> bool:
        """Whether it comes to rest on the pad, after a touchdown that is soft enough."""
        return flight.ending == "landed" and (flight.touchdown_speed or 0) <= self.fastest_touchdown

    @property
    def limited(self) -> bool:
        return self.dead_engine is not None or self.thrust_limit < 1

    @property
    def limits(self) -> Array:
        """[lowest, highest] x [main, side]: the commands that an answer may give."""
        left, right = (0.5 if self.dead_engine in (side, "both") else 1.0 for side in ("left", "right"))
        return np.array([[-1.0, -left], [2 * self.thrust_limit - 1, right]], np.float32).astype(np.float64)
