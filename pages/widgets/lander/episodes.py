"""Choosing one of a recording's episodes."""

import pandas as pd
import streamlit as st

from otherwise.engine.episode import Recording
from otherwise.engine.explanation import Explanation
from otherwise.engine.worlds.lander.flight import outcome
from otherwise.pages.widgets.desk import Desk
from otherwise.pages.widgets.memory import kept

ROW_PIXELS = 28
MOST_ROWS = 6


def episode_panel(desk: Desk, source: Recording | Explanation) -> None:
    def clicked() -> None:
        selection = st.session_state["lander.list"]["selection"]
        desk.episode = selection["cells"][0][0] if selection["cells"] else selection["rows"][0]

    if isinstance(source, Recording) and len(episodes := source.episodes) > 1:
        st.session_state["lander.list"] = {"selection": {"rows": [desk.episode]}}
        st.dataframe(
            kept("lander.listing", source, lambda: _listing(episodes)),
            key="lander.list",
            on_select=clicked,
            selection_mode=["single-row-required", "single-cell"],
            hide_index=True,
            row_height=ROW_PIXELS,
            height=38 + ROW_PIXELS * min(len(episodes), MOST_ROWS),
            column_config={
                "No.": st.column_config.NumberColumn(width=42),
                "Outcome": st.column_config.TextColumn(width=88),
                "Return": st.column_config.NumberColumn(format="%.0f", width=62),
            },
            alt="The episodes. Click one to open it, or a heading to sort them.",
        )


def _listing(episodes: tuple) -> pd.DataFrame:
    rows = [(number, outcome(episode), episode.rewards.sum()) for number, episode in enumerate(episodes)]
    return pd.DataFrame(rows, columns=["No.", "Outcome", "Return"])
