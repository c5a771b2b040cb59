"""The next visit: two periods side by side, and what came of a saved review."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from otherwise.engine.errors import InputError, Unanswerable
from otherwise.engine.files import as_path
from otherwise.engine.readers import File
from otherwise.engine.validation import checked, first_fault
from otherwise.engine.world import Source, loaded
from otherwise.engine.worlds.glucose.clinic.consensus import dates_read
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.review import outcomes
from otherwise.engine.worlds.glucose.review.causes import Causes
from otherwise.engine.worlds.glucose.review.changes import neutral
from otherwise.engine.worlds.glucose.review.period import USUAL_DAYS, Period, latest
from otherwise.engine.worlds.glucose.review.result import (
    Estimate,
    Figure,
    Review,
    Sample,
    SavedChange,
    SavedReview,
)
from otherwise.engine.worlds.glucose.review.reviewing import Reviewer, glucose_of, reviewer

FEWEST_DAYS, MOST_BYTES = 3, 100_000
DAY = timedelta(1)


@dataclass(frozen=True, eq=False)
class Comparison:
    episodes: tuple[GlucoseEpisode, GlucoseEpisode]
    figures: Mapping[Figure, Estimate]  # of the first period and the second
    causes: tuple[Causes | None, Causes | None]  # None where the period carries no what-if

    def to_json(self) -> dict[str, Any]:
        periods = [
            {"first_day": str(days[0]), "last_day": str(days[-1]), "days": len(days)}
            | (own.to_json() if own else {})
            for days, own in zip(map(dates_read, self.episodes), self.causes, strict=True)
        ]
        return {"periods": periods, "figures": _figures(self.figures)}


@dataclass(frozen=True, eq=False)
class FollowUp:
    saved: SavedReview
    episode: GlucoseEpisode  # the days since
    figures: Mapping[Figure, Estimate]  # as reviewed, and since
    made: Mapping[SavedChange, float]  # the share of each change that the doses show; NaN where they cannot

    def to_json(self) -> dict[str, Any]:
        changes = [
            c.to_json() | {"made": made if np.isfinite(made) else None} for c, made in self.made.items()
        ]
        predicted = {name: estimate.model_dump() for name, estimate in self.saved.figures.items()}
        return {"changes": changes, "predicted": predicted, "figures": _figures(self.figures)}


def _figures(figures: Mapping[Figure, Estimate]) -> dict[str, Any]:
    return {
        name: own.model_dump() | {"could_be_chance": own.could_be_chance} for name, own in figures.items()
    }


class _Periods(BaseModel):
    first: Period
    second: Period


def around(day: date, episode: GlucoseEpisode) -> tuple[Period, Period]:
    """Up to four weeks before a day, and as many from it on."""
    first, last = dates_read(episode)[[0, -1]].tolist() if len(dates_read(episode)) else (day, day)
    if not first < day <= last:
        raise InputError(
            f"{episode.name}: has readings from {first} to {last}, so none on one side of {day}."
        )
    return (max(day - USUAL_DAYS * DAY, first), day - DAY), (day, min(day + (USUAL_DAYS - 1) * DAY, last))


def compare(source: Source, first: Any, second: Any) -> Comparison:
    """Two periods of a recording, each a pair of its first day and its last."""
    periods, source = checked(_Periods, {"first": first, "second": second}, "The period"), loaded(source)
    return compared(reviewer(source, periods.first), reviewer(source, periods.second))


def compared(first: Reviewer, second: Reviewer) -> Comparison:
    def causes(own: Reviewer) -> Causes | None:
        try:
            return own.causes
        except Unanswerable:
            return None

    figures = outcomes.differences(_sample(first.world.episode), _sample(second.world.episode))
    return Comparison((first.world.episode, second.world.episode), figures, (causes(first), causes(second)))


def _sample(episode: GlucoseEpisode) -> Sample:
    if len(days := dates_read(episode)) < FEWEST_DAYS:
        raise InputError(
            f"A period needs {FEWEST_DAYS} days with readings to be compared, and one has {len(days)}."
        )
    return outcomes.sample(episode)


def saved_review(saved: Any) -> SavedReview:
    """From a review, or from the JSON file of one."""
    if isinstance(saved, Review):
        return checked(SavedReview, saved.to_json(), "The review's")
    if not isinstance(saved, File):
        try:
            with (path := as_path(saved)).open("rb") as stream:
                saved = File(path.name, stream.read(MOST_BYTES))
        except OSError as error:
            raise InputError(f"{saved}: cannot be read: {error.strerror}.") from error
    try:
        return SavedReview.model_validate_json(saved.content[:MOST_BYTES])
    except ValidationError as error:
        raise InputError(f"{saved.name}: is no saved review ({first_fault(error)}).") from None


def since(saved: SavedReview, episode: GlucoseEpisode) -> Period:
    first, last = latest(episode)
    if last <= saved.last_day:
        raise InputError(
            f"{episode.name}: ends on {last}, and the review on {saved.last_day}. Add the days since."
        )
    return max(first, saved.last_day + DAY), last


def follow_up(source: Source, saved: Any) -> FollowUp:
    """What a review predicted, whether the doses since show its changes, and what happened."""
    saved, source = saved_review(saved), loaded(source)
    return followed_up(saved, reviewer(source, since(saved, glucose_of(source))))


def followed_up(saved: SavedReview, now: Reviewer) -> FollowUp:
    def made(change: SavedChange) -> float:
        try:
            measured = now.weeks.doses.measure(change)
        except Unanswerable:
            return np.nan
        if change.measured is None or change.size == neutral(change.kind):
            return np.nan
        if change.kind == "meal_timing":
            return (measured - change.measured) / change.minutes_earlier
        return (measured / change.measured - 1) / (change.scale - 1) if change.measured else np.nan

    figures = outcomes.differences(saved.sample, _sample(now.world.episode))
    return FollowUp(saved, now.world.episode, figures, {change: made(change) for change in saved.changes})
