"""A clinic's people, ranked."""

import pandas as pd
import streamlit as st

from otherwise.engine.auditing.findings import ranked
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.table import show_table


def show_people(people: pd.DataFrame) -> int | None:
    """Returns the index of the person who was clicked."""
    said, tables, note = ranked(people)
    say(said, "answer")
    title = st.segmented_control(
        "Ranking", list(tables), default=next(iter(tables)), required=True, label_visibility="collapsed"
    )

    def keep(row: int) -> None:
        st.session_state["audit.person"] = tables[title].index[row]

    show_table(tables[title], "audit.ranking", keep)
    st.caption(f"A row opens that person's page. {note}")
    return st.session_state.pop("audit.person", None)
