"""A pump's daily schedules, laid out over the calendar. Times are seconds since 1970, UTC."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from otherwise.engine.arrays import Array
from otherwise.engine.clinic.units import MGDL_PER_MMOL

DAY = 86_400
MALFORMED = (
    AttributeError,
    KeyError,
    TypeError,
    ValueError,
    IndexError,
    OverflowError,
)  # JSON of another shape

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

    def changed(self, factor: float, later: float) -> "Profile":
        """For `factor` times as much insulin, with everything `later` by that many seconds."""
        factors = {"basal": factor, "carb_ratio": 1 / factor, "sensitivity": 1 / factor, "target": 1}
        schedules: dict[str, Any] = {
            name: tuple(sorted(((start + later) % DAY, value * by) for start, value in getattr(self, name)))
            for name, by in factors.items()
        }
        return replace(self, **schedules)


@dataclass(frozen=True)
class Switch:
    """A change to another profile, or to a share of one."""

    start: float
    end: float
    name: str
    factor: float
    later: float  # seconds
    profile: Profile | None  # where the switch brings its own

    def applied(self, stored: Mapping[str, Profile]) -> Profile:
        """Nothing is known of a profile that the files do not hold."""
        base = self.profile or stored.get(self.name) or Profile(0, self.name, True, None, (), (), (), ())
        return base.changed(self.factor, self.later)


def sensitivity_mgdl_per_u(value: float, says_mmol: bool) -> float:
    """Pumps' settings often carry the wrong unit. Only between 8 and 30 could a value be in either."""
    return value * MGDL_PER_MMOL if value <= 8 or (says_mmol and value <= 30) else value


def target_mgdl(value: float) -> float:
    return value * MGDL_PER_MMOL if value < 30 else value


def profile_of(
    start: float,
    name: str,
    chosen: bool,
    zone: ZoneInfo | None,
    basal: Mapping[float, float],
    carb_ratio: Mapping[float, float],
    sensitivity: Mapping[float, float],
    target: Mapping[float, float],
    says_mmol: bool,
) -> Profile:
    """From a file's values by seconds since midnight. One that no pump takes is unknown."""

    def within(values: Mapping[float, float], least: float, most: float) -> Daily:
        return tuple((at, values[at] if least <= values[at] <= most else np.nan) for at in sorted(values))

    drops = {at: sensitivity_mgdl_per_u(drop, says_mmol) for at, drop in sensitivity.items()}
    aims = {at: target_mgdl(aim) for at, aim in target.items()}
    schedules = (
        within(basal, 0, 35),
        within(carb_ratio, 0.1, 500),
        within(drops, 1, 1000),
        within(aims, 40, 400),
    )
    return Profile(start, name, chosen, zone, *schedules)


def in_force(profiles: Sequence[Profile], switches: Sequence[Switch]) -> list[Profile]:
    """The profile that applies from each change on, in order. The first one also covers what came before.

    A switch outranks the store's default: editing the store does not change what the pump runs.
    """
    uploads = sorted(profiles, key=lambda profile: profile.start)
    stored = {profile.name: profile for profile in uploads[::-1]}
    default = next((p for p in [*uploads, *(switch.profile for switch in switches)] if p and p.chosen), None)
    timeline = [replace(default, start=-np.inf)] if default else []
    events: list[tuple[float, Profile | Switch | None]] = [
        *((each.start, each) for each in uploads),
        *((switch.start, switch) for switch in switches),
        *((switch.end, None) for switch in switches if switch.end < np.inf),
    ]
    lasting = passing = None
    for moment, event in sorted(events, key=lambda event: event[0]):
        if isinstance(event, Profile):
            stored[event.name] = event
            default = event if event.chosen else default
        elif event:
            lasting, passing = (event, None) if event.end == np.inf else (lasting, event)
        switch = passing if passing and moment < passing.end else lasting
        if profile := switch.applied(stored) if switch and timeline else default:
            timeline.append(replace(profile, start=moment))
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
