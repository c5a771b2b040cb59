"""Pieces of Plotly figures, as the plain dictionaries that both Plotly and `svg.py` draw.

Texts may hold <b> and <br>, so a user's own go through `html.escape`. Tables do that for their labels.
"""

import re
from collections.abc import Sequence
from html import escape
from itertools import chain
from textwrap import wrap
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from otherwise.engine.arrays import Array
from otherwise.engine.figures.style import COUNTERFACTUAL, LAYOUT, RULED

Spec = dict[str, Any]
Pair = Sequence[float] | Array

GRID = "rgba(128, 134, 145, 0.18)"
BARE: Spec = {"fixedrange": True, "showgrid": False, "zeroline": False}
GRIDDED: Spec = BARE | {"showgrid": True, "gridcolor": GRID}
LEGEND: Spec = {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"}
LETTER_PX, LINE_PX, ROW_PX, LABEL_LETTERS = 6.5, 14, 24, 34
DEEPEST = 0.55  # the opacity of a cell up to which its text stays readable, on light and dark pages


def figure(description: str, traces: Sequence[Spec], **layout: Any) -> Spec:
    """A screen reader says the description."""
    usual = {"meta": description, "legend": LEGEND, "hovermode": "x", "shapes": [], "annotations": []}
    return {"data": [{"showlegend": False} | trace for trace in traces], "layout": LAYOUT | usual | layout}


def margin(left: int, right: int, top: int, bottom: int) -> Spec:
    return {"l": left, "r": right, "t": top, "b": bottom}


def ticks(places: ArrayLike, texts: Sequence[str]) -> Spec:
    return {"tickvals": np.asarray(places, float), "ticktext": list(texts)}


def round_axis(values: ArrayLike, room: float = 0.08) -> Spec:
    """An axis that holds 0 and the values, with `room` to spare beyond them, and a few round ticks."""
    low, high = np.min(np.append(values, 0)), np.max(np.append(values, 0))
    span = high - low or 1.0
    low, high = low - room * span * (low < 0), high + room * span
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(span / 5))
    step = steps[steps >= span / 5][0]
    places = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step + 0.0  # no "-0"
    return {"range": [low, high]} | ticks(places, [f"{at:g}".replace("-", "−") for at in places])


def tint(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red}, {green}, {blue}, {opacity})"


def box(x: Pair, y: Pair, colour: str, xref: str = "x", yref: str = "y") -> Spec:
    corners = {"x0": x[0], "x1": x[1], "y0": y[0], "y1": y[1], "xref": xref, "yref": yref}
    return corners | {"type": "rect", "fillcolor": colour, "line": {"width": 0}, "layer": "below"}


def heading(text: str, x: float, anchor: str = "left") -> Spec:
    """Above the plot, at a share of its width."""
    place = {"x": x, "y": 1, "xref": "paper", "yref": "paper", "xanchor": anchor, "yanchor": "bottom"}
    return place | {"text": text, "showarrow": False, "yshift": 3, "xshift": -6 if anchor == "right" else 3}


def line(x: ArrayLike, y: ArrayLike, colour: str, width: float, dash: str = "solid") -> Spec:
    return _scatter(x, y, "lines") | {"line": {"color": colour, "width": width, "dash": dash}}


def band(x: NDArray, low: Array, high: Array, colour: str) -> Spec:
    """The area between two lines, broken where they are unknown."""
    known = np.flatnonzero(np.isfinite(low + high))
    runs = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
    around_x = np.concatenate([[*x[run], *x[run][::-1], np.nan] for run in runs])
    around_y = np.concatenate([[*low[run], *high[run][::-1], np.nan] for run in runs])
    return swatch(colour) | {"x": around_x, "y": around_y}


def swatch(colour: str) -> Spec:
    """An area that shows only in the legend."""
    return _scatter([np.nan], [np.nan], "none") | {"fill": "toself", "fillcolor": colour}


def marks(x: ArrayLike, y: ArrayLike, colour: Any, size: Any, symbol: Any = "circle") -> Spec:
    """Colour, size and symbol are each one for all, or one a mark."""
    marker = {"color": colour, "size": size, "symbol": symbol, "opacity": 1}
    return _scatter(x, y, "markers") | {"marker": marker, "cliponaxis": False}


def words(x: ArrayLike, y: ArrayLike, texts: Sequence[str], side: Any) -> Spec:
    """`side` is "middle left", "middle center", "middle right" or "top center", for all or for each."""
    return _scatter(x, y, "text") | {"text": list(texts), "textposition": side}


def bars(left: ArrayLike, width: ArrayLike, heights: ArrayLike, colour: Any, base: ArrayLike = 0) -> Spec:
    sizes = dict(
        zip(("x", "width", "y", "base"), np.broadcast_arrays(left, width, heights, base), strict=True)
    )
    return {"type": "bar", "offset": 0, "marker": {"color": colour}, "hoverinfo": "skip"} | sizes


def row_labels(names: Sequence[str]) -> tuple[Spec, int]:
    """An axis with row n at a height of -n, and the margin that its labels need."""
    cut = [name if len(name) <= LABEL_LETTERS else name[: LABEL_LETTERS - 1] + "…" for name in names]
    axis = {"range": [0.5 - len(cut), 0.5]} | ticks(-np.arange(len(cut)), list(map(escape, cut)))
    return axis, round(12 + LETTER_PX * max(map(len, cut)))


def heat_map(
    description: str, rows: Sequence[str], columns: Sequence[str], shades: Array, texts: Any, tips: Any
) -> Spec:
    """The last three are rows x columns. A shade runs from -1 to 1, and a cell without one stays empty."""
    y, x = np.nonzero(np.isfinite(shades))
    depths = (DEEPEST * np.interp(abs(shades[y, x]), (0, 1), (0.1, 1))).round(2)
    colours = list(map(tint, np.where(shades[y, x] < 0, RULED, COUNTERFACTUAL), depths))
    notes = [escape(f"{rows[r]}\n{columns[c]}: {tips[r][c]}") for r, c in np.c_[y, x].tolist()]
    heads = list(map(_head, columns))
    yaxis, left = row_labels(rows)
    top = 10 + LINE_PX * max(map(len, heads))
    return figure(
        description,
        [
            tipped(bars(x - 0.48, 0.96, 0.9, colours, -y - 0.45), notes),
            words(x, -y, np.asarray(texts)[y, x].tolist(), "middle center"),
        ],
        xaxis={"range": [-0.5, len(columns) - 0.5], "side": "top"}
        | ticks(range(len(columns)), ["<br>".join(map(escape, head)) for head in heads]),
        yaxis=yaxis,
        height=top + ROW_PX * len(rows),
        margin=margin(left, 0, top, 0),
        minreducedwidth=len(columns) * LETTER_PX * max(7, 1 + max(map(len, chain(*heads)))),
        hovermode="closest",
    )


def shown(trace: Spec, name: str) -> Spec:
    """The trace, with a line in the legend."""
    return trace | {"name": name, "showlegend": True}


def tipped(trace: Spec, texts: Sequence[str]) -> Spec:
    """The trace, with a text for each point under the pointer. "<br>" starts a new line."""
    return trace | {"hovertext": list(texts), "hoverinfo": "text"}


def _head(name: str) -> list[str]:
    """A column's name in at most three short lines, broken at its commas where it has them."""
    lines = [line for piece in re.split("(?<=,) ", name) for line in wrap(piece, 10)] or [""]
    return lines if len(lines) <= 3 else [*lines[:2], lines[2][:-1] + "…"]


def _scatter(x: ArrayLike, y: ArrayLike, mode: str) -> Spec:
    return {"type": "scatter", "x": x, "y": y, "mode": mode, "hoverinfo": "skip"}
