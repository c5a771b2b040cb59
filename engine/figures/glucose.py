"""What happened beside what would have: glucose over the target band, with doses and meals below."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import plotly.graph_objects as go

from otherwise.engine.clinic.sides import Side, first_shown, has_what_if, sides
from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.explanation import Explanation
from otherwise.engine.figures.glucose_axes import (
    TARGET,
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
from otherwise.engine.figures.glucose_doses import basal_line, dose_axes, dose_marks
from otherwise.engine.figures.style import COUNTERFACTUAL, LAYOUT, ORIGINAL, OWN, RULED, WINDOW
from otherwise.engine.question import Window
from otherwise.engine.worlds.glucose.settings import Settings

GAP = 0.025  # between panels
DOMAINS = {"yaxis": [0.28, 1], "yaxis2": [0.1, 0.27], "yaxis3": [0, 0.09]}
PAST_THE_END = tint(ORIGINAL, 0.16)
LABELS_ACROSS = 14  # amounts that fit on a row of the whole figure


@dataclass(frozen=True)
class Layer:
    side: Side
    colour: str
    dash: str = "solid"
    window: Window | None = None


def comparison_figure(
    explanation: Explanation,
    unit: Unit = MGDL,
    overlay: bool = False,
    own: Explanation | None = None,
    height: int = 400,
) -> go.Figure:
    """Panels share their axes. `own` adds the user's what-if as a third."""
    first = min(first_shown(explanation), own.window[0]) if own else first_shown(explanation)
    before, after = sides(explanation, first)
    changed = [Layer(after, COUNTERFACTUAL, window=explanation.window)]
    if not has_what_if(explanation):
        changed = []
    if own:
        longer, mine = sides(own, first)
        before = longer if len(longer.times) > len(before.times) else before
        changed = [replace(layer, side=replace(after, name="The engine's answer")) for layer in changed]
        changed.append(Layer(replace(mine, name="Your what-if"), OWN, "dashdot" if overlay else "solid"))
    recorded = Layer(before, ORIGINAL, window=explanation.window)
    ghost = replace(recorded, dash="dot")
    panels = [[recorded]] + [[ghost, layer] for layer in changed]
    if overlay and changed:
        panels = [[ghost, *changed]]

    settings, last = Settings(**explanation.question.settings), explanation.episode.steps - 1
    layout = LAYOUT | _rows([before, *(layer.side for layer in changed)], unit)
    layout |= {"height": height, "shapes": [], "annotations": [unit_label(unit)]}
    layout["margin"] = {"l": 54, "r": 16, "t": 26, "b": 46}
    layout["legend"] = {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"}
    layout["legend"] |= {"itemclick": False, "itemdoubleclick": False}
    width, traces = (1 - GAP * (len(panels) - 1)) / len(panels), []
    for number, panel in enumerate(panels):
        axis, left = f"x{number + 1 if number else ''}", number * (width + GAP)
        ticks = clock_axis(first, before.times, before.step_min, 13 // len(panels))
        layout[f"xaxis{axis[1:]}"] = ticks | {"domain": [left, min(left + width, 1)], "anchor": "y3"}
        target = settings.target_low_mgdl / unit.mgdl, settings.target_high_mgdl / unit.mgdl
        layout["shapes"].append(box(ticks["range"], target, TARGET, axis))
        if window := panel[-1].window or (explanation.window if overlay else None):
            layout["shapes"].append(box(window, (0, 1), WINDOW, axis, "paper"))
        if last < before.rows[-1]:
            layout["shapes"].append(box((last, before.rows[-1]), (0, 1), PAST_THE_END, axis, "paper"))
        title = ", ".join(layer.side.name.lower() for layer in (panel if overlay else panel[-1:]))
        layout["annotations"].append(label(f"<b>{title.capitalize()}</b>", left, 1, font={"size": 14}))
        traces += [trace | {"xaxis": axis} for trace in _panel(panel, unit, overlay, LABELS_ACROSS * width)]
    if last < before.rows[-1]:
        swatch = band(np.array([last]), np.array([np.nan]), np.array([np.nan]), PAST_THE_END)
        traces.append(shown(swatch, "Past the recording's end: simulated"))
    return go.Figure(
        _once_in_legend(traces), layout | {"hovermode": "x", "dragmode": False, "showlegend": True}
    )


def _rows(shown_sides: Sequence[Side], unit: Unit) -> Spec:
    curves = [(side.glucose_mgdl, side.sensor_mgdl, *(side.band_mgdl or ())) for side in shown_sides]
    glucose = np.concatenate([curve for some in curves for curve in some if curve is not None])
    axes = glucose_axis(unit, glucose), *dose_axes(shown_sides)
    return {name: axis | {"domain": DOMAINS[name]} for name, axis in zip(DOMAINS, axes, strict=True)}


def _panel(layers: Sequence[Layer], unit: Unit, overlay: bool, labels: float) -> Iterator[Spec]:
    """The first layer is the recording, and the last one is on top."""
    for layer in layers:
        side, colour, rows = layer.side, layer.colour, layer.side.rows.astype(float)
        faint, on_top = layer.dash == "dot", layer is layers[-1]
        if side.band_mgdl:
            low, high = map(unit.of, side.band_mgdl)
            yield shown(band(rows, low, high, tint(colour, 0.22)), "90% band")
        if side.sensor_mgdl is not None and on_top:
            yield shown(line(rows, unit.of(side.sensor_mgdl), tint(ORIGINAL, 0.5), 0.8), "Sensor")
        if side.governed.any():
            squares = {"mode": "markers", "marker": {"symbol": "square", "size": 9, "color": RULED}}
            at = {"x": rows[side.governed], "y": unit.of(side.glucose_mgdl[side.governed])}
            yield shown(squares | at | {"hoverinfo": "skip"}, "A rule governs")
        hover = {
            "text": clocks(side.times),
            "hovertemplate": f"%{{text}}  <b>%{{y}}</b> {unit.name}<extra></extra>",
        }
        curve = line(rows, unit.of(side.glucose_mgdl), colour, 1.8 if faint else 3, layer.dash, **hover)
        yield curve | {"name": side.name, "showlegend": faint or (overlay and len(layers) > 1)}
        yield basal_line(side, colour, layer.dash, on_top)
    yield from dose_marks(layers[-1].side, layers[0].side, layers[-1].colour, labels)


def _once_in_legend(traces: Sequence[Spec]) -> list[Spec]:
    listed = {trace["name"]: trace for trace in traces if trace.get("showlegend")}
    return [trace | {"showlegend": listed.get(trace.get("name")) is trace} for trace in traces]
