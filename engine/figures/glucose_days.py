"""Whole days of glucose: the ambulatory profile, the calendar, the strip of windows and a twin's fit."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go

from otherwise.engine.clinic.consensus import (
    HIGH_MGDL,
    LOW_MGDL,
    PROFILE_HOURS,
    dates,
    figures,
    hour_of_day,
    profile,
    spelled,
)
from otherwise.engine.clinic.habits import Trial
from otherwise.engine.clinic.units import Unit
from otherwise.engine.episode import Array, GlucoseEpisode
from otherwise.engine.explanation import Strip
from otherwise.engine.figures.glucose_axes import (
    BARE,
    TARGET,
    TARGET_EDGE,
    Spec,
    band,
    box,
    clock_axis,
    clocks,
    glucose_axis,
    label,
    line,
    shown,
    tint,
    unit_label,
)
from otherwise.engine.figures.style import COUNTERFACTUAL, DANGER, LAYOUT, ORIGINAL, RULED
from otherwise.engine.question import Window

MARGIN = {"l": 54, "r": 18, "t": 28, "b": 28}
CELL_WIDTH, CELL_HEIGHT, CELL_TOP_MGDL = 0.96, 0.72, 400
WEEK_PX = 84


def profile_figure(
    episode: GlucoseEpisode, unit: Unit, after_mgdl: Array | None = None, height: int = 280
) -> go.Figure:
    """The ambulatory glucose profile and, given other readings, theirs beside it on the same axes."""
    readings = {"": episode.sensor_mgdl}
    if after_mgdl is not None:
        readings = {"As recorded": episode.sensor_mgdl, "With the change": after_mgdl}
    profiles = {name: profile(episode.times, values) for name, values in readings.items()}
    layout: Spec = LAYOUT | {
        "height": height,
        "margin": MARGIN | {"t": 24, "b": 48},
    }
    layout |= {"yaxis": glucose_axis(unit, list(profiles.values()))}
    layout |= {"legend": {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"}}
    layout |= {"shapes": [], "annotations": [unit_label(unit)], "hovermode": "x", "showlegend": True}
    traces: list[Spec] = []
    for number, (name, curves) in enumerate(profiles.items()):
        last, suffix = number == len(profiles) - 1, "2" * number
        colour, hours = COUNTERFACTUAL if last else ORIGINAL, range(0, 25, 3 * len(profiles))
        domain = [0, 1] if len(profiles) == 1 else [[0, 0.47], [0.53, 1]][number]
        ticks = {"tickvals": list(hours), "ticktext": [f"{hour:02}:00" for hour in hours]}
        layout[f"xaxis{suffix}"] = BARE | ticks | {"range": [0, 24], "domain": domain}
        layout["shapes"].append(box((0, 24), (70 / unit.mgdl, 180 / unit.mgdl), TARGET, f"x{suffix}"))
        layout["annotations"].append(label(f"<b>{name}</b>", domain[0], 1, font={"size": 14}))
        p5, p25, median, p75, p95 = unit.of(curves)
        parts = {
            "5–95%": band(PROFILE_HOURS, p5, p95, tint(colour, 0.15)),
            "25–75%": band(PROFILE_HOURS, p25, p75, tint(colour, 0.32)),
            "Median": line(PROFILE_HOURS, median, colour, 3, hovertemplate="median %{y}<extra></extra>"),
        }
        for limit in unit.of(np.array([70, 180])):
            traces.append(line(PROFILE_HOURS[[0, -1]], np.full(2, limit), TARGET_EDGE, 1, xaxis=f"x{suffix}"))
        if number:
            parts["Median as recorded"] = line(
                PROFILE_HOURS, unit.of(profiles["As recorded"][2]), ORIGINAL, 1.8, "dot"
            )
        traces += [
            (shown(part, title) if last else part) | {"xaxis": f"x{suffix}"} for title, part in parts.items()
        ]
    return go.Figure(traces, layout)


def calendar_figure(episode: GlucoseEpisode) -> go.Figure:
    """A small chart a day, a row a week. The first trace has a bar behind each of `dates`, to click on."""
    days, glucose = dates(episode.times), episode.sensor_mgdl
    monday = days[0] - (days[0].astype(int) + 3) % 7
    weeks, weekdays = np.divmod((days - monday).astype(int), 7)
    day = np.searchsorted(days, episode.times.astype("datetime64[D]"))
    x = weekdays[day] + CELL_WIDTH * hour_of_day(episode.times) / 24
    y = CELL_HEIGHT * np.minimum(glucose, CELL_TOP_MGDL) / CELL_TOP_MGDL - weeks[day]
    read = [figures(glucose[day == number]) for number in range(len(days))]
    titles = [
        f"{spelled(date, '%d %b')}" + (f" · <b>{shares.percents[2]:.0f}%</b>" if shares else "")
        for date, shares in zip(days, read, strict=True)
    ]
    cells = {"type": "bar", "x": weekdays, "offset": 0, "width": CELL_WIDTH}
    cells |= {"unselected": {"marker": {"opacity": 1}}}
    low, high = CELL_HEIGHT * np.array([LOW_MGDL, HIGH_MGDL]) / CELL_TOP_MGDL

    def broken(keep: np.ndarray) -> tuple[Array, Array]:
        rows = np.flatnonzero(keep)
        breaks = np.flatnonzero((np.diff(rows) > 1) | (np.diff(day[rows]) != 0)) + 1
        return np.insert(x[rows], breaks, np.nan).astype("f4"), np.insert(y[rows], breaks, np.nan).astype(
            "f4"
        )

    traces = [
        cells
        | {"y": np.full(len(days), 0.94), "base": -weeks, "marker": {"color": tint(ORIGINAL, 0.08)}}
        | {
            "hovertext": [
                f"{title} in range. Click to open." if shares else title
                for title, shares in zip(titles, read, strict=True)
            ],
            "hoverinfo": "text",
        },
        cells
        | {
            "y": np.full(len(days), high - low),
            "base": low - weeks,
            "marker": {"color": TARGET},
            "hoverinfo": "skip",
        },
        line(*broken(~np.isnan(glucose)), ORIGINAL, 1.2),
        line(*broken(glucose > HIGH_MGDL), RULED, 1.8),
        line(*broken(glucose < LOW_MGDL), DANGER, 3),
        {"type": "scatter", "mode": "text", "x": weekdays + 0.03, "y": 0.82 - weeks, "text": titles}
        | {"textposition": "middle right", "hoverinfo": "skip"},
    ]
    names = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
    layout = {
        "xaxis": BARE | {"range": [0, 7], "tickvals": np.arange(7) + 0.48, "ticktext": names, "side": "top"},
        "yaxis": BARE | {"range": [-weeks[-1], 1], "visible": False},
        "margin": {"l": 0, "r": 0, "t": 22, "b": 0},
        "height": 22 + WEEK_PX * int(weeks[-1] + 1),
    }
    return go.Figure(
        traces, LAYOUT | layout | {"showlegend": False, "barmode": "overlay", "hovermode": "closest"}
    )


def strip_figure(episode: GlucoseEpisode, span: Window, strip: Strip, window: Window) -> go.Figure:
    """A bar where a change would have helped, under the day's glucose."""
    rows, starts = np.arange(*span), np.array([start for start, _ in strip.windows], int)
    glucose = episode.sensor_mgdl[rows]
    bars = {
        "type": "bar",
        "x": starts,
        "y": strip.gains / np.nanmax(np.append(strip.gains, 0.3)),
        "offset": 0,
        "width": 0.85 * np.diff(starts, append=span[1]).clip(max=30 / episode.step_min),
        "marker": {"color": tint(COUNTERFACTUAL, 0.45), "line": {"width": 0}},
        "unselected": {"marker": {"opacity": 1}},
        "hovertext": clocks(episode.times[starts]),
        "hoverinfo": "text",
    }
    scaled = (glucose - 40) / (np.nanmax(np.append(glucose, 250)) - 40)
    frame = box(window, (0, 1), tint(COUNTERFACTUAL, 0.12), yref="paper")
    layout = {
        "xaxis": clock_axis(span[0], episode.times[rows], episode.step_min, 12) | {"fixedrange": False},
        "yaxis": BARE | {"range": [0, 1.05], "visible": False},
        "shapes": [frame | {"line": {"width": 1.5, "color": COUNTERFACTUAL}, "layer": "above"}],
        "margin": {"l": 6, "r": 6, "t": 2, "b": 26},
        "dragmode": "select",
        "selectdirection": "h",
        "hovermode": "x",
    }
    return go.Figure(
        [bars, line(rows, scaled, ORIGINAL, 1.3)], LAYOUT | layout | {"height": 72, "showlegend": False}
    )


def readings_figure(
    episode: GlucoseEpisode, span: Window, unit: Unit, models: Mapping[str, Array] | None = None
) -> go.Figure:
    """The sensor over a span and, such as a twin's fit, any other series of one item a row."""
    rows = np.arange(*span)
    hover: Spec = {
        "text": clocks(episode.times[rows]),
        "hovertemplate": "%{text}  <b>%{y}</b><extra></extra>",
    }
    readings = episode.sensor_mgdl[rows]
    dots = {"type": "scatter", "mode": "markers", "marker": {"color": ORIGINAL, "size": 4}}
    traces = [shown(dots | hover | {"x": rows, "y": unit.of(readings)}, "Sensor")]
    for name, series in (models or {}).items():
        traces.append(shown(line(rows, unit.of(series[rows]), COUNTERFACTUAL, 2, **hover), name))
    layout = {
        "xaxis": clock_axis(span[0], episode.times[rows], episode.step_min, 12),
        "yaxis": glucose_axis(unit, readings),
        "annotations": [unit_label(unit)],
        "shapes": [box(span, (70 / unit.mgdl, 180 / unit.mgdl), TARGET)],
    }
    return go.Figure(
        traces, LAYOUT | layout | {"height": 280, "margin": MARGIN, "hovermode": "x", "showlegend": True}
    )


def habit_figure(trial: Trial) -> go.Figure:
    """A bar a day: up where the habit helps, down where it harms."""
    traces: list[Spec] = []
    for name, chosen, shape in (
        ("Searched", ~trial.left_out, ""),
        ("Left out, as a check", trial.left_out, "/"),
    ):
        colours = np.where(trial.gains[chosen] < 0, DANGER, COUNTERFACTUAL)
        marker = {"color": colours, "pattern": {"shape": shape, "solidity": 0.5, "fillmode": "overlay"}}
        bars = {
            "type": "bar",
            "x": trial.days[chosen].astype(str),
            "y": trial.gains[chosen],
            "marker": marker,
        }
        traces.append(
            shown(bars | {"width": 0.75 * 86_400_000, "hovertemplate": "%{x|%a %d %b}: %{y:.2f}"}, name)
        )
    if (lower := (trial.low_min > 0).any(axis=1)).any():
        marks = {"x": trial.days[lower].astype(str), "y": np.zeros(lower.sum()), "hoverinfo": "skip"}
        marker = {
            "symbol": "triangle-down",
            "size": 12,
            "color": DANGER,
            "line": {"width": 1, "color": "white"},
        }
        traces.append(
            shown(marks | {"type": "scatter", "mode": "markers", "marker": marker}, "May add time low")
        )
    layout = {
        "xaxis": BARE | {"tickformat": "%d %b", "type": "date"},
        "yaxis": {"title": {"text": "Fall in risk"}, "fixedrange": True},
    }
    return go.Figure(traces, LAYOUT | layout | {"height": 200, "margin": MARGIN, "barmode": "overlay"})
