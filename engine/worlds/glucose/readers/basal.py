"""The basal rate that was delivered: a rate or a schedule, under temps, cancels and suspensions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.readers.clock import HOUR, Clock
from otherwise.engine.worlds.glucose.readers.log import Kind
from otherwise.engine.worlds.glucose.readers.schedule import DAY, Profile, scheduled

LONGEST_HOLD = DAY + HOUR  # a pump restates its rate at least every midnight
PERHAPS = 0.5  # suspended
MANUAL_CHANGES_A_DAY = 26  # more than any schedule has
MANUAL_RATES = 150  # more different rates than schedules and temps set by hand give


@dataclass(frozen=True, eq=False)
class Basal:
    """`u_per_h[i]` runs from `edges[i]` to `edges[i + 1]`; NaN is unknown."""

    edges: Array
    u_per_h: Array

    @property
    def known_hours(self) -> float:
        return float(np.diff(self.edges)[~np.isnan(self.u_per_h)].sum() / HOUR)

    @property
    def automatic(self) -> bool:
        rates = self.u_per_h[~np.isnan(self.u_per_h)]
        changes_a_day = np.count_nonzero(np.diff(rates)) / max(1, self.known_hours / 24)
        return bool(changes_a_day > MANUAL_CHANGES_A_DAY or len(np.unique(rates)) > MANUAL_RATES)

    def hours(self, edges: Array) -> Array:
        """How much is known between each pair of `edges`."""
        return self._integral(~np.isnan(self.u_per_h), edges) / HOUR

    def units(self, edges: Array) -> Array:
        return self._integral(np.nan_to_num(self.u_per_h), edges) / HOUR

    def mean_u_per_h(self, edges: Array) -> Array:
        """Between each pair of `edges`, where over half of that time is known: logs leave seconds out."""
        known = self.hours(edges)
        return (self.units(edges) / np.where(known > np.diff(edges) / HOUR / 2, known, np.nan)).round(9)

    def _integral(self, values: np.ndarray, edges: Array) -> Array:
        return np.diff(np.interp(edges, self.edges, np.r_[0, np.cumsum(values * np.diff(self.edges))]))


def delivered(
    entries: pd.DataFrame, timeline: Sequence[Profile], logged: tuple[float, float], clock: Clock
) -> Basal:
    """`logged` is the span in which no temp can be missing from the log, so that the schedule applies."""
    # A temp may be given both ways: as a share it follows the schedule, if there is one to follow.
    both = [Kind.TEMP, Kind.TEMP_FACTOR] if timeline else [Kind.TEMP_FACTOR, Kind.TEMP]
    rates, temps, vague = (_spans(entries, *kinds) for kinds in ([Kind.RATE], both, [Kind.BASAL_OF_DAY]))
    stops = _suspensions(entries, logged[1])
    minutes = np.arange(logged[0] // 60 + 1, logged[1] / 60) * 60 if timeline else np.empty(0)
    ends = [spans[side] for spans in (rates, temps, stops, vague) for side in ("moment", "end")]
    edges = np.unique(np.concatenate([*ends, minutes, logged]))
    moments = edges[:-1]
    rate = _at(moments, rates)
    if timeline and len(moments):
        applies = np.isnan(rate) & (moments >= logged[0]) & (moments < logged[1])
        rate = np.where(applies, scheduled(timeline, "basal", moments, clock.lead(moments)), rate)
    temp, kind = _at(moments, temps), _at(moments, temps, "kind")
    rate = np.select([kind == Kind.TEMP, kind == Kind.TEMP_FACTOR], [temp, temp * rate], rate)
    stopped = _at(moments, stops)
    rate[stopped == 1] = 0
    rate[(stopped == PERHAPS) | ~np.isnan(_at(moments, vague, "kind"))] = np.nan
    return Basal(edges, rate)


def held(entries: pd.DataFrame, moments: Array) -> Array:
    """The value at each moment, of entries of one kind that last for their minutes or until the next."""
    return _at(moments, _spans(entries.assign(kind=Kind.RATE), Kind.RATE))


def _suspensions(entries: pd.DataFrame, end: float) -> dict[str, Array]:
    """A suspension whose end was not logged ended at some time before the pump next gave insulin."""
    stops = _spans(entries, Kind.SUSPENDED)
    start, stopped = stops["moment"], stops["value"] == 1
    unresumed = stopped & np.isnan(stops["minutes"]) & (np.r_[stopped, True][1:] | (stops["end"] == start))
    given = entries["moment"][
        entries["kind"].isin([Kind.BOLUS, Kind.TEMP, Kind.RATE]) & (entries["value"] > 0)
    ]
    active = np.r_[given, np.inf][np.searchsorted(given, start, "right")]
    following = np.r_[start, np.inf][1:]
    last = np.where(np.isinf(following), np.clip(end, start, start + LONGEST_HOLD), following)
    return stops | {
        "end": np.where(unresumed, np.minimum(active, last), stops["end"]),
        "value": np.where(unresumed & (active < last), PERHAPS, stops["value"]),
    }


def _spans(entries: pd.DataFrame, *kinds: Kind) -> dict[str, Array]:
    """An entry ends after its minutes or at the next. At one moment the longer wins, then the later."""
    own = np.concatenate([np.flatnonzero(entries["kind"] == kind) for kind in kinds])
    own = own[np.lexsort([entries[column].to_numpy()[own] for column in ("minutes", "moment")])]
    spans = {column: entries[column].to_numpy()[own] for column in ("moment", "minutes", "value", "kind")}
    start, minutes = spans["moment"], spans["minutes"]
    following = np.r_[start, np.nan][1:]
    holds = np.where(following - start <= LONGEST_HOLD, following, start)
    return spans | {"end": np.where(np.isnan(minutes), holds, np.fmin(start + minutes * 60, following))}


def _at(moments: Array, spans: dict[str, Array], column: str = "value") -> Array:
    latest = np.searchsorted(spans["moment"], moments, "right")
    ends, values = np.r_[-np.inf, spans["end"]], np.r_[np.nan, spans[column]]
    return np.where(moments < ends[latest], values[latest], np.nan)
