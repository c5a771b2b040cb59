"""Puts entries on one time line that never jumps, and remembers what the wearer's clock showed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError
from otherwise.engine.worlds.glucose.readers.log import Kind
from otherwise.engine.worlds.glucose.readers.schedule import Profile, zone_leads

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


def time_line(entries: pd.DataFrame, timeline: Sequence[Profile]) -> tuple[Array, Clock]:
    """Each entry's moment in seconds, and the clock."""
    at = entries["at"].to_numpy("M8[s]").astype(float)
    utc = entries["utc"].to_numpy(bool)
    if not utc.any():
        return _without_clock_changes(entries, at)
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


def _without_clock_changes(entries: pd.DataFrame, at: Array) -> tuple[Array, Clock]:
    """Local times show summer time only in the sensor's rhythm: an hour that comes twice, or not at all."""
    when = entries["at"].dt
    early = (
        (entries["kind"] == Kind.GLUCOSE) & (when.hour <= 3) & (when.minute <= 15) & (when.day_of_week == 6)
    )
    if not early.any():
        return at, Clock(pd.Series([0.0], [0.0]), "the device's own")
    series = [entries["where"], entries["kind"]]
    steps = pd.Series(at).groupby(series).diff()
    hour = at // HOUR * HOUR
    back = early & when.month.isin(AUTUMN_MONTHS) & steps.between(-HOUR, -HOUR + 16 * 60)
    forward = (
        early & (when.hour >= 2) & when.month.isin(SPRING_MONTHS) & steps.between(HOUR + 1, HOUR + 16 * 60)
    )
    forward &= (at - steps < hour - HOUR) & (steps.groupby(series).shift() <= 16 * 60)
    changes = dict.fromkeys(hour[back], -HOUR) | dict.fromkeys(hour[forward], HOUR)
    moments, leads = at.copy(), {-np.inf: 0.0}
    for start, jump in sorted(changes.items()):
        lead = [*leads.values()][-1]
        after = at >= start
        if jump < 0:
            repeated = hour == start
            second_pass = ((steps < 0) & repeated).groupby(series).cummax().to_numpy()
            after &= ~repeated | second_pass
        moments[after] -= jump
        leads[start - jump - lead] = lead + jump
    note = f", with {len(changes)} change{'s' * (len(changes) > 1)} of summer time" if changes else ""
    return moments, Clock(pd.Series(leads), f"the device's own{note}")
