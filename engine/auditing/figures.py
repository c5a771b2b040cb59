"""An audit's picture: which episodes are most improvable, and which changes recur."""

from html import escape

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import plotly.io as pio

from otherwise.engine.auditing.findings import ARMS, by_world, episode_names, headline, listing, wrecks
from otherwise.engine.changes import SITUATIONS
from otherwise.engine.figures.style import CELL_TEXT, COUNTERFACTUAL, LAYOUT, ORIGINAL, literal

GAIN_TITLES = {"glucose": "Gain: fall in mean risk", "lander": "Gain in the window"}
AXIS = {"automargin": True, "fixedrange": True}
ENDINGS = {  # a colour and a pattern each
    "landed": ("#6fb1ee", ""),
    "landed off the pad": ("#c3def7", ""),
    "unfinished": ("#d3d6db", "."),
    "crashed": ("#ef9a9e", "/"),
    "flew out of bounds": ("#f6cd8b", "\\"),
}
PAGE_STYLE = """
body { font-family: system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; font-size: 0.85rem; }
th, td { padding: 0.3rem 0.6rem; border-bottom: 1px solid #8884; text-align: left; vertical-align: top; }
"""


def gains_figure(answered: pd.DataFrame, world: str) -> go.Figure:
    """A point for each row, in the rows' order: the best are high and to the left, and no crosses."""
    notes = answered["change"]
    if world == "lander":
        for arm, title in ARMS.items():
            notes = notes + f"<br>{title}: " + answered[f"ending_{arm}"]
    marker = {
        "color": np.where(answered["better"], COUNTERFACTUAL, ORIGINAL),
        "symbol": np.where(answered["better"], "circle", "x"),
        "size": 11 if len(answered) < 200 else 6,
        "opacity": 0.7,
    }
    points = go.Scatter(
        x=answered["distance"],
        y=answered["gain"],
        mode="markers",
        marker=marker,
        text=[literal(name) for name in episode_names(answered)],
        customdata=notes,
        hovertemplate="%{text}<br>gain %{y:.3g} at distance %{x:.3g}: %{customdata}<extra></extra>",
        showlegend=False,
    )
    key = go.Scatter(
        x=[None],
        y=[None],
        mode="markers",
        marker={"color": ORIGINAL, "symbol": "x", "size": 9},
        name="Does not make the whole flight better",
    )
    axis = AXIS | {"rangemode": "tozero"}
    axes = {
        "xaxis": axis | {"title": "Size of the change (distance)"},
        "yaxis": axis | {"title": GAIN_TITLES[world]},
    }
    return go.Figure(
        [points, key], LAYOUT | axes | {"height": 290, "showlegend": not answered["better"].all()}
    )


def endings_figure(answered: pd.DataFrame) -> go.Figure:
    """How the same flights end as recorded, and after their change."""
    bars = [
        go.Bar(
            name=ending,
            y=list(ARMS.values()),
            x=counts,
            orientation="h",
            marker={
                "color": colour,
                "pattern": {"shape": shape, "fillmode": "overlay", "fgcolor": "#fff", "solidity": 0.15},
            },
            text=[f"{count:,}" if count else "" for count in counts],
            textposition="inside",
            insidetextanchor="middle",
            textfont={"color": CELL_TEXT, "size": 14},
            hovertemplate="%{y}: %{x}",
        )
        for ending, (colour, shape) in ENDINGS.items()
        if any(counts := [(answered[f"ending_{arm}"] == ending).sum() for arm in ARMS])
    ]
    axes = {"xaxis": AXIS | {"visible": False}, "yaxis": AXIS | {"autorange": "reversed"}}
    legend = {"showlegend": True, "legend": LAYOUT["legend"] | {"traceorder": "normal"}}
    return go.Figure(bars, LAYOUT | axes | legend | {"barmode": "stack", "height": 140})


def recurring_figure(improved: pd.DataFrame, world: str) -> go.Figure:
    """How many episodes each kind of change would have helped in each situation, shaded by summed gain."""
    cells = improved.pivot_table("gain", "change", "situation", ["count", "sum"], fill_value=0)
    counts, gains = (
        cells[name].reindex(columns=SITUATIONS[world], fill_value=0) for name in ("count", "sum")
    )
    order = gains.sum(axis=1).sort_values().index
    grid = go.Heatmap(
        x=[situation.replace(", ", "<br>").replace(" the ", " the<br>") for situation in gains.columns],
        y=order,
        z=gains.loc[order],
        zmin=0,
        text=counts.loc[order].astype(str).replace("0", ""),
        texttemplate="%{text}",
        textfont={"size": 16, "color": CELL_TEXT},
        colorscale=[[0, "#eef4fb"], [1, "#5aa5e8"]],
        colorbar={"title": "Summed<br>gain", "thickness": 10},
        xgap=3,
        ygap=3,
        hovertemplate="%{y}, %{x}: %{text} episodes, gain %{z:.3g}<extra></extra>",
    )
    axis = AXIS | {"showgrid": False}
    return go.Figure([grid], LAYOUT | {"xaxis": axis, "yaxis": axis, "height": 290})


def overview_html(results: pd.DataFrame) -> str:
    """Each world's findings, and the bad files, in one page that needs no network."""
    parts, scripted = ["<h1>Audit</h1>"], False
    for world, rows in by_world(results).items():
        parts.append(f"<h2>{world.capitalize()}</h2>")
        parts += [f"<p><b>{escape(line)}</b></p>" for line in (headline(rows, world), wrecks(rows)) if line]
        for title, figure in _figures(rows, world).items():
            parts += [
                f"<h3>{title}</h3>",
                pio.to_html(figure, include_plotlyjs=not scripted, full_html=False),
            ]
            scripted = True
        parts.append(listing(rows, world).to_html(index=False, border=0, na_rep="", float_format="%.2f"))
    if len(failed := results[results["error"].notna()]):
        parts += [f"<h2>{len(failed):,} left out</h2>", *(f"<p>{escape(why)}</p>" for why in failed["error"])]
    head = f'<!doctype html><meta charset="utf-8"><title>Audit</title><style>{PAGE_STYLE}</style>'
    return head + "".join(parts)


def _figures(rows: pd.DataFrame, world: str) -> dict[str, go.Figure]:
    answered, better, figures = rows[rows["found"]], rows[rows["better"]], {}
    if len(answered) and world == "lander":
        figures["How the flights end"] = endings_figure(answered)
    if len(answered):
        figures["The most improvable"] = gains_figure(answered, world)
    if len(better):
        figures["The recurring changes"] = recurring_figure(better, world)
    return figures
