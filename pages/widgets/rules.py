"""Rules that are typed, beside those that a page builds from its sliders."""

import streamlit as st

from otherwise.engine.errors import InputError
from otherwise.engine.rules import MAX_RULE_LENGTH, MAX_RULES
from otherwise.engine.worlds import world_class
from otherwise.engine.worlds.rulebook import Rulebook
from otherwise.pages.widgets.frame import say


def written_rules(world: str, example: str) -> list[str]:
    """The rules in the box. One that does not parse is refused under it, and the last good set holds."""
    signals = world_class(world).signals
    text = st.text_area(
        "More rules, one a line",
        placeholder=example,
        max_chars=MAX_RULES * MAX_RULE_LENGTH,
        key=f"{world}.rules",
        help=f"The first rule that holds wins. Signals: {', '.join(f'`{name}`' for name in signals)}. "
        "After `->` comes a fixed action, `recorded` or `policy`.",
        persist_state="session",
    )
    rules = [line for line in (text or "").splitlines() if line.strip()]
    try:
        Rulebook(rules, signals)
    except InputError as error:
        say(f"{error} What you typed here is not applied until this is mended.", "error")
    else:
        st.session_state[f"{world}.good_rules"] = rules
    return st.session_state.get(f"{world}.good_rules", [])
