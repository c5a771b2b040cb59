"""Lows and highs as events, ranked by how much a change of insulin would have helped."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from otherwise.engine.errors import Unanswerable
from otherwise.engine.question import Question, Window
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.glucose import long_acting
from otherwise.engine.worlds.glucose.clinic.consensus import HIGH_MGDL, dates, dates_read, figures
from otherwise.engine.worlds.glucose.clinic.windows import is_long, window_at
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode, hour_of_day
from otherwise.engine.worlds.glucose.lows import LOW_MGDL, stretches
from otherwise.engine.worlds.glucose.settings import deviation, symmetric
from otherwise.engine.worlds.glucose.spelling import spelled
from otherwise.engine.worlds.glucose.world import GlucoseWorld

MOST_RANKED = 30  # of each kind; a long recording's mildest events are listed after them
CAUSE_FAVOUR = 1.25  # a window at the meal or bolus explains more than one that gains a little more
LOW_TARGET_PERCENT = 4  # past it, lows are told first
LONG_ACTING_H = 7  # before a low; after an earlier dose it would lie past the horizon
APART_DAYS = 14
CLOCKS = {"wearer": "", "device": ", by the device's clock", "UTC": ", in UTC: the files name no time zone"}
PARTS_OF_DAY = ("at night", "in the morning", "in the afternoon", "in the evening")

Kind = Literal["low", "high"]


@dataclass(frozen=True)
class Event:
    kind: Kind
    start: int
    stop: int
    extreme_mgdl: float
    burden: float  # Kovatchev risk, summed over its hours
    window: Window | None = None  # where a change would have helped most
    gain: float = np.nan  # NaN where the data carries no what-if, or none was tried

    @property
    def low(self) -> Window | None:
        """As `Settings.low` takes it."""
        return (self.start, self.stop) if self.kind == "low" else None


def events(episode: GlucoseEpisode) -> list[Event]:
    """The heaviest first."""
    glucose = episode.sensor_mgdl
    found = [*_runs(episode, "low", glucose < LOW_MGDL), *_runs(episode, "high", glucose > HIGH_MGDL)]
    return sorted(found, key=lambda event: -event.burden)


def _runs(episode: GlucoseEpisode, kind: Kind, outside: np.ndarray) -> Iterator[Event]:
    for start, stop in stretches(outside, episode.step_min):
        readings = episode.sensor_mgdl[start:stop]
        extreme = np.nanmin(readings) if kind == "low" else np.nanmax(readings)
        burden = np.nansum(10 * symmetric(readings) ** 2) * episode.step_min / 60
        yield Event(kind, start, stop, float(extreme), float(burden))


def ranked(world: GlucoseWorld) -> list[Event]:
    """Those that a change would have helped most come first."""
    tried: Counter[Kind] = Counter()
    judged = []
    for event in events(world.episode):
        if tried[event.kind] < MOST_RANKED:
            event = judge(world, event)
            tried[event.kind] += not np.isnan(event.gain)
        judged.append(event)
    return sorted(judged, key=lambda event: -np.nan_to_num(event.gain, nan=-1))


def judge(world: GlucoseWorld, event: Event) -> Event:
    """The event with its best window: before its onset, or at the meal or bolus that led to it."""
    imputed, hour = world.imputed, 60 // world.imputed.step_min
    cause, reach_h = (imputed.bolus_u, 5) if event.kind == "low" else (imputed.carbs_g, 3)
    first = max(event.start - reach_h * hour, 0)
    starts = [event.start - hour] + [event.start - 2 * hour] * (event.kind == "low")
    favour = [1.0] * len(starts)
    if (before := cause[first : event.start + 1]).any():
        starts, favour = [first + int(before.argmax()) - hour // 4, *starts], [CAUSE_FAVOUR, *favour]
    earliest = max(event.start - LONG_ACTING_H * hour, 0)
    if event.low and (taken := long_acting.doses_u(world.episode)[earliest : event.start]).any():
        starts, favour = [*starts, earliest + int(taken.argmax()) - 3 * hour // 4], [*favour, 1.0]
    windows = [window_at(world, start) for start in starts]
    gains = np.array([_gain(world, event, window) for window in windows])
    best = int(np.nan_to_num(gains * favour, nan=-1).argmax())
    return replace(event, window=windows[best], gain=float(gains[best]))


def _gain(world: GlucoseWorld, event: Event, window: Window) -> float:
    """The best safe gain of a few coarse changes, but no more than they take off this event's own risk."""
    try:
        problem = world.problem(Question(settings={"practical": True, "low": event.low}), window)
    except Unanswerable:
        return np.nan
    plans = problem.lengthened(problem.project(problem.probes()))
    tried = rollout(problem, np.concatenate([plans, problem.smaller_long_acting()]))
    during = slice(max(event.start - window[0], 0), min(event.stop - window[0], problem.horizon + 1))
    before, after = (
        deviation(arm[..., during], problem.settings)
        for arm in (problem.factual.glucose, tried.trace.glucose)
    )
    own = (before**2 - after**2).sum(axis=1) / problem.horizon
    return float(np.max(np.minimum(tried.gain, own), where=tried.allowed, initial=0))


def pattern(episode: GlucoseEpisode, found: Sequence[Event]) -> str:
    """The time in range, and the part of the day that holds most of the highs, and most of the lows."""
    if (read := figures(episode.sensor_mgdl)) is None:
        return "These files hold no sensor readings. Add the sensor's export."
    days, phrases = len(dates_read(episode)), []
    for kind in ("high", "low") if sum(read.percents[:2]) < LOW_TARGET_PERCENT else ("low", "high"):
        if spans := [episode.times[event.start : event.stop] for event in found if event.kind == kind]:
            times = np.concatenate(spans)
            parts = (hour_of_day(times) // 6).astype(int)
            part = np.bincount(parts).argmax()
            often = f" ({len(dates(times[parts == part]))} of {days} days)" * is_long(episode)
            phrases.append(f"{kind}s mostly {PARTS_OF_DAY[part]}{often}")
    told = ", ".join(phrases) or "no low or high lasts 15 minutes"
    if phrases and episode.true_mgdl is None:
        told += CLOCKS[episode.clock]
    return f"{read.percents[2]:.0f}% in range. {told[0].upper()}{told[1:]}."


def apart(episode: GlucoseEpisode) -> str | None:
    """Where the readings fall into periods so far apart that they could be two people's."""
    days = dates_read(episode)
    gaps = np.diff(days).astype(int) - 1
    if gaps.max(initial=0) < APART_DAYS:
        return None
    last = spelled(days[gaps.argmax()], "%d %b %Y")
    return f"After {last} there is no reading for {gaps.max()} days. Check that these are one person's files."
