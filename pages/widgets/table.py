"""A table whose text wraps, and whose rows a click or Enter opens.

Streamlit's own cuts long text off, and selects each row that the arrow keys pass.
"""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
import streamlit as st

_table = st.components.v2.component(
    "table",
    html='<div class="rows"></div>',
    css=Path(__file__).with_suffix(".css").read_text("utf-8"),
    js=Path(__file__).with_suffix(".js").read_text("utf-8"),
    isolate_styles=False,
)


def show_table(rows: pd.DataFrame, key: str, on_open: Callable[[int], None] | None = None) -> None:
    """Round the numbers first. `on_open` gets the row's place, before the rerun."""

    def opened() -> None:
        if on_open and (row := st.session_state[key].get("open")) is not None:
            on_open(row)

    data = {"json": rows.to_json(orient="split", index=False), "opens": bool(on_open)}
    _table(data=data, key=key, on_open_change=opened)
