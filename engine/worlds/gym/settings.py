"""What counts as a failure, and how long to search."""

from typing import Literal

from pydantic import BaseModel, Field


class Settings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    goal: Literal["return", "paper"] = "return"  # of the whole episode, or over the window alone
    failure: str | None = None  # a condition on the signals, such as "height < 0.8"
    least_return: float | None = None  # a lower one is a failure
    luck: bool = False  # whether to play the episode and the answer under other noise too
    effort: float = Field(default=1.0, ge=0.05, le=100)  # a multiple of the usual search
