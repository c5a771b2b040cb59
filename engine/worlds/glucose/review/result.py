"""What is asked of a review, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from itertools import combinations
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from pydantic import BaseModel, Field, model_validator

from otherwise.engine.arrays import Array
from otherwise.engine.question import Rules
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.review.causes import Causes
from otherwise.engine.worlds.glucose.review.changes import Change, Changes, Kind
from otherwise.engine.worlds.glucose.review.search import Check
from otherwise.engine.worlds.glucose.review.therapy import Therapy
from otherwise.engine.worlds.glucose.settings import Settings

MOST_OWN_CHANGES = 12
Figure = Literal["in_range_percent", "low_percent", "very_low_percent", "high_percent", "mean_mgdl"]
EachFigure = Annotated[list[float], Field(min_length=len(get_args(Figure)), max_length=len(get_args(Figure)))]


class ReviewQuestion(BaseModel, frozen=True, extra="forbid"):
    changes: Annotated[Changes, Field(max_length=MOST_OWN_CHANGES)] | None = (
        None  # None lets the engine choose
    )
    locked: tuple[Kind, ...] = ()
    now: dict[str, str | float] = {}  # settings in force, in place of those read or inferred; in mg/dL
    rules: Rules = ()
    settings: Settings = Settings()

    @model_validator(mode="after")
    def _has_one_size_an_hour(self) -> Self:
        for one, other in combinations(self.changes or (), 2):
            if one.overlaps(other):
                raise ValueError(f"two changes of {one.kind} cover the same hours")
        return self


class Estimate(BaseModel, frozen=True, allow_inf_nan=False):
    """A figure before and after. `low` and `high` are the ends of the latter's interval."""

    before: float
    after: float
    low: float
    high: float

    @property
    def could_be_chance(self) -> bool:
        return self.low <= self.before <= self.high


class Sample(BaseModel, frozen=True, allow_inf_nan=False):
    """The figures of some days, and their standard errors."""

    values: EachFigure
    errors: EachFigure
    runs: float = Field(ge=2)  # of days


class SavedChange(Change, frozen=True, extra="ignore"):
    measured: float | None = None  # see `Doses.measure`


class SavedReview(BaseModel, frozen=True, extra="ignore", allow_inf_nan=False):
    """What the next visit needs of `Review.to_json`."""

    review: Literal[1]  # the format
    first_day: date
    last_day: date
    sample: Sample
    changes: Annotated[tuple[SavedChange, ...], Field(max_length=MOST_OWN_CHANGES)]
    figures: Annotated[dict[Figure, Estimate], Field(min_length=len(get_args(Figure)))]


@dataclass(frozen=True, eq=False)
class Review:
    episode: GlucoseEpisode  # the days reviewed
    question: ReviewQuestion
    therapy: Therapy
    reason: str | None  # why the data carries no review; all below is then empty
    changes: Changes
    checks: Mapping[Change, Check]  # of those that the engine chose
    measured: Mapping[Change, float]
    after_mgdl: Array
    figures: Mapping[Figure, Estimate]
    gain: float  # expected on other days: the fall in mean risk, plus 0.6 for each treated low a day less
    more_treated: float  # lows a day
    more_insulin_u: float  # a day
    unoffered: tuple[Kind, ...]  # settings that the closed loop ignores
    looping: bool
    causes: Causes
    seconds: float
    sample: Sample | None = None

    def to_json(self) -> dict[str, Any]:
        def described(change: Change) -> dict[str, Any]:
            setting = self.therapy.get(change.kind)
            check = self.checks.get(change)
            measured = self.measured[change]
            values = [
                dict(zip(("from_hour", "old", "new"), own, strict=True))
                for own in (setting.rewritten(change) if setting else ())
            ]
            told = {"values": values, "measured": measured if np.isfinite(measured) else None}
            return change.to_json() | told | ({"check": vars(check)} if check else {})

        first, last = self.episode.times[[0, -1]].astype("datetime64[D]").astype(str).tolist()
        return {
            "review": 1,
            "first_day": first,
            "last_day": last,
            "sample": self.sample and self.sample.model_dump(),
            "changes": list(map(described, self.changes)),
            "figures": {name: estimate.model_dump() for name, estimate in self.figures.items()},
            "settings": {
                kind: {"now": own.text(), "source": own.source} for kind, own in self.therapy.items()
            },
            **{
                name: getattr(self, name)
                for name in ("reason", "gain", "more_treated", "more_insulin_u", "seconds")
            },
            **self.causes.to_json(),
        }
