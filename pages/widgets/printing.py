"""A button that prints a page of its own, without leaving the dashboard."""

from pathlib import Path

import streamlit as st

_button = st.components.v2.component(
    "printing",
    html="<button></button>",
    css=Path(__file__).with_suffix(".css").read_text("utf-8"),
    js=Path(__file__).with_suffix(".js").read_text("utf-8"),
)


def print_button(label: str, page: str, key: str) -> None:
    _button(data={"label": label, "page": page}, key=key, width="content")
