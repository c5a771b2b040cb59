"""What the glucose figures share: the target band, the glucose axis and clock times."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from otherwise.engine.clinic.consensus import Times, hour_of_day, spelled
from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.episode import Array

Spec = dict[str, Any]

TARGET = "rgba(46, 160, 100, 0.14)"
TARGET_EDGE = "#2ea064"
GRID = "rgba(128, 134, 145, 0.18)"
MEAL = "#b9770e"
BARE: Spec = {"fixedrange": True, "showgrid": False, "zeroline": False}
TICK_HOURS = (1, 2, 3, 4, 6, 12, 24, 48, 168, 336)


def tint(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red}, {green}, {blue}, {opacity})"


def box(x: tuple, y: tuple, colour: str, xref: str = "x", yref: str = "y") -> Spec:
    corners = {"x0": x[0], "x1": x[1], "y0": y[0], "y1": y[1], "xref": xref, "yref": yref}
    return corners | {"type": "rect", "fillcolor": colour, "line": {"width": 0}, "layer": "below"}


def label(text: str, x: float, y: float, anchor: str = "left", **more: Any) -> Spec:
    place = {"x": x, "y": y, "xref": "paper", "yref": "paper", "xanchor": anchor, "yanchor": "bottom"}
    return place | {"text": text, "showarrow": False} | more


def unit_label(unit: Unit) -> Spec:
    return label(unit.name, 0, 1, "right", xshift=-4, yshift=3)


def glucose_axis(unit: Unit, shown_mgdl: ArrayLike) -> Spec:
    values = np.append(shown_mgdl, 100)
    bottom, top = min(np.nanmin(values) - 8, 45), max(np.ceil((np.nanmax(values) + 8) / 50) * 50, 250)
    higher = [250, 350, 450, 550] if unit == MGDL else unit.mgdl * np.array([13.9, 20, 25, 30])
    ticks = [tick for tick in (70, 180, *higher) if tick <= top + 1]
    return (
        {
            "range": [bottom / unit.mgdl, (top + 1) / unit.mgdl],
            "tickvals": [tick / unit.mgdl for tick in ticks],
            "ticktext": [unit.number(tick) for tick in ticks],
            "hoverformat": f".{unit.decimals}f",
        }
        | BARE
        | {"showgrid": True, "gridcolor": GRID}
    )


def clock_axis(first: int, times: Times, step_min: int, most_ticks: int) -> Spec:
    """An axis of rows that reads as the wearer's clock, which may jump."""
    span_h = len(times) * step_min / 60
    every = next((hours for hours in TICK_HOURS if span_h / hours <= most_ticks), TICK_HOURS[-1])
    hours = times.astype("datetime64[h]").astype(int)
    rows = np.flatnonzero(
        (np.diff(hours, prepend=hours[0] - (hour_of_day(times[:1])[0] % 1 == 0)) > 0) & (hours % every == 0)
    )
    past_the_hour = hour_of_day(times[rows]) % 1 * 60 / step_min
    return BARE | {
        "range": [first, first + len(times) - 1],
        "tickvals": (first + rows - past_the_hour).tolist(),
        "ticktext": [spelled(times[row], "%H:00" if every < 24 else "%d %b") for row in rows],
        "tickangle": 0,
    }


def clocks(times: Times) -> list[str]:
    return [text[-5:] for text in times.astype("datetime64[m]").astype(str)]


def band(x: Array, low: Array, high: Array, colour: str) -> Spec:
    """The area between two lines, broken where they are unknown."""
    known = np.flatnonzero(np.isfinite(low + high))
    runs = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
    return {
        "type": "scatter",
        "x": np.concatenate([[*x[run], *x[run][::-1], np.nan] for run in runs]),
        "y": np.concatenate([[*low[run], *high[run][::-1], np.nan] for run in runs]),
        "mode": "none",
        "fill": "toself",
        "fillcolor": colour,
        "hoverinfo": "skip",
        "showlegend": False,
    }


def line(x: ArrayLike, y: Array, colour: str, width: float, dash: str = "solid", **more: Any) -> Spec:
    style = {"color": colour, "width": width, "dash": dash}
    quiet = {} if "hovertemplate" in more else {"hoverinfo": "skip"}
    return (
        {"type": "scatter", "x": x, "y": y, "mode": "lines", "line": style, "showlegend": False}
        | quiet
        | more
    )


def shown(trace: Spec, name: str) -> Spec:
    """The trace, with a line in the legend."""
    return trace | {"name": name, "showlegend": True}
