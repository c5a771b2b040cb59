"""Trading gain against change, by one slider or a click on the frontier."""

import streamlit as st

from otherwise.engine.counterfactual.frontier import knee_of
from otherwise.engine.explanation import Explanation
from otherwise.engine.figures.frontier import Size, frontier_figure
from otherwise.pages.widgets.drawing import draw

SIZES = range(-4, 5)  # around the knee, so that the slider keeps its meaning when the question changes
NAMES = {-4: "smallest", 0: "best value", 4: "largest"}


def size_slider(key: str) -> None:
    st.session_state.setdefault(f"{key}.size", 0)
    st.select_slider(
        "Size of the change",
        SIZES,
        format_func=lambda size: NAMES.get(size, f"{'smaller' if size < 0 else 'larger'} {abs(size)}"),
        key=f"{key}.size",
        on_change=st.session_state.pop,
        args=(f"{key}.clicked", None),
        help="A larger change gains more, but less and less for each bit of it.",
        persist_state="session",
    )


def picked(explanation: Explanation, key: str) -> Explanation:
    """The explanation at the point that was clicked, or that the slider stands for."""
    if not explanation.frontier:
        return explanation
    clicked = st.session_state.get(f"{key}.clicked")
    for number, point in enumerate(explanation.frontier):
        if clicked == (point.distance, point.gain):
            return explanation.choose(number)
    size = st.session_state.get(f"{key}.size", 0)
    return explanation.choose(_point(explanation, size)) if size else explanation


def frontier_chart(
    explanation: Explanation, key: str, gain_title: str = "Gain", size: Size | None = None
) -> None:
    def clicked(_: int, number: int) -> None:
        point = explanation.frontier[number]
        st.session_state[f"{key}.clicked"] = (point.distance, point.gain)
        nearest = min(SIZES, key=lambda notch: (abs(_point(explanation, notch) - number), abs(notch)))
        st.session_state[f"{key}.size"] = nearest

    draw(frontier_figure(explanation, gain_title, size), f"{key}.frontier", clicked)


def _point(explanation: Explanation, size: int) -> int:
    knee = knee_of(explanation.frontier)
    room = knee if size < 0 else len(explanation.frontier) - 1 - knee
    return knee + (1 if size > 0 else -1) * -(-abs(size) * room // SIZES[-1])
