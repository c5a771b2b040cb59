"""`review`: the settings that would have served these weeks better."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel
from threadpoolctl import threadpool_limits

from otherwise.engine.errors import InputError, Unanswerable
from otherwise.engine.validation import checked
from otherwise.engine.world import Source, episode_of, loaded
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.review import outcomes
from otherwise.engine.worlds.glucose.review.causes import Causes, causes
from otherwise.engine.worlds.glucose.review.changes import LIMITS, Change, Changes, Kind
from otherwise.engine.worlds.glucose.review.period import Period, during, latest
from otherwise.engine.worlds.glucose.review.result import Review, ReviewQuestion
from otherwise.engine.worlds.glucose.review.search import Check, Search
from otherwise.engine.worlds.glucose.review.therapy import Therapy, given, ignored, therapy_of
from otherwise.engine.worlds.glucose.review.weeks import Weeks
from otherwise.engine.worlds.glucose.settings import Settings
from otherwise.engine.worlds.glucose.world import GlucoseWorld


class Reviewer:
    """One period with its twin. It keeps what it works out, so that another question is quick."""

    def __init__(self, world: GlucoseWorld) -> None:
        self.world = world
        self._searched: tuple[ReviewQuestion, Changes, dict[Change, Check], float] | None = None

    @cached_property
    def weeks(self) -> Weeks:
        """Raises Unanswerable where the data carries no review."""
        return Weeks(self.world)

    @cached_property
    def causes(self) -> Causes:
        return causes(self.weeks)

    @cached_property
    def therapy(self) -> Therapy:
        return therapy_of(self.weeks.doses)

    def kinds(self) -> list[Kind]:
        """The settings that give this person insulin."""
        kinds = {*self.therapy, *["meal_timing"] * ("meal_insulin" in self.therapy)}
        return [kind for kind in LIMITS if kind in kinds and kind not in ignored(self.weeks.doses)]

    @threadpool_limits.wrap(limits=1)  # the matrices are too small to gain from threads
    def review(
        self, question: ReviewQuestion, progress: Callable[[float], object] = lambda _: None
    ) -> Review:
        began, episode = time.perf_counter(), self.world.episode
        self.world.rulebook(question.rules)
        typed = {
            setting.kind: setting
            for setting in (given(name, str(text)) for name, text in question.now.items())
        }
        try:
            kinds = self.kinds()
        except Unanswerable as reason:
            nothing = Causes((), ())
            return Review(
                episode,
                question,
                {},
                str(reason),
                (),
                {},
                {},
                episode.sensor_mgdl,
                {},
                0,
                0,
                0,
                (),
                False,
                nothing,
                0,
            )
        for kind in {*typed} - {*self.therapy} | {change.kind for change in question.changes or ()} - {
            *kinds
        }:
            raise InputError(
                f"{episode.name}: {kind} gives none of this person's insulin; choose from {', '.join(kinds)}."
            )
        weeks = self.weeks.asking({**self.therapy, **typed}, question.settings)
        changes, luck = question.changes, 0.0
        checks: dict[Change, Check] = {}
        if changes is None:
            changes, checks, luck = self._search(weeks, question, progress)
        changes = tuple(change for change in changes if _is_free(change.kind, question.settings))
        replay = weeks.replay([changes], len(weeks.factual.everyone), question.rules)

        times, recorded = episode.times[: weeks.steps], episode.sensor_mgdl[: weeks.steps]
        before, after = outcomes.drawn(times, recorded), outcomes.drawn(times, replay.glucose[0])
        edges = before[:, 0] + np.percentile(after[:, replay.drawn] - before[:, None], (5, 95), axis=(1, 2))
        return Review(
            episode=episode,
            question=question,
            therapy=weeks.therapy,
            reason=None,
            changes=changes,
            checks=checks,
            measured={change: weeks.doses.measure(change) for change in changes},
            after_mgdl=np.append(replay.glucose[0, 0], episode.sensor_mgdl[weeks.steps :]),
            figures=outcomes.estimates(before[:, 0], after[:, 0, 0], edges),
            gain=float(replay.gains[0, 0].sum() - luck),
            more_treated=float(replay.more_treated[0, 0].sum()),
            more_insulin_u=float(replay.more_insulin_u[0].sum()),
            unoffered=tuple(kind for kind in ignored(weeks.doses) if kind in self.therapy),
            looping=bool(weeks.doses.pump or episode.closed_loop),
            causes=self.causes,
            sample=outcomes.sample(episode),
            seconds=time.perf_counter() - began,
        )

    def _search(
        self, weeks: Weeks, question: ReviewQuestion, progress: Callable[[float], object]
    ) -> tuple[Changes, dict[Change, Check], float]:
        """With no rule: a change has to be good without one, since no device is known to follow it."""
        question, settings = question.model_copy(update={"rules": ()}), question.settings
        if not self._searched or self._searched[0] != question:
            free = (kind for kind in self.kinds() if _is_free(kind, settings))
            search = Search(weeks, [kind for kind in free if kind not in question.locked])
            checks = search.run(progress)
            self._searched = question, tuple(checks), checks, search.luck(tuple(checks))
        return self._searched[1:]


def _is_free(kind: Kind, settings: Settings) -> bool:
    return settings.change_basal if kind in ("basal", "long_acting") else settings.change_boluses


class _Dates(BaseModel):
    first_day: date | None
    last_day: date | None


def glucose_of(source: Source) -> GlucoseEpisode:
    if not isinstance(episode := episode_of(source), GlucoseEpisode):
        raise InputError(f"{episode.name}: is a {episode.world} recording; this needs glucose and insulin.")
    return episode


def reviewer(source: Source, period: Period) -> Reviewer:
    """It fits a twin to the period, unless the source is a world that spans just that."""
    episode, _ = during(glucose_of(source), period)
    return Reviewer(
        source if isinstance(source, GlucoseWorld) and source.episode is episode else GlucoseWorld(episode)
    )


def review(
    source: Source, first_day: date | str | None = None, last_day: date | str | None = None, **question: Any
) -> Review:
    """Up to five changes of settings that would have helped over some weeks: by default, the last four.

    The keywords are those of a `ReviewQuestion`. With `changes`, it replays those in place of its own.
    """
    began, asked = time.perf_counter(), checked(ReviewQuestion, question, "The review's")
    dates = checked(_Dates, {"first_day": first_day, "last_day": last_day}, "The review's")
    first, last = latest(glucose_of(source := loaded(source)), last=dates.last_day)
    result = reviewer(source, (dates.first_day or first, last)).review(asked)
    return replace(result, seconds=time.perf_counter() - began)
