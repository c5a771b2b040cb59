"""Dated entries onto an even grid. `edges` are the steps' starts and the last one's end, in seconds."""

import numpy as np
import pandas as pd

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.readers.log import UNTIMED

NEAR_STEPS = 0.6  # a little over half, so that a sensor out of phase with the grid leaves no false gaps


def sensor_step_min(moments: Array) -> int:
    """5 or 15: whichever rhythm fills more of the time."""
    minutes = np.diff(moments) / 60
    return 15 if minutes[(minutes > 7.5) & (minutes <= 20)].sum() > minutes[minutes <= 7.5].sum() else 5


def readings(entries: pd.DataFrame, edges: Array) -> Array:
    """The reading nearest to each step's start, or NaN. Nothing is interpolated."""
    moments = entries["moment"].to_numpy()
    nearest = np.searchsorted((moments[1:] + moments[:-1]) / 2, edges[:-1])
    near = np.abs(moments[nearest] - edges[:-1]) <= NEAR_STEPS * (edges[1] - edges[0])
    return np.where(near, entries["value"].to_numpy()[nearest], np.nan)


def amounts(entries: pd.DataFrame, edges: Array, known: tuple[float, float]) -> Array:
    """What falls in each step. NaN outside the `known` span, and where an entry's amount is unknown."""
    steps = len(edges) - 1
    start, amount, minutes = (entries[column].to_numpy() for column in ("moment", "value", "minutes"))
    untimed = (entries["tag"] == UNTIMED).to_numpy()
    spread = (minutes >= 1) & ~np.isnan(amount) & ~untimed
    at_once = ~spread & ~untimed
    step = np.searchsorted(edges, start[at_once], "right")
    total = np.bincount(step, amount[at_once], steps + 2)[1:-1].astype(float)
    if spread.any():
        seconds = minutes[spread] * 60
        moments = np.r_[start[spread], start[spread] + seconds]
        order = np.argsort(moments)
        rate = np.cumsum(np.r_[amount[spread] / seconds, -amount[spread] / seconds][order])
        given = np.r_[0, np.cumsum(rate[:-1] * np.diff(moments[order]))]
        total += np.diff(np.interp(edges, moments[order], given)).round(6).clip(0)
    # Nothing is known of the steps over which an unknown amount ran, or one whose timing is not logged.
    vague = (minutes >= 1) & (np.isnan(amount) | untimed)
    for first, length in zip(start[vague], minutes[vague] * 60, strict=True):
        total[np.searchsorted(edges, first, "right") : np.searchsorted(edges, first + length)] = np.nan
    return np.where((edges[1:] > known[0]) & (edges[:-1] <= known[1]), total, np.nan)
