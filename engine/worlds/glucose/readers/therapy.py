"""The settings in force at each row: from stored profiles, and from what the bolus calculator used."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.readers.basal import held
from otherwise.engine.worlds.glucose.readers.clock import Clock
from otherwise.engine.worlds.glucose.readers.log import Kind
from otherwise.engine.worlds.glucose.readers.schedule import Profile, scheduled

SLOT, SLOTS_A_DAY = 1800, 48  # pumps change their settings on the half hour
RECENT_DAYS = 14
SCHEDULES = {  # an episode's field: (a profile's, the kind of entry)
    "scheduled_basal_u_per_h": ("basal", Kind.SCHEDULED),
    "scheduled_carb_ratio_g_per_u": ("carb_ratio", Kind.CARB_RATIO),
    "scheduled_sensitivity_mgdl_per_u": ("sensitivity", Kind.SENSITIVITY),
    "scheduled_target_mgdl": ("target", Kind.TARGET),
}


def settings(
    of: Mapping[Kind, pd.DataFrame], timeline: Sequence[Profile], edges: Array, clock: Clock
) -> dict[str, Any]:
    """The episode's fields for its settings. What a pump logged as it went counts before a stored profile."""
    moments = edges[:-1]
    leads = clock.lead(moments)
    fields: dict[str, Any] = {"automated": held(of[Kind.AUTOMATED], moments)}
    for field, (setting, kind) in SCHEDULES.items():
        used = held(of[kind], moments) if kind == Kind.SCHEDULED else _as_used(of[kind], moments, clock)
        fields[field] = np.where(np.isnan(used), scheduled(timeline, setting, moments, leads), used).round(3)
    fields = {field: values for field, values in fields.items() if not np.isnan(values).all()}
    usual = of[Kind.SENSITIVITY]["value"].dropna()
    usual = usual if len(usual) else pd.Series(fields.get("scheduled_sensitivity_mgdl_per_u"), dtype=float)
    return fields | {"pump_sensitivity_mgdl_per_u": float(usual.median()) if usual.count() else None}


def _as_used(entries: pd.DataFrame, moments: Array, clock: Clock) -> Array:
    """The value used in that half hour on the nearest day. Between two that agree, it held throughout."""
    entries = entries.dropna(subset="value")
    if entries.empty:
        return np.full(len(moments), np.nan)
    at = entries["moment"].to_numpy()
    rows, seen = (((each + clock.lead(each)) // SLOT).astype(int) for each in (moments, at))
    first = (rows.min() // SLOTS_A_DAY - RECENT_DAYS) * SLOTS_A_DAY
    slots = np.full(
        (rows.max() - first) // SLOTS_A_DAY * SLOTS_A_DAY + (RECENT_DAYS + 1) * SLOTS_A_DAY, np.nan
    )
    within = (seen >= first) & (seen < first + len(slots))
    slots[seen[within] - first] = entries["value"].to_numpy()[within]
    used = slots.copy()
    for shift in range(SLOTS_A_DAY, (RECENT_DAYS + 1) * SLOTS_A_DAY, SLOTS_A_DAY):
        used[shift:] = np.where(np.isnan(used[shift:]), slots[:-shift], used[shift:])
        used[:-shift] = np.where(np.isnan(used[:-shift]), slots[shift:], used[:-shift])
    before, after = (fill(limit=SLOTS_A_DAY) for fill in (pd.Series(used).ffill, pd.Series(used).bfill))
    return before.where(before == after).to_numpy()[rows - first]
