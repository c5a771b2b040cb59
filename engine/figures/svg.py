"""A figure made of `parts` as SVG, which stretches to any width and needs no script.

Reports print it and pages show it, since mounting Plotly's script costs a browser twice as much as all the
rest of a page. Places are percentages of the plot, and sizes follow the font. It draws lines, areas, bars,
marks, text and boxes, on axes with stated ranges and ticks.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from html import unescape
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from markupsafe import Markup

from otherwise.engine.arrays import Array
from otherwise.engine.figures.parts import GRID, LINE_PX, Spec

CSS = Path(__file__).with_name("svg.css").read_text("utf-8")
FONT_PX = 12
DASHES = {"solid": "none", "dot": "2 4", "dashdot": "9 4 2 4"}
SYMBOLS = {
    "circle": "M1 0A1 1 0 0 1-1 0A1 1 0 0 1 1 0",
    "square": "M-1-1H1V1H-1Z",
    "diamond": "M0-1.2L1.2 0 0 1.2-1.2 0Z",
    "triangle-down": "M-1.1-.7H1.1L0 1.1Z",
}
CAPS = {"circle": "round", "square": "square"}
MOST_MARKS = 300  # more are drawn as the ends of one path, which a browser lays out far faster
SIDES = {
    "middle left": ("end", -9, 0),
    "middle center": ("middle", 0, 0),
    "middle right": ("start", 9, 0),
    "top center": ("middle", 0, -12),
}


def to_svg(figure: Spec, titled: bool = False) -> Markup:
    """`titled` leaves the texts under the pointer to the browser, for a page without a script."""
    layout = figure["layout"]
    chart = Element("figure", {"class": "chart"})
    edges = " ".join(_em(layout["margin"][side]) for side in "trbl")
    frame = SubElement(chart, "div", style=f"height: {_em(layout['height'])}; padding: {edges}")
    if least := layout.get("minreducedwidth"):  # of the plot: on a narrower page it shrinks, and then scrolls
        least += layout["margin"]["l"] + layout["margin"]["r"]
        chart.attrib |= {"class": "chart wide", "style": f"--least: {least / FONT_PX:.1f}"}
    plot = SubElement(frame, "svg", {"class": "plot", "role": "img", "aria-label": layout["meta"]})
    for shape in layout["shapes"]:
        x = _place(layout, shape["xref"], [shape["x0"], shape["x1"]])
        y = _place(layout, shape["yref"], [shape["y0"], shape["y1"]])
        _path(plot, _boxes(*x, *y), shape["fillcolor"], shape["line"])
    for name, axis in layout.items():
        if name[1:5] == "axis":
            _axis(plot, name[0], axis, _place(layout, name.replace("axis", ""), axis.get("tickvals", [])))
    for note in layout["annotations"]:
        anchor = "end" if note["xanchor"] == "right" else "start"
        _text(plot, note["text"], 100 * note["x"], 0, anchor, note["xshift"], -13).set("class", "heading")
    legend = SubElement(chart, "figcaption")
    for trace in figure["data"]:
        _trace(plot, trace, *_places(layout, trace), _place(layout, trace.get("yaxis", "y"), 0))
        if trace["showlegend"]:
            _key(legend, trace)
    for trace in tips(figure) if titled else ():
        for x, y, text in zip(trace["x"], trace["y"], trace["texts"], strict=True):
            spot = SubElement(plot, "circle", cx=f"{x}%", cy=f"{y}%", r="8", fill="transparent")
            SubElement(spot, "title").text = text
    return Markup(tostring(chart, encoding="unicode", method="html"))


def tips(figure: Spec) -> Iterator[Spec]:
    """For each trace that has texts for the pointer, those texts and their places in the plot."""
    for trace in figure["data"]:
        if "hovertext" in trace:
            x, y = _places(figure["layout"], trace)
            if trace["type"] == "bar":
                x, y = x.mean(axis=0), np.nanmean(y, axis=0)
            places = {"x": x.round(2).tolist(), "y": np.nan_to_num(y, nan=-1).round(2).tolist()}
            texts = [unescape(text.replace("<br>", "\n")) for text in trace["hovertext"]]
            yield places | {"name": trace.get("name"), "texts": texts, "bar": "base" in trace}


def _place(layout: Spec, reference: str, values: Any) -> Array:
    """Percent of the plot, from its left or its top. Only heights refer to the "paper"."""
    axis = {"range": (0, 1)} if reference == "paper" else layout[f"{reference[0]}axis{reference[1:]}"]
    shares = np.interp(np.asarray(values, float), axis["range"], axis.get("domain", (0, 1)))
    return 100 * (shares if reference[0] == "x" else 1 - shares)


def _places(layout: Spec, trace: Spec) -> tuple[Array, Array]:
    """Of each point; for bars, of both their ends."""
    x, y = trace["x"], trace["y"]
    if trace["type"] == "bar":
        x, y = (x, x + trace["width"]), (trace["base"], trace["base"] + y)
    return _place(layout, trace.get("xaxis", "x"), x), _place(layout, trace.get("yaxis", "y"), y)


def _axis(plot: Element, letter: str, axis: Spec, places: Array) -> None:
    for number, (at, text) in enumerate(zip(places, axis.get("ticktext", []), strict=True)):
        if axis.get("side") == "top":
            for above, piece in enumerate(reversed(text.split("<br>"))):
                _text(plot, piece, at, 0, "middle", 0, -10 - LINE_PX * above)
        elif letter == "x":
            spare = "nticks" in axis and number % 2  # a narrow chart leaves these out
            _text(plot, text, at, 100, "middle", 0, 14).set("class", "spare" if spare else "")
        else:
            _text(plot, text, 0, at, "end", -6, 0)
    if axis.get("showgrid"):
        _path(plot, "".join(f"M0 {at:.2f}H100" for at in places), line={"color": GRID, "width": 1})
    if title := axis.get("title"):
        _text(plot, title, *((50, 100, "middle", 0, 34) if letter == "x" else (0, 0, "start", 0, -13)))


def _trace(svg: Element, trace: Spec, x: Array, y: Array, zero: Any) -> None:
    if trace["type"] == "bar":
        colours = np.broadcast_to(trace["marker"]["color"], x.shape[1])
        for colour in dict.fromkeys(colours):
            _path(svg, _boxes(*x[:, colours == colour], *y[:, colours == colour]), colour)
        return
    if trace.get("line", {}).get("shape") == "hv":
        x, y = np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]
    if fill := trace.get("fill"):
        outline = (np.r_[x[0], x, x[-1]], np.r_[zero, y, zero]) if fill == "tozeroy" else (x, y)
        _path(svg, _through(*outline), trace["fillcolor"])
    if trace["mode"] == "lines":
        _path(svg, _through(x, y), line=trace["line"])
    elif trace["mode"] == "markers":
        _marks(svg, x, y, trace["marker"])
    elif trace["mode"] == "text":
        for at_x, at_y, text, side in np.broadcast(x, y, trace["text"], trace["textposition"]):
            _text(svg, text, at_x, at_y, *SIDES[side]).set("class", side)


def _marks(svg: Element, x: Array, y: Array, marker: Spec) -> None:
    clouds = defaultdict(list)
    looks = marker["size"], marker["color"], marker["symbol"]
    for at_x, at_y, size, colour, symbol in np.broadcast(x, y, *looks):
        if np.isfinite(at_y) and len(x) > MOST_MARKS and symbol in CAPS:
            clouds[size, colour, symbol].append(f"M{at_x:.2f} {at_y:.2f}h.001")
        elif np.isfinite(at_y):
            _mark(svg, at_x, at_y, size, colour, symbol)
    for (size, colour, symbol), dots in reversed(clouds.items()):
        _path(svg, "".join(dots), line={"color": colour, "width": size}).set("stroke-linecap", CAPS[symbol])


def _key(legend: Element, trace: Spec) -> None:
    """The trace's name, after a small sample of it."""
    swatch = SubElement(SubElement(legend, "span"), "svg")
    swatch.tail = unescape(trace["name"])
    if trace["type"] == "bar":
        x, y = [[20], [80]], [[0], [100]]
    else:
        shapes: Spec = {"none": ([0, 100, 100, 0], [0, 0, 100, 100]), "lines": ([0, 100], [50, 50])}
        x, y = shapes.get(trace["mode"], ([50], [50]))
    _trace(swatch, trace, np.array(x, float), np.array(y, float), 100)


def _path(svg: Element, outline: str, fill: str = "none", line: Spec | None = None) -> Element:
    stretched = SubElement(svg, "svg", viewBox="0 0 100 100", preserveAspectRatio="none")
    path = SubElement(stretched, "path", d=outline, fill=fill)
    if line and line["width"]:
        path.attrib |= {"stroke": line["color"], "stroke-width": _em(line["width"])}
        path.set("stroke-dasharray", DASHES[line.get("dash", "solid")])
    return path


def _mark(svg: Element, x: float, y: float, size: float, colour: str, symbol: str) -> None:
    # The symbols lie around the origin, which is this viewport's corner.
    place = {"x": f"{x:.2f}%", "y": f"{y:.2f}%", "width": _em(size / 2), "height": _em(size / 2)}
    paint = {"fill": "none", "stroke": colour} if symbol.endswith("-open") else {"fill": colour}
    viewport = SubElement(svg, "svg", place, viewBox="0 0 1 1")
    SubElement(viewport, "path", paint | {"stroke-width": "2px"}, d=SYMBOLS[symbol.removesuffix("-open")])


def _text(svg: Element, text: str, x: float, y: float, anchor: str, dx: float, dy: float) -> Element:
    place = {"x": f"{x:.2f}%", "y": f"{y:.2f}%", "dx": _em(dx), "dy": _em(dy + 4), "text-anchor": anchor}
    element = SubElement(svg, "text", place)
    for number, piece in enumerate(re.split("</?b>", text)):
        if piece:
            SubElement(element, "tspan", {"class": "bold"} if number % 2 else {}).text = unescape(piece)
    return element


def _through(x: Array, y: Array) -> str:
    known = np.isfinite(x + y)
    moves = np.where(np.r_[False, known[:-1]], "L", "M")[known].tolist()
    return "".join(map("{}{:.2f} {:.2f}".format, moves, x[known].tolist(), y[known].tolist()))


def _boxes(left: Any, right: Any, bottom: Any, top: Any) -> str:
    corners = np.column_stack([left, bottom, right, top, left])
    known = corners[np.isfinite(corners).all(axis=1)].tolist()
    return "".join("M{:.2f} {:.2f}H{:.2f}V{:.2f}H{:.2f}Z".format(*box) for box in known)


def _em(pixels: float) -> str:
    return f"{pixels / FONT_PX:.3f}em"
