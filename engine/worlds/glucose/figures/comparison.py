"""What happened beside what would have: glucose over the target band, with doses and meals below."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.explanation import Explanation
from otherwise.engine.figures.parts import (
    Spec,
    band,
    box,
    figure,
    heading,
    line,
    marks,
    shown,
    swatch,
    tint,
    tipped,
)
from otherwise.engine.figures.style import COUNTERFACTUAL, ORIGINAL, OWN, RULED, WINDOW
from otherwise.engine.question import Window
from otherwise.engine.worlds.glucose.clinic.sides import Side, first_shown, sides
from otherwise.engine.worlds.glucose.figures.axes import (
    MARGIN,
    TARGET,
    clock_axis,
    glucose_axis,
    glucose_tips,
    unit_label,
)
from otherwise.engine.worlds.glucose.figures.doses import basal_line, dose_axes, dose_marks, reaction_marks
from otherwise.engine.worlds.glucose.settings import Settings

GAP = 0.025  # between panels
PANEL_PX = 165  # narrower ones get smaller type
DOMAINS = {"yaxis": [0.31, 1], "yaxis2": [0.1, 0.3], "yaxis3": [0, 0.09]}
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
) -> Spec:
    """Panels share their axes. `own` adds the user's what-if as a third."""
    panels = _panels(explanation, overlay, own)
    before, settings = panels[0][0].side, Settings(**explanation.question.settings)
    target = settings.target_low_mgdl / unit.mgdl, settings.target_high_mgdl / unit.mgdl
    past_the_end = explanation.episode.steps - 1, before.rows[-1]
    width = (1 - GAP * (len(panels) - 1)) / len(panels)
    clock = clock_axis(before.rows[0], before.times, before.step_min, 13 // len(panels))

    axes = _rows([layer.side for panel in panels for layer in panel], unit)
    traces, shapes, headings = [], [], [unit_label(unit)]
    for number, panel in enumerate(panels):
        axis, left = f"x{number + 1 if number else ''}", number * (width + GAP)
        axes[f"xaxis{axis[1:]}"] = clock | {"domain": [left, min(left + width, 1)], "anchor": "y3"}
        shapes.append(box(clock["range"], target, TARGET, axis))
        if window := explanation.window if overlay else panel[-1].window:
            shapes.append(box(window, (0, 1), WINDOW, axis, "paper"))
        if past_the_end[0] < past_the_end[1]:
            shapes.append(box(past_the_end, (0, 1), PAST_THE_END, axis, "paper"))
            traces.append(shown(swatch(PAST_THE_END), "Past the recording's end: simulated"))
        title = ", ".join(layer.side.name.lower() for layer in (panel if overlay else panel[-1:]))
        headings.append(heading(f"<b>{title.capitalize()}</b>", left))
        traces += [trace | {"xaxis": axis} for trace in _panel(panel, unit, overlay, LABELS_ACROSS * width)]
    return figure(
        "Glucose, insulin and meals in both arms",
        _once_in_legend(traces),
        **axes,
        shapes=shapes,
        annotations=headings,
        height=height,
        margin=MARGIN,
        minreducedwidth=PANEL_PX * len(panels),
    )


def _panels(explanation: Explanation, overlay: bool, own: Explanation | None) -> list[list[Layer]]:
    """In each, the first layer is the recording, and the last one is on top."""
    first = min(first_shown(explanation), own.window[0]) if own else first_shown(explanation)
    before, after = sides(explanation, first)
    after = replace(after, name="The engine's answer") if own else after
    changed = [Layer(after, COUNTERFACTUAL, window=explanation.window)] if explanation.examined else []
    if own:
        longer, mine = sides(own, first)
        before = longer if len(longer.times) > len(before.times) else before
        changed.append(Layer(replace(mine, name="Your what-if"), OWN, "dashdot" if overlay else "solid"))
    recorded = Layer(before, ORIGINAL, window=explanation.window)
    ghost = replace(recorded, dash="dot")
    return [[ghost, *changed]] if overlay and changed else [[recorded], *([ghost, one] for one in changed)]


def _rows(shown_sides: Sequence[Side], unit: Unit) -> Spec:
    curves = [(side.glucose_mgdl, side.sensor_mgdl, *(side.band_mgdl or ())) for side in shown_sides]
    glucose = np.concatenate([curve for some in curves for curve in some if curve is not None])
    axes = glucose_axis(unit, glucose), *dose_axes(shown_sides)
    return {name: axis | {"domain": DOMAINS[name]} for name, axis in zip(DOMAINS, axes, strict=True)}


def _panel(layers: Sequence[Layer], unit: Unit, overlay: bool, labels: float) -> Iterator[Spec]:
    for layer in layers:
        side, colour, rows = layer.side, layer.colour, layer.side.rows
        faint, on_top, glucose = layer.dash == "dot", layer is layers[-1], unit.of(side.glucose_mgdl)
        if side.band_mgdl:
            low, high = map(unit.of, side.band_mgdl)
            yield shown(band(rows, low, high, tint(colour, 0.22)), "90% band")
        if side.sensor_mgdl is not None and on_top:
            yield shown(line(rows, unit.of(side.sensor_mgdl), tint(ORIGINAL, 0.5), 0.8), "Sensor")
        if side.governed.any():
            yield shown(
                marks(rows[side.governed], glucose[side.governed], RULED, 9, "square"), "A rule governs"
            )
        curve = line(rows, glucose, colour, 1.8 if faint else 3, layer.dash)
        curve |= {"name": side.name, "showlegend": faint or (overlay and len(layers) > 1)}
        yield tipped(curve, glucose_tips(side.name, side.times, side.glucose_mgdl, unit))
    for layer in layers:
        yield basal_line(layer.side, layer.colour, layer.dash, on_top=layer is layers[-1])
    yield from dose_marks(layers[-1].side, layers[0].side, layers[-1].colour, labels)
    yield from reaction_marks(layers[-1].side, labels)


def _once_in_legend(traces: Sequence[Spec]) -> list[Spec]:
    listed = {trace["name"]: trace for trace in traces if trace.get("showlegend")}
    return [trace | {"showlegend": listed.get(trace.get("name")) is trace} for trace in traces]
