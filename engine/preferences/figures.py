"""Rewards and policies as heat maps, and behaviour before and after an intervention."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go

from otherwise.engine.arrays import Array
from otherwise.engine.figures.style import CELL_TEXT, COUNTERFACTUAL, LAYOUT, ORIGINAL, literal
from otherwise.engine.preferences.outcomes import Outcome
from otherwise.engine.preferences.panel import Panel
from otherwise.engine.preferences.problem import titles
from otherwise.engine.preferences.recovery import Preferences

LABELLED_STATES = 70  # past this, rows are too thin for a label each
LABELLED_ACTIONS = 8
LABEL_LENGTH = 34
ROW_PX = 22
CHANCES = {"colorscale": [[0, "#f1f4f8"], [1, "#5aa5e8"]], "zmin": 0, "zmax": 1}
LOSS = "#c75b0b"
PAYOFFS = [[0, "#ec9a50"], [0.5, "#f1f4f8"], [1, "#5aa5e8"]]


def segment_figure(preferences: Preferences, segment: int) -> go.Figure:
    """One segment's reward beside its policy. All segments share a colour scale."""
    panel, interval = preferences.panel, preferences.reward_interval
    limit = max(np.percentile(abs(preferences.reward[:, panel.visits > 0]), 98), 1e-9)
    reward = _heat(preferences.reward[segment], ".2f", {"colorscale": PAYOFFS, "zmin": -limit, "zmax": limit})
    if interval is not None:
        reward["customdata"] = np.moveaxis(interval[:, segment], 0, -1)
        reward["hovertemplate"] = reward["hovertemplate"].replace(
            "<extra>", " (95%: %{customdata[0]:.2f} to %{customdata[1]:.2f})<extra>"
        )
    policy = _heat(preferences.policy[segment], ".0%", CHANCES)
    return _side_by_side(
        panel, {"Reward: what it is worth": reward, "Policy: how often it is chosen": policy}
    )


def response_figure(panel: Panel, outcome: Outcome, segment: int) -> go.Figure:
    arms = {"Policy before": outcome.before, "Policy after": outcome.after}
    return _side_by_side(
        panel, {title: _heat(arm.policy[segment], ".0%", CHANCES) for title, arm in arms.items()}
    )


def shares_figure(panel: Panel, outcome: Outcome, segment: int) -> go.Figure:
    """How often each action is taken, with 95% intervals where there was a bootstrap."""
    bars, intervals = [], outcome.intervals
    for name, arm, marker in (
        ("before", outcome.before, {"color": ORIGINAL, "pattern": {"shape": "/", "solidity": 0.7}}),
        ("after", outcome.after, {"color": COUNTERFACTUAL}),
    ):
        shares = arm.action_shares[segment]
        bar = go.Bar(name=name.title(), y=shares, marker=marker, hovertemplate="%{y:.1%}")
        if (interval := intervals[f"action_shares_{name}"]) is not None:
            low, high = interval[:, segment]
            bar.error_y = {"array": high - shares, "arrayminus": shares - low, "color": LOSS}
        bars.append(bar)
    axes = {
        "xaxis": _ticks(_labels("Action", panel.problem.action_names)),
        "yaxis": {"title": "Share of choices", "tickformat": ".0%", "automargin": True, "fixedrange": True},
    }
    return go.Figure(bars, LAYOUT | axes | {"height": 200})


def _heat(table: Array, style: str, colours: dict[str, Any]) -> dict[str, Any]:
    states, actions = table.shape
    roomy = states <= LABELLED_STATES and actions <= LABELLED_ACTIONS
    return colours | {
        "z": table.round(4) + 0.0,  # no "-0.00"
        "texttemplate": f"%{{z:{style}}}" if roomy else None,
        "textfont": {"size": 12, "color": CELL_TEXT},
        "hovertemplate": f"%{{y}}<br>%{{x}}: %{{z:{style}}}<extra></extra>",
        "showscale": not roomy,
        "xgap": roomy * 1,
        "ygap": roomy * 1,
    }


def _side_by_side(panel: Panel, maps: Mapping[str, dict[str, Any]]) -> go.Figure:
    problem, unvisited = panel.problem, np.flatnonzero(panel.unvisited)
    states = _labels("State", problem.state_names)
    for state in unvisited:
        states[state] = f"<i>{states[state]} (never visited)</i>"
    if problem.absorbing_state is not None:
        states[problem.absorbing_state] += " (the end)"
    actions = _labels("Action", problem.action_names)
    labelled = problem.states <= LABELLED_STATES
    layout = LAYOUT | {
        "height": 70 + (ROW_PX * problem.states if labelled else 600),
        "showlegend": not labelled,
        "legend": {"orientation": "h", "x": 0, "y": 0, "yanchor": "top"},
        "yaxis": _ticks(states, labelled) | {"range": [problem.states - 0.5, -0.5], "fixedrange": labelled},
    }
    # No number is shown where only the prior speaks, or where there is nothing left to choose.
    silent = ((panel.unvisited & (problem.features is None)) | ~problem.live)[:, None]
    traces: list[go.Heatmap | go.Scatter] = []
    for number, (title, heat), domain in zip(("", "2"), maps.items(), ([0, 0.47], [0.53, 1]), strict=True):
        axis = {"domain": domain, "side": "top", "title": title, "range": [-0.5, problem.actions - 0.5]}
        layout[f"xaxis{number}"] = _ticks(actions, problem.actions <= 2 * LABELLED_ACTIONS) | axis
        scale = {"x": domain[1], "thickness": 8, "xpad": 2}
        traces.append(
            go.Heatmap(
                heat,
                z=np.where(silent, np.nan, heat["z"]),
                hoverongaps=False,
                xaxis=f"x{number}",
                colorbar=scale,
            )
        )
    if not labelled and len(unvisited):
        marker = {"symbol": "x", "color": "#555", "size": 6}
        edge = np.full(len(unvisited), -0.45)
        traces.append(
            go.Scatter(
                x=edge, y=unvisited, mode="markers", marker=marker, name="Never visited", showlegend=True
            )
        )
    return go.Figure(traces, layout)


def _labels(kind: str, names: tuple[str, ...]) -> list[str]:
    cut = (
        name if len(name) <= LABEL_LENGTH else name[: LABEL_LENGTH - 1] + "…" for name in titles(kind, names)
    )
    return [literal(name) for name in cut]


def _ticks(labels: list[str], each: bool = True) -> dict[str, Any]:
    """A numeric axis that reads as these labels, on its ticks and on hovering."""
    axis = {"automargin": True, "fixedrange": True, "showgrid": False, "zeroline": False, "tickformat": "d"}
    return (
        axis
        | {"labelalias": {str(at): label for at, label in enumerate(labels)}}
        | ({"dtick": 1} if each else {})
    )
