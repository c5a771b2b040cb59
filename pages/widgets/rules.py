"""Rules that are typed, beside those that a page builds from its sliders."""

import streamlit as st

from otherwise.engine.errors import InputError
from otherwise.engine.rules import MAX_RULE_LENGTH, MAX_RULES
from otherwise.engine.worlds import world_class
from otherwise.engine.worlds.rulebook import Rulebook
from otherwise.pages.widgets.frame import say


def rule_box(world: str, example: str) -> None:
    """A rule that does not parse is refused under it."""
    signals = world_class(world).signals
    st.text_area(
        "More rules, one a line",
        placeholder=example,
        max_chars=MAX_RULES * MAX_RULE_LENGTH,
        key=f"{world}.rules",
        help=f"The first rule that holds wins. Signals: {', '.join(f'`{name}`' for name in signals)}. "
        "After `->` comes a fixed action, `recorded` or `policy`.",
        persist_state="session",
    )
    if fault := _read_box(world):
        say(f"{fault} What you typed here is not applied until this is mended.", "error")


def written_rules(world: str) -> list[str]:
    """The box's last good set, whether or not it is drawn."""
    _read_box(world)
    return st.session_state.get(f"{world}.good_rules", [])


def _read_box(world: str) -> InputError | None:
    rules = [line for line in (st.session_state.get(f"{world}.rules") or "").splitlines() if line.strip()]
    try:
        Rulebook(rules, world_class(world).signals)
    except InputError as error:
        return error
    st.session_state[f"{world}.good_rules"] = rules
    return None
