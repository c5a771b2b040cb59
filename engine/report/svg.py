"""A glucose figure as still SVG, so that a report needs no script and prints as it looks.

It draws what those figures use: lines, areas, marks, text and boxes, on axes with stated ranges and ticks.
"""

import re
from collections.abc import Callable
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import plotly.graph_objects as go
from markupsafe import Markup

from otherwise.engine.episode import Array
from otherwise.engine.figures.glucose_axes import GRID

WIDTH = 860
INK = "#3c4149"
DASHES = {"dot": "2 4", "dashdot": "9 4 2 4"}
SYMBOLS = {
    "circle": "M1 0A1 1 0 0 1-1 0A1 1 0 0 1 1 0",
    "square": "M-1-1H1V1H-1Z",
    "diamond": "M0-1.2L1.2 0 0 1.2-1.2 0Z",
    "triangle-down": "M-1.1-.7H1.1L0 1.1Z",
}


def to_svg(figure: go.Figure, description: str) -> Markup:
    layout = figure.layout
    svg = Element(
        "svg", {"viewBox": f"0 0 {WIDTH} {layout.height}", "role": "img", "aria-label": description}
    )
    svg.attrib |= {"font-size": "12", "fill": INK}

    def scale(reference: str | None, letter: str) -> Callable[[Any], Array]:
        margin = layout.margin
        ends = (margin.l, WIDTH - margin.r) if letter == "x" else (layout.height - margin.b, margin.t)
        if reference == "paper":
            return lambda values: np.interp(values, (0, 1), ends)
        axis = layout[f"{letter}axis{(reference or letter)[1:]}"]
        pixels = np.interp(axis.domain or (0, 1), (0, 1), ends)
        return lambda values: np.interp(np.asarray(values, float), axis.range, pixels)

    for shape in layout.shapes:
        (x0, x1), (y0, y1) = (
            scale(shape.xref, "x")([shape.x0, shape.x1]),
            scale(shape.yref, "y")([shape.y0, shape.y1]),
        )
        SubElement(
            svg, "path", d=_path(np.array([x0, x1, x1, x0]), np.array([y0, y0, y1, y1])), fill=shape.fillcolor
        )
    (left, right), bottom = scale("paper", "x")([0, 1]), scale("paper", "y")(0)
    for name in (name for name in layout if re.fullmatch(r"[xy]axis\d*", name)):
        axis = layout[name]
        for at, text in zip(
            scale(name.replace("axis", ""), name[0])(axis.tickvals), axis.ticktext, strict=True
        ):
            _text(svg, text, *((at, bottom + 14, "middle") if name[0] == "x" else (left - 5, at, "end")))
            if axis.showgrid:
                SubElement(svg, "path", d=f"M{left} {at:.1f}H{right}", stroke=GRID)
    for note in layout.annotations:
        place = scale("paper", "x")(note.x) + (note.xshift or 0), layout.margin.t - 14
        title = _text(
            svg, re.sub("</?b>", "", note.text), *place, "end" if note.xanchor == "right" else "start"
        )
        title.attrib |= {"font-weight": "600", "font-size": "14"} if "<b>" in note.text else {}

    legend_x = left
    for trace in figure.data:
        across, up = scale(trace.xaxis, "x"), scale(trace.yaxis, "y")
        _draw(svg, trace, across(trace.x), up(trace.y), float(up(0)))
        if trace.showlegend:
            x, y = legend_x + np.array([0, 22, 22, 0]), layout.height - np.array([10, 10, 10, 10])
            corners = 4 if trace.fill else 1 if trace.mode == "markers" else 2
            _draw(
                svg,
                trace,
                x[:corners] + 16 * (corners == 1),
                (y + bool(trace.fill) * np.array([-5, -5, 5, 5]))[:corners],
                0,
            )
            _text(svg, trace.name, legend_x + 28, y[0])
            legend_x += 48 + 6.8 * len(trace.name)
    return Markup(tostring(svg, encoding="unicode"))


def _draw(svg: Element, trace: Any, x: Array, y: Array, zero: float) -> None:
    if trace.line.shape == "hv":
        x, y = np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]
    if trace.fill:
        outline = (np.r_[x[0], x, x[-1]], np.r_[zero, y, zero]) if trace.fill == "tozeroy" else (x, y)
        SubElement(svg, "path", d=_path(*outline), fill=trace.fillcolor)
    if "lines" in trace.mode:
        stroke = {
            "stroke-width": str(trace.line.width),
            "stroke-dasharray": DASHES.get(trace.line.dash, "none"),
        }
        SubElement(svg, "path", stroke, d=_path(x, y), fill="none", stroke=trace.line.color)
    if "markers" in trace.mode:
        marker = trace.marker
        for at_x, at_y, size, colour, symbol in np.broadcast(x, y, marker.size, marker.color, marker.symbol):
            if np.isfinite(at_y):
                paint = {"fill": "none" if symbol.endswith("-open") else colour, "stroke": colour}
                place = f"translate({at_x:.1f} {at_y:.1f}) scale({size / 2:.1f})"
                shape = {"d": SYMBOLS[symbol.removesuffix("-open")], "stroke-width": "0.2"}
                SubElement(svg, "path", paint | shape, transform=place)
    if "text" in trace.mode:
        for text, at_x, at_y, side in zip(
            trace.text, x, y, np.broadcast_to(trace.textposition, len(x)), strict=True
        ):
            _text(
                svg, text, *((at_x + 9, at_y, "start") if side.endswith("right") else (at_x - 9, at_y, "end"))
            )


def _path(x: Array, y: Array) -> str:
    known = np.isfinite(x + y)
    moves = np.where(np.r_[False, known[:-1]], "L", "M")
    return "".join(
        f"{move}{a:.1f} {b:.1f}" for move, a, b in zip(moves[known], x[known], y[known], strict=True)
    )


def _text(svg: Element, text: str, x: Any, y: Any, anchor: str = "start") -> Element:
    element = SubElement(svg, "text", {"text-anchor": anchor}, x=f"{x:.1f}", y=f"{y + 4:.1f}")
    element.text = text
    return element
