"""Gain against distance, and where along the episode a change matters."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from otherwise.engine.explanation import Explanation, Strip
from otherwise.engine.figures.style import COUNTERFACTUAL, LAYOUT, ORIGINAL
from otherwise.engine.question import Window

Size = tuple[str, Sequence[float]]  # another measure of the change: its title, and its value at each point


def frontier_figure(
    explanation: Explanation, gain_title: str = "Gain", size: Size | None = None
) -> go.Figure:
    """The last trace holds the frontier's points, in order."""
    points = explanation.frontier
    size_title, distance = size or ("Size of the change (distance)", [point.distance for point in points])
    gain = [point.gain for point in points]
    shown = [point is explanation.answer for point in points]
    marker = {
        "color": COUNTERFACTUAL,
        "opacity": 1,
        "size": [18 if chosen else 11 for chosen in shown],
        "symbol": ["circle" if chosen else "circle-open" for chosen in shown],
        "line": {"width": 2, "color": COUNTERFACTUAL},
    }
    traces = [
        go.Scatter(x=distance, y=gain, mode="lines", line_color=ORIGINAL, hoverinfo="skip"),
        go.Scatter(
            x=distance,
            y=gain,
            mode="markers",
            marker=marker,
            unselected={"marker": {"opacity": 1}},
            hovertemplate="gain %{y:.3g} for a change of %{x:.3g}<extra></extra>",
        ),
    ]
    axis = {"rangemode": "tozero", "fixedrange": True, "automargin": True}
    axes = {"xaxis": axis | {"title": size_title}, "yaxis": axis | {"title": gain_title}}
    return go.Figure(traces, LAYOUT | axes | {"height": 240, "showlegend": False})


def strip_figure(strip: Strip, window: Window, positions: Sequence | None = None) -> go.Figure:
    """A bar a window, the chosen one marked. `positions` labels each step, such as with its time."""
    starts = np.array(strip.windows)[:, 0]
    chosen = np.arange(len(starts)) == np.abs(starts - window[0]).argmin()
    bars = go.Bar(
        x=starts if positions is None else np.asarray(positions)[starts],
        y=strip.gains,
        marker_color=[COUNTERFACTUAL if on else ORIGINAL for on in chosen],
        text=["▼" if on else "" for on in chosen],
        textposition="outside",
        textfont={"size": 10, "color": COUNTERFACTUAL},
        constraintext="none",
        cliponaxis=False,
        unselected={"marker": {"opacity": 1}},
        hovertemplate="from %{x}: about +%{y:.2g}<extra></extra>",
    )
    axes = {
        "xaxis": {"fixedrange": True, "automargin": True},
        "yaxis": {"visible": False, "fixedrange": True},
        "margin": {"l": 0, "r": 0, "t": 16, "b": 24},
    }
    return go.Figure([bars], LAYOUT | axes | {"height": 84, "showlegend": False, "hovermode": "x"})
