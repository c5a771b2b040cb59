"""The totals of a receipt. A fragment is never given as a total."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from otherwise.engine.worlds.glucose.readers.basal import Basal
from otherwise.engine.worlds.glucose.readers.clock import HOUR
from otherwise.engine.worlds.glucose.readers.log import PUMP, UNREAD, Kind
from otherwise.engine.worlds.glucose.readers.schedule import DAY
from otherwise.engine.worlds.glucose.readers.screening import DAMAGED_SHARE

WHOLE = 0.95  # of a day, for its rates to count as all of its basal: logs leave minutes out
LEAST_SHARE = 1 / 3  # of the time with glucose; a pump's log may begin weeks after the sensor's


def total(entries: pd.DataFrame) -> float | None:
    return float(entries["value"].sum()) if entries["value"].count() and not _unread(entries) else None


def unlisted_basal(day_totals: pd.DataFrame, basal: Basal) -> pd.DataFrame:
    """For each day whose rates are not all listed, the `units` and `hours` that only its total holds."""
    days = day_totals.dropna(subset="value")
    spans = np.column_stack([days["moment"], days["moment"] + days["minutes"] * 60]).ravel()
    known, listed = basal.hours(spans)[::2], basal.units(spans)[::2]
    rest = days.assign(units=(days["value"] - listed).clip(0), hours=days["minutes"] / 60 - known)
    return rest[known < WHOLE * days["minutes"] / 60]


def basal_total(
    entries: pd.DataFrame,
    basal: Basal,
    unlisted: pd.DataFrame,
    span: tuple[float, float],
    logged: tuple[float, float] | None,
) -> float | None:
    """None for a damaged column, for mere fragments, and for a schedule without its temps."""
    kind = entries["kind"]
    pump = entries[kind.isin(PUMP)]
    doses = entries[kind.isin([Kind.LONG_ACTING, Kind.BASAL_PULSE, Kind.BASAL_OF_DAY])]
    if pump["impossible"].mean() > DAMAGED_SHARE or _unread(doses):
        return None
    if pump.empty and not logged:  # on pens, a dose of unknown kind may have been the basal
        return None if _unread(entries[kind == Kind.BOLUS]) else total(doses)
    if logged:
        whole = logged[0] <= span[0] and logged[1] >= span[1]
        whole &= basal.hours(np.array(span))[0] >= 0.99 * (span[1] - span[0]) / HOUR
    else:
        days = entries[kind == Kind.BASAL_OF_DAY]
        whole = _covers(basal, pd.concat([unlisted, days.assign(hours=days["minutes"] / 60)]), span)
    units = basal.units(np.array(span) if logged else basal.edges[[0, -1]])[0]
    return float(units + doses["value"].sum() + unlisted["units"].sum()) if whole else None


def facts(of: Mapping[Kind, pd.DataFrame], unlisted: pd.DataFrame) -> dict[str, str]:
    said = {
        f"{label} that could be read": f"{of[kind]['value'].sum():,.1f} {unit}"
        for kind, label, unit in ((Kind.BOLUS, "Boluses", "U"), (Kind.CARBS, "Carbs", "g"))
        if _unread(of[kind]) and of[kind]["value"].count()
    }
    if days := len(unlisted) + len(of[Kind.BASAL_OF_DAY]):
        said["Automatic basal"] = (
            f"not timed on {days:,} day{'s' * (days > 1)}: the export has no more than totals"
        )
    return said


def _covers(basal: Basal, totalled: pd.DataFrame, span: tuple[float, float]) -> bool:
    """Whether the days that have some basal have nearly all of it, and are a fair part of the recording."""
    edges = np.r_[span[0], np.arange(span[0] // DAY + 1, span[1] / DAY) * DAY, span[1]]
    lengths = np.diff(edges) / HOUR
    day = np.searchsorted(edges, totalled["moment"] + totalled["minutes"] * 30, "right") - 1
    touches = (totalled["moment"] < span[1]) & (totalled["moment"] + totalled["minutes"] * 60 > span[0])
    more = np.bincount(day.clip(0, len(lengths) - 1), totalled["hours"] * touches, len(lengths))
    known = np.minimum(basal.hours(edges) + more, lengths)
    enough = max(WHOLE * lengths[known > 0].sum() - 1 / 12, LEAST_SHARE * lengths.sum())
    return bool(known.sum() >= enough and basal.known_hours + len(totalled) >= 1 / 12)


def _unread(entries: pd.DataFrame) -> bool:
    return bool((entries["tag"] == UNREAD).any())
