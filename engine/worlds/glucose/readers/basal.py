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

    def units(self, edges: Array) -> Array:
        return self._integral(np.nan_to_num(self.u_per_h), edges) / HOUR

    def mean_u_per_h(self, edges: Array) -> Array:
        """Between each pair of `edges`, where over half of that time is known: logs leave seconds out."""
        known = self._integral(~np.isnan(self.u_per_h), edges)
        return (self.units(edges) * HOUR / np.where(known > np.diff(edges) / 2, known, np.nan)).round(9)

    def _integral(self, values: np.ndarray, edges: Array) -> Array:
        return np.diff(np.interp(edges, self.edges, np.r_[0, np.cumsum(values * np.diff(self.edges))]))


def delivered(
    entries: pd.DataFrame, timeline: Sequence[Profile], logged: tuple[float, float], clock: Clock
) -> Basal:
    """`logged` is the span in which no temp can be missing from the log, so that the schedule applies."""
    rates, temps, stops, vague = (
        _spans(entries, *kinds)
        for kinds in ([Kind.RATE], [Kind.TEMP, Kind.TEMP_FACTOR], [Kind.SUSPENDED], [Kind.BASAL_OF_DAY])
    )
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
    rate[_at(moments, stops) == 1] = 0
    rate[~np.isnan(_at(moments, vague))] = np.nan
    return Basal(edges, rate)


def held(entries: pd.DataFrame, moments: Array) -> Array:
    """The value at each moment, of entries of one kind that last for their minutes or until the next."""
    return _at(moments, _spans(entries.assign(kind=Kind.RATE), Kind.RATE))


def _spans(entries: pd.DataFrame, *kinds: Kind) -> dict[str, Array]:
    """An entry ends after its minutes or at the next. At one moment the longer wins, then the later."""
    own = np.flatnonzero(np.isin(entries["kind"], kinds))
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
