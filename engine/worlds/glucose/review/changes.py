"""A standing change of one setting."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from otherwise.engine.arrays import Array, Mask

Kind = Literal["basal", "long_acting", "meal_insulin", "correction_insulin", "meal_timing"]
Span = tuple[int, int]  # hours of the day; it may cross midnight

MOST_CHANGES = 5
ALL_DAY = (0, 24)
MEALS = {"breakfast": (4, 11), "lunch": (11, 16), "dinner": (16, 4)}
# The least and the most: a scale, or for the timing, minutes earlier.
LIMITS: dict[Kind, tuple[float, float]] = {
    "basal": (0.7, 1.2),
    "long_acting": (0.7, 1.2),
    "meal_insulin": (0.7, 1.3),
    "correction_insulin": (0.7, 1.3),
    "meal_timing": (0, 20),
}
BY_HOUR = ("basal", "meal_insulin", "meal_timing")
HOURS = np.arange(24.0)


def within(hours: Array, span: Span) -> Mask:
    return (hours - span[0]) % 24 < ((span[1] - span[0]) % 24 or 24)


def neutral(kind: Kind) -> float:
    """The size that changes nothing."""
    return float(kind != "meal_timing")


class Change(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    kind: Kind
    scale: float = 1  # of the insulin: for each hour, day, gram or mg/dL
    minutes_earlier: float = 0
    from_hour: Annotated[int, Field(ge=0, le=23)] = 0
    to_hour: Annotated[int, Field(ge=0, le=24)] = 24

    @classmethod
    def of(cls, kind: Kind, size: float, span: Span = ALL_DAY) -> Self:
        sized: dict[str, Any] = {"minutes_earlier" if kind == "meal_timing" else "scale": round(size, 4)}
        return cls(kind=kind, from_hour=span[0], to_hour=span[1], **sized)

    @property
    def size(self) -> float:
        return self.minutes_earlier if self.kind == "meal_timing" else self.scale

    @property
    def span(self) -> Span:
        return self.from_hour, self.to_hour

    def resized(self, size: float) -> Self:
        return self.of(self.kind, size, self.span)

    def overlaps(self, other: "Change") -> bool:
        return self.kind == other.kind and bool(np.any(within(HOURS, self.span) & within(HOURS, other.span)))

    def to_json(self) -> dict[str, Any]:
        size = "minutes_earlier" if self.kind == "meal_timing" else "scale"
        return self.model_dump(include={"kind", size, *("from_hour", "to_hour") * (self.kind in BY_HOUR)})

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        least, most = LIMITS[self.kind]
        if not least <= self.size <= most:
            name = "minutes_earlier" if self.kind == "meal_timing" else "scale"
            raise ValueError(f"the {name} of {self.kind} is from {least:g} to {most:g}")
        if self.scale != 1 if self.kind == "meal_timing" else self.minutes_earlier:
            raise ValueError("meal_timing takes minutes_earlier, and every other kind a scale")
        if self.kind not in BY_HOUR and self.span != ALL_DAY:
            raise ValueError(f"{self.kind} holds all day, and takes no hours")
        return self


Changes = tuple[Change, ...]  # of which no two overlap


def sizes(changes: Iterable[Change], kind: Kind, hours: Array = HOURS) -> Array:
    """What they make of one kind of setting at these hours."""
    result = np.full(len(hours), neutral(kind))
    for change in changes:
        if change.kind == kind:
            result[within(hours, change.span)] = change.size
    return result


def with_sizes(changes: Sequence[Change], kind: Kind, hourly: Array) -> Changes:
    """With the fewest changes of this kind that give these 24 sizes, in place of their own."""
    starts = np.flatnonzero(hourly != np.roll(hourly, 1)).tolist()
    spans = [(a, b or 24) for a, b in zip(starts, starts[1:] + starts[:1], strict=True)] or [ALL_DAY]
    own = [Change.of(kind, float(hourly[span[0]]), span) for span in spans]
    kept = [change for change in changes if change.kind != kind] + [c for c in own if c.size != neutral(kind)]
    return tuple(sorted(kept, key=lambda change: list(LIMITS).index(change.kind)))
