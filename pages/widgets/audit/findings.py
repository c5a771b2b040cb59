"""What an audit found in one world: a sentence, pictures and a list."""

import pandas as pd
import streamlit as st

from otherwise.engine.auditing.figures import endings_figure, gains_figure, recurring_figure
from otherwise.engine.auditing.findings import by_world, headline, listing
from otherwise.engine.worlds import world_named
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.table import show_table


def findings(explained: pd.DataFrame) -> int | None:
    """Returns the index of the row that was clicked, in a picture or in the list."""
    worlds = by_world(explained)
    world, *others = worlds
    if others:
        world = st.segmented_control(
            "World",
            list(worlds),
            default=world,
            required=True,
            format_func=str.capitalize,
            label_visibility="collapsed",
        )
    rows, audit = worlds[world], world_named(world).audit
    answered, better = rows[rows["found"]], rows[rows["better"]]
    say(headline(rows, world), "answer" if len(better) else "plain")

    clicked = st.session_state.pop("audit.clicked", None)
    if len(answered):
        if audit.FAILURES:
            draw(endings_figure(answered, world), "audit.endings")
        left, right = st.columns(2, gap="large")
        with left:
            st.markdown("**Most improvable.** A point, or a row below, opens its answer.")
            draw(gains_figure(answered, world), f"audit.points.{world}", _keep)
        if len(better):
            with right:
                st.markdown(f"**Changes that recur.** Better {audit.THINGS}, shaded by their gain.")
                draw(recurring_figure(better, world), "audit.recurring")
    show_table(listing(rows, world).round(2), "audit.rows", _keep)
    return None if clicked is None else rows.index[clicked]  # those with an answer come first


def _keep(*points: int) -> None:
    st.session_state["audit.clicked"] = points[-1]
