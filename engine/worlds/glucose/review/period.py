"""Some days of a recording, as an episode of their own."""

from dataclasses import fields, replace
from datetime import date

import numpy as np

from otherwise.engine.errors import InputError
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode

Period = tuple[date, date]  # its first day and its last
USUAL_DAYS, MOST_DAYS = 28, 92


def latest(episode: GlucoseEpisode, days: int = USUAL_DAYS, last: date | None = None) -> Period:
    """Up to the last day with both glucose and insulin, or else with glucose."""
    dates, read = episode.times.astype("datetime64[D]"), np.isfinite(episode.sensor_mgdl)
    dosed = read & np.isfinite(episode.doses_u_per_min)
    dates = dates[dosed if dosed.any() else read if read.any() else slice(None)]
    stop = np.datetime64(last) if last else dates.max()
    return np.append(dates[dates > stop - days], stop).min().item(), stop.item()


def during(episode: GlucoseEpisode, period: Period) -> tuple[GlucoseEpisode, int]:
    """The episode itself if the period covers it, and the row at which it starts."""
    (first, last), dates = period, episode.times.astype("datetime64[D]")
    rows = np.flatnonzero((dates >= np.datetime64(first)) & (dates <= np.datetime64(last)))
    if len(rows) < 2:
        held = f"{dates.min()} to {dates.max()}"
        raise InputError(f"{episode.name}: holds nothing from {first} to {last}; it spans {held}.")
    if (last - first).days >= MOST_DAYS and len(np.unique(dates[rows])) > MOST_DAYS:
        raise InputError(f"A period is at most {MOST_DAYS} days, and {first} to {last} is longer.")
    if len(rows) == episode.steps:
        return episode, 0
    series = {field.name: getattr(episode, field.name) for field in fields(episode)}
    cut = {
        name: values[rows[0] : rows[-1] + 1]
        for name, values in series.items()
        if isinstance(values, np.ndarray)
    }
    return replace(episode, **cut, mean_reading_mgdl=None), int(rows[0])  # type: ignore[arg-type]


def settings_changed(episode: GlucoseEpisode) -> list[date]:
    """The days on which a schedule in the export, or the usual long-acting dose, became another."""
    days, day = np.unique(episode.times.astype("datetime64[D]"), return_inverse=True)
    slot = (episode.times - days[day]) // np.timedelta64(30, "m")
    changed = np.zeros(len(days), bool)
    for name in ("basal_u_per_h", "carb_ratio_g_per_u", "sensitivity_mgdl_per_u"):
        if (values := getattr(episode, f"scheduled_{name}")) is not None:
            table = np.full((len(days), 48), np.nan)
            table[day, slot] = values
            changed[1:] |= np.any(np.abs(np.diff(table, axis=0)) > 0.02 * table[1:], axis=1)
    if episode.long_acting_u is not None:
        daily = np.bincount(day, np.nan_to_num(episode.long_acting_u))
        taken = np.flatnonzero(daily)
        for n in range(2, len(taken) - 1):
            a, b, c, d = daily[taken[n - 2 : n + 2]]
            changed[taken[n]] |= a == b != c == d
    return days[changed & ~np.roll(changed, 1)].tolist()
