"""Gain against distance, and where along the episode a change matters."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from otherwise.engine.explanation import Explanation
from otherwise.engine.figures.style import COUNTERFACTUAL, LAYOUT, ORIGINAL


def frontier_figure(explanation: Explanation, gain_title: str = "Gain") -> go.Figure:
    """The last trace holds the frontier's points, in order."""
    points = explanation.frontier
    distance, gain = [point.distance for point in points], [point.gain for point in points]
    shown = [point is explanation.answer for point in points]
    marker = {
        "color": COUNTERFACTUAL,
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
            hovertemplate="gain %{y:.3g} at distance %{x:.3g}<extra></extra>",
        ),
    ]
    axis = {"rangemode": "tozero", "fixedrange": True, "automargin": True}
    axes = {"xaxis": axis | {"title": "Size of the change (distance)"}, "yaxis": axis | {"title": gain_title}}
    return go.Figure(traces, LAYOUT | axes | {"height": 240, "showlegend": False})


def strip_figure(explanation: Explanation, positions: Sequence | None = None) -> go.Figure:
    """A bar a window, the chosen one marked. `positions` labels each step, such as with its time."""
    strip = explanation.strip
    assert strip is not None
    starts = [window[0] for window in strip.windows]
    chosen = [window == explanation.window for window in strip.windows]
    bars = go.Bar(
        x=starts if positions is None else np.asarray(positions)[starts],
        y=strip.gains,
        marker_color=[COUNTERFACTUAL if on else ORIGINAL for on in chosen],
        text=["▼" if on else "" for on in chosen],
        textposition="outside",
        constraintext="none",
        cliponaxis=False,
        hovertemplate="from %{x}: a gain of about %{y:.2g}<extra></extra>",
    )
    axes = {
        "xaxis": {"fixedrange": True, "automargin": True},
        "yaxis": {"visible": False, "fixedrange": True},
    }
    return go.Figure([bars], LAYOUT | axes | {"height": 110, "showlegend": False})
