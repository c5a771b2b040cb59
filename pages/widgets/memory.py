"""Keeping what was worked out, so that a rerun need not do it again. No other tab can reach it."""

from collections.abc import Callable, MutableMapping
from typing import Any, TypeVar

import streamlit as st

Value = TypeVar("Value")


def kept(
    key: str, depends_on: Any, make: Callable[[], Value], store: MutableMapping[Any, Any] = st.session_state
) -> Value:
    """The last value made under this key, made again when `depends_on` differs."""
    if key not in store or store[key][0] != depends_on:
        store[key] = depends_on, make()
    return store[key][1]
