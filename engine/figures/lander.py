"""Where a flight's gain comes from, and what changed at touchdown."""

from collections.abc import Mapping

import plotly.graph_objects as go

from otherwise.engine.figures.style import COUNTERFACTUAL, LAYOUT, ORIGINAL


def gain_split_figure(split: Mapping[str, float]) -> go.Figure:
    """A bar for each part of the reward, and their sum."""
    gains = [*split.values(), sum(split.values())]
    bars = go.Waterfall(
        x=[*map(str.capitalize, split), "In all"],
        y=gains,
        measure=["relative"] * len(split) + ["total"],
        text=[f"{gain:+.1f}".replace("-", "−") if abs(gain) >= 0.05 else "0" for gain in gains],
        textposition="outside",
        cliponaxis=False,
        increasing_marker_color=COUNTERFACTUAL,
        decreasing_marker_color=ORIGINAL,
        totals_marker={"color": "rgba(31, 131, 224, 0.3)", "line": {"color": COUNTERFACTUAL, "width": 2}},
        connector_line={"color": ORIGINAL, "width": 1},
        hoverinfo="skip",
    )
    axis = {"fixedrange": True, "automargin": True}
    axes = {"xaxis": axis, "yaxis": axis | {"title": "Gain in reward"}}
    return go.Figure([bars], LAYOUT | axes | {"height": 240, "showlegend": False})
