"""A pump's daily schedules, laid out over the calendar. Times are seconds since 1970, UTC."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from otherwise.engine.arrays import Array
from otherwise.engine.clinic.units import MGDL_PER_MMOL

DAY = 86_400

Daily = tuple[tuple[float, float], ...]  # (seconds since midnight, value), in order


@dataclass(frozen=True)
class Profile:
    start: float
    name: str
    chosen: bool  # a pump can hold several
    zone: ZoneInfo | None
    basal: Daily  # U/h
    carb_ratio: Daily  # g a unit
    sensitivity: Daily  # mg/dL a unit
    target: Daily  # mg/dL

    def scaled(self, factor: float) -> "Profile":
        """For this many times as much insulin."""
        return replace(
            self,
            basal=tuple((start, value * factor) for start, value in self.basal),
            carb_ratio=tuple((start, value / factor) for start, value in self.carb_ratio),
            sensitivity=tuple((start, value / factor) for start, value in self.sensitivity),
        )


@dataclass(frozen=True)
class Switch:
    """A change to another profile, or to a share of one."""

    start: float
    end: float
    name: str
    factor: float
    profile: Profile | None


def sensitivity_mgdl_per_u(value: float, says_mmol: bool) -> float:
    """Pumps' settings often carry the wrong unit. Only between 8 and 30 could a value be in either."""
    return value * MGDL_PER_MMOL if value <= 8 or (says_mmol and value <= 30) else value


def target_mgdl(value: float) -> float:
    return value * MGDL_PER_MMOL if value < 30 else value


def in_force(profiles: Sequence[Profile], switches: Sequence[Switch]) -> list[Profile]:
    """The profile that applies from each change on, in order. The first one also covers what came before."""
    events: list[Profile | Switch] = [*profiles, *switches]
    timeline: list[Profile] = []
    stored: dict[str, Profile] = {}
    lasting: Profile | None = None
    until = np.inf
    for event in sorted(events, key=lambda event: event.start):
        if lasting and until < event.start:
            timeline.append(replace(lasting, start=until))
            until = np.inf
        if isinstance(event, Profile):
            stored[event.name] = event
            if event.chosen:
                lasting = event
                timeline += [event] * (until == np.inf)
        elif base := event.profile or stored.get(event.name, lasting):
            timeline.append(replace(base.scaled(event.factor), start=event.start))
            lasting, until = timeline[-1] if event.end == np.inf else lasting, event.end
    if lasting and until < np.inf:
        timeline.append(replace(lasting, start=until))
    return timeline


def periods(timeline: Sequence[Profile], start: float, end: float) -> list[tuple[Profile, float, float]]:
    """Each profile with the part of `start` to `end` that it governs."""
    edges = np.clip([start, *(profile.start for profile in timeline[1:]), end], start, end)
    return [(profile, a, b) for profile, (a, b) in zip(timeline, pairwise(edges), strict=False) if a < b]


def zone_leads(timeline: Sequence[Profile], start: float, end: float) -> pd.Series:
    """Seconds that the wearer's clock is ahead of UTC, from each moment of the index on."""
    leads = []
    for profile, first, last in periods([profile for profile in timeline if profile.zone], start, end):
        moments = np.r_[first, np.arange(first // 1800 + 1, last / 1800) * 1800].astype(np.int64)
        clock = pd.to_datetime(moments, unit="s", utc=True).tz_convert(profile.zone).tz_localize(None)
        leads.append(pd.Series(clock.as_unit("s").asi8 - moments, moments, float))
    return pd.concat(leads) if leads else pd.Series(dtype=float)


def scheduled(timeline: Sequence[Profile], setting: str, moments: Array, leads: Array) -> Array:
    """A profile's `setting` at each of the ordered `moments`, at which the clock is `leads` ahead."""
    rates = np.full(len(moments), np.nan)
    for profile, first, last in periods(timeline, moments[0], moments[-1] + 1):
        if daily := getattr(profile, setting):
            starts, values = np.array(daily).T
            part = slice(*np.searchsorted(moments, [first, last]))
            rates[part] = values[np.searchsorted(starts, (moments[part] + leads[part]) % DAY, "right") - 1]
    return rates
