"""A figure drawn as SVG, which changes in place."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from otherwise.engine.figures import svg
from otherwise.engine.figures.parts import Spec

_drawing = st.components.v2.component(
    "drawing",
    html='<div class="drawing"></div>',
    css=svg.CSS + Path(__file__).with_suffix(".css").read_text("utf-8"),
    js=Path(__file__).with_suffix(".js").read_text("utf-8"),
    isolate_styles=False,
)


def draw(figure: Spec, key: str, on_pick: Callable[[int, int], None] | None = None) -> None:
    """`on_pick` gets the numbers of the points where the pointer went down and came up, before the rerun."""

    def picked() -> None:
        if on_pick and (points := st.session_state[key].get("pick")):
            on_pick(*points)

    layout = figure["layout"]
    data = {"svg": str(svg.to_svg(figure)), "tips": list(svg.tips(figure)), "pickable": bool(on_pick)}
    data |= {"closest": layout["hovermode"] == "closest", "draggable": layout.get("dragmode") == "select"}
    _drawing(data=data, key=key, on_pick_change=picked)
