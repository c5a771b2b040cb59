"""What the glucose figures share: the target band, the glucose axis and clock times."""

import numpy as np
from numpy.typing import ArrayLike

from otherwise.engine.arrays import Array
from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.figures.parts import BARE, GRIDDED, Spec, heading, margin, ticks
from otherwise.engine.worlds.glucose.clinic.consensus import HIGH_MGDL, LOW_MGDL, Times
from otherwise.engine.worlds.glucose.episode import hour_of_day
from otherwise.engine.worlds.glucose.spelling import spelled

TARGET = "rgba(46, 160, 100, 0.14)"
TARGET_MGDL = np.array([LOW_MGDL, HIGH_MGDL])
MARGIN = margin(54, 18, 26, 26)
TICK_HOURS = (1, 2, 3, 4, 6, 12, 24, 48, 168, 336)


def unit_label(unit: Unit) -> Spec:
    return heading(unit.name, 0, "right")


def glucose_axis(unit: Unit, shown_mgdl: ArrayLike) -> Spec:
    values = np.append(shown_mgdl, 100)
    bottom, top = min(np.nanmin(values) - 8, 45), max(np.ceil((np.nanmax(values) + 8) / 50) * 50, 250)
    higher = [250, 350, 450, 550] if unit == MGDL else unit.mgdl * np.array([13.9, 20, 25, 30])
    places = np.array([place for place in (*TARGET_MGDL, *higher) if place <= top + 1])
    limits = {"range": [bottom / unit.mgdl, (top + 1) / unit.mgdl]}
    return GRIDDED | limits | ticks(places / unit.mgdl, [unit.number(place) for place in places])


def clock_axis(first: int, times: Times, step_min: int, most_ticks: int) -> Spec:
    """An axis of rows that reads as the wearer's clock, which may jump."""
    span_h = len(times) * step_min / 60
    every = next((hours for hours in TICK_HOURS if span_h / hours <= most_ticks), TICK_HOURS[-1])
    hours = times.astype("datetime64[h]").astype(int)
    before_first = hours[0] - (hour_of_day(times[:1])[0] % 1 == 0)
    rows = np.flatnonzero((np.diff(hours, prepend=before_first) > 0) & (hours % every == 0))
    past_the_hour = hour_of_day(times[rows]) % 1 * 60 / step_min
    texts = [spelled(times[row], "%H:00" if every < 24 else "%d %b") for row in rows]
    limits = {"range": [first, first + len(times) - 1], "tickangle": 0, "nticks": most_ticks}
    return BARE | limits | ticks(first + rows - past_the_hour, texts)


def clocks(times: Times) -> list[str]:
    return [text[-5:] for text in times.astype("datetime64[m]").astype(str).tolist()]


def glucose_tips(name: str, times: Times, mgdl: Array, unit: Unit) -> list[str]:
    return [
        f"{clock}<br>{name}: {unit.number(value)} {unit.name}"
        for clock, value in zip(clocks(times), mgdl.tolist(), strict=True)
    ]
