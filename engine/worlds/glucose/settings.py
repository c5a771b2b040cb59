"""What can be set about a glucose question: its goal, its body and the pump's limits."""

from functools import lru_cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from otherwise.engine.arrays import Array
from otherwise.engine.question import Window

LIMITS = ("max_bolus_u", "max_basal_u_per_h", "max_added_u", "change_boluses", "change_basal")


class Settings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    # "paper" is the reward of Dong, Zhang and Feng, on the sensor and over the window alone.
    goal: Literal["risk", "paper"] = "risk"
    target_low_mgdl: Annotated[float, Field(ge=60, le=150)] = 70
    target_high_mgdl: Annotated[float, Field(ge=100, le=300)] = 180
    low_weight: Annotated[float, Field(gt=0, le=20)] = 1
    guard: bool = True

    # Another body, from the window's start on, in both arms.
    sensitivity: Annotated[float, Field(ge=0.25, le=4)] = 1
    absorption: Annotated[float, Field(ge=0.25, le=2)] = 1

    max_bolus_u: Annotated[float, Field(gt=0, le=30)] | None = None  # within a quarter of an hour
    max_basal_u_per_h: Annotated[float, Field(ge=0, le=35)] | None = None  # default: 3 times the usual
    max_added_u: Annotated[float, Field(ge=0)] | None = None  # default for a twin: a fifth of a day's
    change_boluses: bool = True
    change_basal: bool = True

    # What an answer of the engine's has to be like.
    only: Literal["timing", "bolus", "basal"] | None = None
    practical: bool = False  # see practical.py; `max_edits` implies it
    low: Window | None = None  # the steps of a low that it has to ease

    @property
    def other_body(self) -> bool:
        return self.sensitivity != 1 or self.absorption != 1

    def without_limits(self) -> dict[str, Any]:
        return self.model_dump(exclude=set(LIMITS), exclude_defaults=True)

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.target_high_mgdl < self.target_low_mgdl + 20:
            raise ValueError("the target range must be at least 20 mg/dL wide")
        return self


PAPER_TARGET = Settings(target_low_mgdl=90, target_high_mgdl=140)


def symmetric(glucose_mgdl: Array | float) -> Array:
    """Kovatchev's scale, on which 70 and 180 mg/dL lie equally far from 0. Risk is 10 times its square."""
    return 1.509 * (np.log(np.maximum(glucose_mgdl, 1.0)) ** 1.084 - 5.381)


def deviation(glucose_mgdl: Array, settings: Settings) -> Array:
    """The signed square root of the risk, stretched so that the target's ends count as 70 and 180 do."""
    stretch, shift = _stretching(settings.target_low_mgdl, settings.target_high_mgdl)
    scaled = stretch * symmetric(glucose_mgdl) + shift
    return (
        scaled
        if settings.low_weight == 1
        else np.where(scaled < 0, scaled * settings.low_weight**0.5, scaled)
    )


@lru_cache
def _stretching(low_mgdl: float, high_mgdl: float) -> tuple[float, float]:
    low, high, to_low, to_high = symmetric(np.array([low_mgdl, high_mgdl, 70, 180]))
    stretch = (to_high - to_low) / (high - low)
    return 10**0.5 * stretch, 10**0.5 * (to_low - stretch * low)


def paper_reward(sensor_mgdl: Array) -> Array:
    g = sensor_mgdl
    return np.select(
        [(g >= 90) & (g <= 140), (g >= 70) & (g <= 180), (g > 180) & (g <= 300), (g >= 30) & (g < 70)],
        [1.0, 0.1, -0.4 - (g - 180) / 200, -0.6 + (g - 70) / 100],
        -1.0,
    )
