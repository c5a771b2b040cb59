"""What an audit found in one world: a sentence, two pictures and a list."""

import pandas as pd
import streamlit as st

from otherwise.engine.figures.audit import episode_names, gains_figure, recurring_figure
from otherwise.pages.widgets.frame import chart, say


def findings(explained: pd.DataFrame) -> int | None:
    """Returns the index of the row that was clicked, in a picture or in the list."""
    world, *others = worlds = sorted(explained["world"].unique())
    if others:
        world = st.segmented_control(
            "World",
            worlds,
            default=world,
            required=True,
            format_func=str.capitalize,
            label_visibility="collapsed",
        )
    rows = explained[explained["world"] == world].sort_values(["found", "gain"], ascending=False)
    improved, things = rows[rows["found"]], "days" if world == "glucose" else "flights"
    sentence = f"{len(improved):,} of {len(rows):,} {things} could have gone better."
    if len(improved):
        change, situation = improved.groupby(["change", "situation"])["gain"].sum().idxmax()
        sentence += f" Most to gain: {change} ({situation})."
    say(sentence, "answer")

    clicked = None
    if len(improved):
        left, right = st.columns(2, gap="large")
        with left:
            st.markdown("**Most improvable.** Click a point to see it side by side.")
            clicked = chart(gains_figure(improved, world), f"audit.points.{world}", clickable=True)
        with right:
            st.markdown(f"**Changes that recur.** The numbers count {things}.")
            chart(recurring_figure(improved, world), "audit.recurring")
    for row, _ in _listed(rows, f"audit.rows.{world}")[:1]:
        clicked = row
    return None if clicked is None else rows.index[clicked]  # the improved ones come first


def _listed(rows: pd.DataFrame, key: str) -> list[tuple[int, str]]:
    listed = rows[["gain", "distance", "summary"]].rename(columns=str.capitalize)
    listed.insert(0, "Episode", episode_names(rows))
    number = st.column_config.NumberColumn(format="%.2f", width="small")
    columns = {"Gain": number, "Distance": number, "Summary": st.column_config.TextColumn(width="large")}
    table = st.dataframe(
        listed,
        hide_index=True,
        column_config=columns,
        key=key,
        on_select="rerun",
        selection_mode="single-cell",
    )
    return table.selection.cells
