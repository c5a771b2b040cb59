"""The controls that every world's page has."""

from collections.abc import Collection, Iterable
from typing import Any

import streamlit as st

from otherwise.engine.counterfactual.library import saved_policies
from otherwise.engine.explanation import Explanation
from otherwise.engine.figures.frontier import Size, frontier_figure
from otherwise.engine.question import Question
from otherwise.engine.rules import MAX_RULE_LENGTH, MAX_RULES
from otherwise.engine.world import world_class
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frame import literal
from otherwise.pages.widgets.visit import Visit


def in_force(visit: Visit, told: Iterable[tuple[str, Question]], always: Collection[str] = ()) -> None:
    """Whose recording this is, and all that shapes the answer: a click takes each away."""
    with st.container(key="in-force", horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.text(visit.title)
        for number, (text, without) in enumerate(told):
            fixed = text in always
            look: dict[str, Any] = {
                "icon": None if fixed else ":material/close:",
                "icon_position": "right",
                "disabled": fixed,
            }
            # Its words are in its key, so that a second click on one that is gone removes no other.
            st.button(
                literal(text),
                f"in-force.{number}.{hash(text)}",
                on_click=visit.adopt,
                args=(without,),
                **look,
            )


def rule_box(visit: Visit, example: str, names: Collection[str] = ()) -> None:
    signals = ", ".join(f"`{name}`" for name in names or world_class(visit.episode.world).signals)
    st.text_area(
        "More rules, one a line",
        placeholder=example,
        max_chars=MAX_RULES * MAX_RULE_LENGTH,
        help=f"The first rule that holds wins. Signals: {signals}. "
        "After `->` comes a fixed action, `recorded` or `policy`.",
        **visit.bound("rules"),
    )


def policy_picker(visit: Visit) -> None:
    """Draws nothing until one has been trained."""
    if saved := saved_policies(visit.episode.world):
        st.selectbox(
            "Counterfactual policy",
            list(dict.fromkeys(["", *saved, visit.form.policy or ""])),
            format_func=lambda name: name or "The shipped one",
            help="The search starts from its answers. Yours come from the Train page.",
            **visit.bound("policy", visit.form.policy or "", lambda name: visit.choose(policy=name or None)),
        )


def size_slider(visit: Visit, explanation: Explanation) -> None:
    if len(explanation.frontier) > 1:
        smallest = explanation.question.size - explanation.point
        sizes = range(smallest, smallest + len(explanation.frontier))
        names = {sizes[0]: "smallest", sizes[-1]: "largest", 0: "best value"}
        st.select_slider(
            "Size of the change",
            sizes,
            format_func=lambda size: names.get(size, f"{'smaller' if size < 0 else 'larger'} {abs(size)}"),
            help="A larger change gains more, but less and less for each bit of it.",
            **visit.bound("size", explanation.question.size, key=f".{smallest}.{len(sizes)}"),
        )


def frontier_chart(
    visit: Visit, explanation: Explanation, gain_title: str = "Gain", size: Size | None = None
) -> None:
    def clicked(_: int, point: int) -> None:
        visit.choose(size=explanation.choose(point).question.size)

    draw(frontier_figure(explanation, gain_title, size), f"{explanation.world}.frontier", clicked)
