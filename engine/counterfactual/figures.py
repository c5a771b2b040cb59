"""A policy's scores on held-out windows, as it learns."""

import plotly.graph_objects as go

from otherwise.engine.counterfactual.training_job import Run
from otherwise.engine.figures.style import COUNTERFACTUAL, LAYOUT, ORIGINAL


def learning_figure(run: Run, measure: str) -> go.Figure:
    """`measure` is a field of `Score`."""
    share = measure == "success_rate"
    number = "%{y:.0%}" if share else "%{y:.3g}"
    traces = [
        go.Scatter(
            x=list(run.curve),
            y=[getattr(score, measure) for score in run.curve.values()],
            name="This policy",
            mode="lines+markers",
            line={"color": COUNTERFACTUAL, "width": 2.5},
            cliponaxis=False,
            hovertemplate=f"{number} at round %{{x}}<extra></extra>",
        ),
        go.Scatter(
            x=[0, run.recipe.rounds],
            y=[getattr(run.shipped, measure, None)] * 2,
            name="The shipped one",
            mode="lines",
            line={"color": ORIGINAL, "dash": "dash"},
            hovertemplate=f"{number}, the shipped policy<extra></extra>",
        ),
    ]
    axis = {"fixedrange": True, "automargin": True}
    scale = {"range": [0, 1.04], "tickformat": ".0%"} if share else {"rangemode": "tozero"}
    axes = {"xaxis": axis | {"title": "Round", "range": [0, run.recipe.rounds]}, "yaxis": axis | scale}
    return go.Figure(traces, LAYOUT | axes | {"height": 220, "showlegend": True})
