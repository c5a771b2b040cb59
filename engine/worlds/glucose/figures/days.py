"""Whole days of glucose: the ambulatory profile, the readings with a twin's fit, and the strip of windows."""

from collections.abc import Mapping

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.clinic.units import Unit
from otherwise.engine.explanation import Strip
from otherwise.engine.figures import parts
from otherwise.engine.figures.parts import Spec, band, box, figure, line, shown, tint, tipped
from otherwise.engine.figures.style import COUNTERFACTUAL, ORIGINAL
from otherwise.engine.question import Window
from otherwise.engine.worlds.glucose.clinic.consensus import PROFILE_HOURS, profile
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode, Times
from otherwise.engine.worlds.glucose.figures import axes
from otherwise.engine.worlds.glucose.figures.axes import MARGIN, TARGET, TARGET_MGDL

TARGET_EDGE = {"color": "#2ea064", "width": 1}


def profile_figure(
    episode: GlucoseEpisode, unit: Unit, after_mgdl: Array | None = None, height: int = 260
) -> Spec:
    """The ambulatory glucose profile and, given other readings, theirs beside it on the same axes."""
    recorded = episode.times, episode.sensor_mgdl
    if after_mgdl is None:
        return profiles_figure({"": recorded}, unit, height)
    return profiles_figure({"As recorded": recorded, "Changed": (episode.times, after_mgdl)}, unit, height)


def profiles_figure(
    readings: Mapping[str, tuple[Times, Array]], unit: Unit, height: int, echo: str = "Median as recorded"
) -> Spec:
    """Of one set of readings, or of two. The second repeats the first's median, under the name `echo`."""
    profiles = {name: profile(*own) for name, own in readings.items()}
    hours = range(0, 25, 3) if len(profiles) == 1 else range(0, 24, 6)
    clock = {"range": [0, 24]} | parts.ticks(hours, [f"{hour:02}:00" for hour in hours])
    times = (PROFILE_HOURS * 60).astype("datetime64[m]")
    layout: Spec = {"shapes": [], "annotations": [axes.unit_label(unit)], "height": height, "margin": MARGIN}
    traces: list[Spec] = []
    for number, (name, curves) in enumerate(profiles.items()):
        last, suffix = number == len(profiles) - 1, "2" * number
        colour = COUNTERFACTUAL if last else ORIGINAL
        domain = [0, 1] if len(profiles) == 1 else [[0, 0.47], [0.53, 1]][number]
        layout[f"xaxis{suffix}"] = clock | {"domain": domain}
        layout["shapes"].append(
            box((0, 24), unit.of(TARGET_MGDL), TARGET, f"x{suffix}") | {"line": TARGET_EDGE}
        )
        layout["annotations"].append(parts.heading(f"<b>{name}</b>", domain[0]))
        p5, p25, median, p75, p95 = unit.of(curves)
        tips = axes.glucose_tips("Median", times, curves[2], unit)
        layers = {
            "5–95%": band(PROFILE_HOURS, p5, p95, tint(colour, 0.15)),
            "25–75%": band(PROFILE_HOURS, p25, p75, tint(colour, 0.32)),
            "Median": tipped(line(PROFILE_HOURS, median, colour, 3), tips),
        }
        if number:
            first = unit.of(next(iter(profiles.values()))[2])
            layers[echo] = line(PROFILE_HOURS, first, ORIGINAL, 1.8, "dot")
        for title, layer in layers.items():
            traces.append((shown(layer, title) if last else layer) | {"xaxis": f"x{suffix}"})
    glucose = axes.glucose_axis(unit, list(profiles.values()))
    return figure("The ambulatory glucose profile", traces, yaxis=glucose, **layout)


def readings_figure(
    episode: GlucoseEpisode, span: Window, unit: Unit, twin_mgdl: Array | None = None
) -> Spec:
    """The sensor over a span, and a twin's fit to it."""
    rows = np.arange(*span)
    times, readings = episode.times[rows], episode.sensor_mgdl[rows]
    dots = parts.marks(rows, unit.of(readings), ORIGINAL, 4)
    traces = [shown(tipped(dots, axes.glucose_tips("Sensor", times, readings, unit)), "Sensor")]
    if twin_mgdl is not None:
        fit = line(rows, unit.of(twin_mgdl[rows]), COUNTERFACTUAL, 2)
        traces.append(shown(tipped(fit, axes.glucose_tips("Twin", times, twin_mgdl[rows], unit)), "The twin"))
    return figure(
        "The sensor's readings",
        traces,
        xaxis=axes.clock_axis(span[0], times, episode.step_min, 12),
        yaxis=axes.glucose_axis(unit, readings),
        annotations=[axes.unit_label(unit)],
        shapes=[box(span, unit.of(TARGET_MGDL), TARGET)],
        height=260,
        margin=MARGIN,
    )


def strip_figure(episode: GlucoseEpisode, span: Window, strip: Strip, window: Window) -> Spec:
    """A bar where a change would have helped, under the day's glucose."""
    rows, starts = np.arange(*span), np.array([start for start, _ in strip.windows], int)
    glucose = episode.sensor_mgdl[rows]
    widths = 0.85 * np.diff(starts, append=span[1]).clip(max=30 / episode.step_min)
    heights = strip.gains / np.nanmax(np.append(strip.gains, 0.3))
    traces = [
        tipped(
            parts.bars(starts, widths, heights, tint(COUNTERFACTUAL, 0.45)),
            axes.clocks(episode.times[starts]),
        ),
        line(rows, (glucose - 40) / (np.nanmax(np.append(glucose, 250)) - 40), ORIGINAL, 1.3),
    ]
    edge = {"line": {"width": 1.5, "color": COUNTERFACTUAL}}
    return figure(
        "What a change could gain, through the day",
        traces,
        xaxis=axes.clock_axis(span[0], episode.times[rows], episode.step_min, 12),
        yaxis={"range": [0, 1.05]},
        shapes=[box(window, (0, 1), tint(COUNTERFACTUAL, 0.12), yref="paper") | edge],
        height=68,
        margin=parts.margin(6, 6, 2, 22),
        dragmode="select",
    )
