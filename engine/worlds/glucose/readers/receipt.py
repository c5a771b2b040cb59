"""The words of a glucose receipt."""

import numpy as np
import pandas as pd

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode

SETTINGS = {
    "basal schedule": "scheduled_basal_u_per_h",
    "carb ratio": "scheduled_carb_ratio_g_per_u",
    "sensitivity": "scheduled_sensitivity_mgdl_per_u",
    "target": "scheduled_target_mgdl",
}


def facts(episode: GlucoseEpisode) -> dict[str, str]:
    first, last = pd.DatetimeIndex(episode.times[[0, -1]])
    basal = episode.basal_u_per_h + np.where(episode.long_acting_assumed, np.nan, 0)
    said = {
        "Period": f"{first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}",
        "Step": f"{episode.step_min} min",
        "Gaps in glucose": _gaps(episode),
        "Boluses known": _share(episode.bolus_u),
        "Basal known": _share(basal),
        "Carbs known": _share(episode.carbs_g),
    }
    if episode.long_acting_assumed.any():
        said["Basal known"] += "; where no long-acting dose is logged, a twin assumes the usual one"
    if episode.device or episode.closed_loop:
        said["Pump"] = ", ".join(filter(None, [episode.device, "closed loop" * episode.closed_loop]))
    if episode.insulins:
        said["Insulins"] = ", ".join(episode.insulins)
    if held := [words for words, field in SETTINGS.items() if getattr(episode, field) is not None]:
        said["Settings read"] = ", ".join(held)
    if episode.weight_kg:
        said["Weight"] = f"{episode.weight_kg:g} kg"
    return said


def runs(left_out: pd.DataFrame) -> tuple[tuple[str, str], ...]:
    """(place, reason) for each run of neighbouring rows. A row's first reason is the one that is told."""
    if left_out.empty:
        return ()
    rows = left_out.drop_duplicates(["where", "line"]).sort_values(["where", "line"], ignore_index=True)
    same = rows[["where", "reason"]].eq(rows[["where", "reason"]].shift()).all(axis=1)
    starts = ~same | (rows["line"].diff() != 1)
    ends = rows["line"][starts.shift(-1, fill_value=True)]
    return tuple(
        (f"{where} {first}" if first == last else f"{where}s {first} to {last}", reason)
        for (where, first, reason), last in zip(rows[starts].to_numpy().tolist(), ends, strict=True)
    )


def _gaps(episode: GlucoseEpisode) -> str:
    borders = np.flatnonzero(np.diff(np.r_[False, np.isnan(episode.sensor_mgdl), False]))
    minutes = (borders[1::2] - borders[::2]) * episode.step_min
    if not len(minutes):
        return "none"
    return f"{len(minutes):,}, {_duration(minutes.sum())} in all, the longest {_duration(minutes.max())}"


def _duration(minutes: int) -> str:
    return f"{minutes} min" if minutes < 120 else f"{minutes / 60:,.0f} h"


def _share(values: Array) -> str:
    known = ~np.isnan(values[:-1] if len(values) > 1 else values)  # the last step is after the last reading
    if known.all() or not known.any():
        return "throughout" if known.all() else "not at all"
    return f"for {np.clip(known.mean(), 0.01, 0.99):.0%} of the period"
