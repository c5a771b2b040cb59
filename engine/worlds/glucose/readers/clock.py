"""Puts entries on one time line that never jumps, and remembers what the wearer's clock showed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError
from otherwise.engine.worlds.glucose.readers.log import ClockChange, Kind
from otherwise.engine.worlds.glucose.readers.schedule import DAY, Profile, zone_leads

HOUR = 3600
SPRING_MONTHS, AUTUMN_MONTHS = (3, 9, 10), (3, 4, 10, 11)  # north and south


@dataclass(frozen=True, eq=False)
class Clock:
    leads: pd.Series  # seconds ahead of the time line, from each moment of the index on
    description: str
    whose: Literal["device", "wearer", "UTC"] = "device"

    def lead(self, moments: Array) -> Array:
        latest = np.searchsorted(self.leads.index, moments, "right") - 1
        return self.leads.to_numpy()[np.maximum(latest, 0)]

    def show(self, moments: Array) -> np.ndarray:
        return (moments + self.lead(moments)).astype(np.int64).astype("M8[s]")


def time_line(
    entries: pd.DataFrame, timeline: Sequence[Profile], logged: Sequence[ClockChange]
) -> tuple[Array, Clock]:
    """Each entry's moment in seconds, and the clock."""
    at = entries["at"].to_numpy("M8[s]").astype(float)
    utc = entries["utc"].to_numpy(bool)
    if not utc.any():
        return _without_clock_changes(entries, at, logged)
    readings = at[entries["kind"] == Kind.GLUCOSE]
    leads = zone_leads(timeline, readings.min(), readings.max() + 1)
    if leads.empty:
        leads = pd.Series(entries["offset"].dt.total_seconds().to_numpy(), at).dropna().sort_index()
    if leads.empty and not utc.all():
        zoned, local = (entries["where"][utc == flag].iloc[0].rpartition(", ")[0] for flag in (True, False))
        raise InputError(
            f"{zoned} is in UTC and {local} in local time, and neither names the time zone that would "
            "line them up. Load them apart, or add the file with the pump's profile."
        )
    if leads.empty:
        return at, Clock(pd.Series([0.0], [0.0]), "UTC, as the files name no time zone", "UTC")
    clock = Clock(leads, "the wearer's, from the time zone in the files", "wearer")
    return np.where(utc, at, at - clock.lead(at - clock.lead(at))), clock


def _without_clock_changes(
    entries: pd.DataFrame, at: Array, logged: Sequence[ClockChange]
) -> tuple[Array, Clock]:
    """Each entry belongs to the stretch between two changes that holds its time."""
    series = [entries["where"], entries["kind"]]
    steps = pd.Series(at).groupby(series).diff()
    changes = list(logged)
    for change in _summer_time(entries, at, steps):
        if all(abs(other.old - change.old) > DAY for other in logged):
            changes.insert(sum(other.old < change.old for other in changes), change)
    if not changes:
        return at, Clock(pd.Series([0.0], [0.0]), "the device's own")
    old, new = np.array([(change.old, change.new) for change in changes]).T
    first, last = np.full(len(at), -1), np.zeros(len(at), int)
    for stretch, (start, end) in enumerate(zip(np.r_[-np.inf, new], np.r_[old, np.inf], strict=True)):
        first[(first < 0) & (at >= start) & (at <= end)] = stretch
        last[at >= start] = stretch
    # Where the clock was set back, two stretches hold a time. The order of the rows tells which it is.
    twice = (first >= 0) & (first < last)
    passes = ((steps < 0) & twice).groupby([*series, first]).cumsum().to_numpy()
    stretches = np.where(twice, np.minimum(first + passes, last), last)
    sparse = twice & (entries["kind"] != Kind.GLUCOSE)
    for stretch, change in enumerate(changes, 1):
        if change.where:
            later = entries["line"].between(change.later_lines.start, change.later_lines.stop - 1)
            stretches[
                sparse & (entries["where"] == change.where) & later & (first < stretch) & (last >= stretch)
            ] = stretch
        else:  # summer time ends just before its hour is full
            stretches[(at == change.old) & (last >= stretch)] = stretch
    leads = np.r_[0, np.cumsum(new - old)]
    what = "of the clock" if logged else "of summer time"
    description = f"the device's own, with {len(changes)} change{'s' * (len(changes) > 1)} {what}"
    starts = np.maximum.accumulate(np.r_[-np.inf, old - leads[:-1]])
    return at - leads[stretches], Clock(pd.Series(leads, starts), description)


def _summer_time(entries: pd.DataFrame, at: Array, steps: pd.Series) -> list[ClockChange]:
    """Local times show summer time only in the sensor's rhythm: an hour that comes twice, or not at all."""
    when, hour = entries["at"].dt, at // HOUR * HOUR
    early = (
        (entries["kind"] == Kind.GLUCOSE) & (when.hour <= 3) & (when.minute <= 15) & (when.day_of_week == 6)
    )
    back = early & when.month.isin(AUTUMN_MONTHS) & steps.between(-HOUR, -HOUR + 16 * 60)
    forward = (
        early & (when.hour >= 2) & when.month.isin(SPRING_MONTHS) & steps.between(HOUR + 1, HOUR + 16 * 60)
    )
    forward &= (at - steps < hour - HOUR) & (steps.shift() <= 16 * 60)
    jumps = dict.fromkeys(hour[back], -HOUR) | dict.fromkeys(hour[forward], HOUR)
    return [ClockChange(start - jump, start) for start, jump in sorted(jumps.items())]
