"""A clinic's people, ranked."""

import pandas as pd
import streamlit as st

from otherwise.engine.auditing.findings import ranked
from otherwise.pages.widgets.frame import say


def show_people(people: pd.DataFrame) -> int | None:
    """Returns the index of the person who was clicked."""
    said, tables, note = ranked(people)
    say(said, "answer")
    title = st.segmented_control(
        "Ranking", list(tables), default=next(iter(tables)), required=True, label_visibility="collapsed"
    )
    shown = st.dataframe(
        tables[title],
        hide_index=True,
        placeholder="",
        key=f"audit.people.{title}",
        on_select="rerun",
        selection_mode="single-cell",
    )
    st.caption(f"Click a row to open that person's page. {note}")
    return next((tables[title].index[row] for row, _ in shown.selection.cells), None)
