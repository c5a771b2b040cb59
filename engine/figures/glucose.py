"""What happened beside what would have: glucose over the target band, with doses and meals below."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from otherwise.engine.clinic.sides import Side, first_shown, has_what_if, sides
from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.episode import Array
from otherwise.engine.explanation import Explanation
from otherwise.engine.figures.glucose_axes import (
    BARE,
    GRID,
    MEAL,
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
from otherwise.engine.figures.style import COUNTERFACTUAL, LAYOUT, ORIGINAL, OWN, RULED, WINDOW
from otherwise.engine.question import Window
from otherwise.engine.worlds.glucose.settings import Settings

GAP = 0.025  # between panels
DOMAINS = {"y": [0.27, 1], "y2": [0.11, 0.26], "y3": [0, 0.09]}  # glucose, boluses and meals, basal
MEAL_ROW, BOLUS_ROW = 1, 0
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

    layers, settings = [recorded, *changed], Settings(**explanation.question.settings)
    layout = (
        LAYOUT | _rows(layers, unit) | {"height": height, "shapes": [], "annotations": [unit_label(unit)]}
    )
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
        title = " and ".join(layer.side.name.lower() for layer in (panel if overlay else panel[-1:]))
        layout["annotations"].append(label(f"<b>{title.capitalize()}</b>", left, 1, font={"size": 14}))
        traces += [trace | {"xaxis": axis} for trace in _panel(panel, unit, overlay, LABELS_ACROSS * width)]
    return go.Figure(
        _once_in_legend(traces), layout | {"hovermode": "x", "dragmode": False, "showlegend": True}
    )


def _rows(layers: Sequence[Layer], unit: Unit) -> Spec:
    shown_sides = [layer.side for layer in layers]
    curves = [(side.glucose_mgdl, side.sensor_mgdl, *(side.band_mgdl or ())) for side in shown_sides]
    glucose = np.concatenate([[100], *(curve for some in curves for curve in some if curve is not None)])
    basal = np.nanmax(np.concatenate([[0], *(side.basal_u_per_h for side in shown_sides)]))
    marks = {"range": [-0.55, 1.55], "tickvals": [BOLUS_ROW, MEAL_ROW], "ticktext": ["Bolus", "Meal"]}
    rates = {"range": [0, 1.15 * basal or 1], "tickvals": [0.4 * basal or 0.4], "ticktext": ["Basal"]}
    return {
        "yaxis": glucose_axis(unit, np.nanmin(glucose), np.nanmax(glucose)) | {"domain": DOMAINS["y"]},
        "yaxis2": BARE | marks | {"domain": DOMAINS["y2"]},
        "yaxis3": BARE | rates | {"domain": DOMAINS["y3"], "zeroline": True, "zerolinecolor": GRID},
    }


def _panel(layers: Sequence[Layer], unit: Unit, overlay: bool, labels: float) -> Iterator[Spec]:
    for layer in layers:
        side, colour, rows = layer.side, layer.colour, layer.side.rows.astype(float)
        faint, on_top = layer.dash == "dot", layer is layers[-1]
        hover = {"text": clocks(side.times), "meta": side.name}
        if side.band_mgdl:
            low, high = map(unit.of, side.band_mgdl)
            yield shown(band(rows, low, high, tint(colour, 0.22)), "90% band")
        if side.sensor_mgdl is not None and on_top:
            yield shown(line(rows, unit.of(side.sensor_mgdl), tint(ORIGINAL, 0.5), 0.8), "Sensor")
        template = f"%{{text}}  <b>%{{y}}</b> {unit.name}<extra></extra>"
        curve = line(rows, unit.of(side.glucose_mgdl), colour, 1.8 if faint else 3, layer.dash, **hover)
        curve |= {"hoverinfo": None, "hovertemplate": template, "name": side.name}
        yield shown(curve, side.name) if faint or (overlay and len(layers) > 1) else curve
        yield _basal(layer, on_top)
        if side.governed.any():
            marker = {"symbol": "square", "size": 7, "color": RULED}
            at = rows[side.governed]
            ruled = {"type": "scatter", "mode": "markers", "marker": marker, "hoverinfo": "skip"}
            yield shown(ruled | {"x": at, "y": unit.of(side.glucose_mgdl[side.governed])}, "A rule governs")
        if on_top:
            yield from _marks(side, side.carbs_g, MEAL_ROW, "{:.0f} g", "circle", MEAL, labels)
            same = np.isclose(side.bolus_u, layers[0].side.bolus_u[: len(rows)])
            colours = np.where(same, ORIGINAL, colour)
            yield from _marks(side, side.bolus_u, BOLUS_ROW, "{:.4g} U", "triangle-down", colours, labels)
            yield from _marks(
                side, side.long_acting_u, BOLUS_ROW, "{:.4g} U long", "diamond", ORIGINAL, labels
            )
        else:
            top = layers[-1].side.bolus_u[: len(rows)]
            gone = side.bolus_u * np.pad(top == 0, (0, len(rows) - len(top)))
            yield from _marks(side, gone, BOLUS_ROW, "{:.4g} U", "triangle-down-open", colour, 0)
    side = layers[-1].side
    if (rates := side.basal_u_per_h[side.basal_u_per_h > 0]).size:
        usual = f"{np.median(rates):.2g} U/h"
        corner = {"x": [side.rows[-1]], "y": [np.median(rates) / 2], "textposition": "middle left"}
        yield _text(corner | {"text": [usual + " "], "yaxis": "y3"})


def _basal(layer: Layer, filled: bool) -> Spec:
    side = layer.side
    trace = line(side.rows.astype(float), side.basal_u_per_h, layer.colour, 1.5, layer.dash, yaxis="y3")
    trace["line"]["shape"] = "hv"
    trace |= {"text": clocks(side.times), "hoverinfo": None}
    trace["hovertemplate"] = "%{text}  <b>%{y:.2f}</b> U/h<extra></extra>"
    whole = filled and not np.isnan(side.basal_u_per_h).any()  # a fill would bridge what is unknown
    return trace | ({"fill": "tozeroy", "fillcolor": tint(layer.colour, 0.18)} if whole else {})


def _marks(
    side: Side, amounts: Array, row: int, pattern: str, symbol: str, colour: ArrayLike, labels: float
) -> Iterator[Spec]:
    """A mark an amount, the largest ones labelled where there is room."""
    given = np.flatnonzero(amounts >= 0.005)
    if not len(given):
        return
    texts = [pattern.format(round(amount, 2)) for amount in amounts[given]]
    labelled: list[int] = []
    for step in given[np.argsort(-amounts[given], kind="stable")] if labels else ():
        if all(abs(step - other) > len(amounts) / labels for other in labelled):
            labelled.append(step)
    sizes = 6 + 7 * np.sqrt(np.minimum(amounts[given] / (80 if row == MEAL_ROW else 8), 1))
    marks = {"x": side.rows[given], "y": np.full(len(given), row), "yaxis": "y2", "mode": "markers+text"}
    yield _text(marks) | {
        "marker": {
            "symbol": symbol,
            "size": sizes,
            "color": np.broadcast_to(colour, len(amounts))[given].tolist(),
            "opacity": 1,
            "line": {"width": 0 if labels else 1},
        },
        "text": [text if step in labelled else "" for step, text in zip(given, texts, strict=True)],
        "textposition": ["middle left" if step > 0.88 * len(amounts) else "middle right" for step in given],
        "hovertext": [
            f"{at}  <b>{text}</b>" for at, text in zip(clocks(side.times[given]), texts, strict=True)
        ],
        "hoverinfo": "text",
    }


def _text(trace: Spec) -> Spec:
    return {"type": "scatter", "mode": "text", "showlegend": False, "hoverinfo": "skip"} | trace


def _once_in_legend(traces: Sequence[Spec]) -> list[Spec]:
    listed = {trace["name"]: trace for trace in traces if trace.get("showlegend")}
    return [trace | {"showlegend": listed.get(trace.get("name")) is trace} for trace in traces]
