"""An audit's picture: which episodes are most improvable, and which changes recur."""

from pathlib import PurePath

import pandas as pd
import plotly.graph_objects as go
import plotly.io as pio

from otherwise.engine.changes import SITUATIONS
from otherwise.engine.figures.style import COUNTERFACTUAL, LAYOUT, literal

GAIN_TITLES = {"glucose": "Gain: fall in mean risk", "lander": "Gain in return"}
AXIS = {"automargin": True, "fixedrange": True}


def episode_names(rows: pd.DataFrame) -> list[str]:
    return [
        f"{PurePath(file).name}, {f'episode {episode:.0f}' if pd.isna(day) else f'day {day + 1:.0f}'}"
        for file, episode, day in zip(rows["file"], rows["episode"], rows["day"], strict=True)
    ]


def gains_figure(improved: pd.DataFrame, world: str) -> go.Figure:
    """A point for each row, in the rows' order: the best are high and to the left."""
    points = go.Scatter(
        x=improved["distance"],
        y=improved["gain"],
        mode="markers",
        marker={"color": COUNTERFACTUAL, "size": 11 if len(improved) < 200 else 6, "opacity": 0.7},
        text=[literal(name) for name in episode_names(improved)],
        customdata=improved["change"],
        hovertemplate="%{text}<br>%{customdata}: gain %{y:.3g} at distance %{x:.3g}<extra></extra>",
    )
    axis = AXIS | {"rangemode": "tozero"}
    axes = {
        "xaxis": axis | {"title": "Size of the change (distance)"},
        "yaxis": axis | {"title": GAIN_TITLES[world]},
    }
    return go.Figure([points], LAYOUT | axes | {"height": 290})


def recurring_figure(improved: pd.DataFrame, world: str) -> go.Figure:
    """How many episodes each kind of change would have helped in each situation, shaded by summed gain."""
    cells = improved.pivot_table("gain", "change", "situation", ["count", "sum"], fill_value=0)
    counts, gains = (
        cells[name].reindex(columns=SITUATIONS[world], fill_value=0) for name in ("count", "sum")
    )
    order = gains.sum(axis=1).sort_values().index
    grid = go.Heatmap(
        x=[situation.replace(", ", "<br>") for situation in gains.columns],
        y=order,
        z=gains.loc[order],
        zmin=0,
        text=counts.loc[order].astype(str).replace("0", ""),
        texttemplate="%{text}",
        textfont={"size": 16},
        colorscale=[[0, "#eef4fb"], [1, "#0b5cad"]],
        colorbar={"title": "Summed<br>gain", "thickness": 10},
        xgap=3,
        ygap=3,
        hovertemplate="%{y}, %{x}: %{text} episodes, gain %{z:.3g}<extra></extra>",
    )
    axis = AXIS | {"showgrid": False}
    return go.Figure([grid], LAYOUT | {"xaxis": axis, "yaxis": axis, "height": 290})


def overview_html(results: pd.DataFrame) -> str:
    """Both figures for each world, in one page that needs no network."""
    parts = [
        f"<h1>Audit</h1><p>A better answer was found for {results['found'].sum()} of {len(results)} rows.</p>"
    ]
    for world, improved in results[results["found"]].groupby("world"):
        for title, figure in (("most improvable", gains_figure), ("recurring changes", recurring_figure)):
            drawn = pio.to_html(figure(improved, world), include_plotlyjs=len(parts) == 1, full_html=False)
            parts.append(f"<h2>{world.capitalize()}: {title}</h2>{drawn}")
    style = "font-family: system-ui, sans-serif; max-width: 60rem; margin: 2rem auto"
    return f'<!doctype html><meta charset="utf-8"><title>Audit</title><body style="{style}">{"".join(parts)}'
