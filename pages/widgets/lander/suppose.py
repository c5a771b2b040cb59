"""The three kinds of question: another goal, another world, an action taken away."""

from typing import Any

import streamlit as st

from otherwise.pages.widgets.lander.choices import TALK, bound, choose, recorded_world, slider
from otherwise.pages.widgets.talk import checked


def suppose_panel() -> dict[str, Any]:
    """The lander's settings, where they differ from the recording's."""
    settings: dict[str, Any] = {}
    with st.expander("Another goal", icon=":material/flag:"):
        settings["fuel_price"] = slider("Price of fuel", "fuel_price", 0.5, format="%g×")
        if st.toggle("A softer touchdown", **bound("softer")):
            settings["touchdown_speed"] = slider("At a speed of at most", "touchdown_speed", 0.01)
    with st.expander("Another world", icon=":material/air:"):
        why = "The recorded actions are flown again there, and the question is asked of that flight."
        if st.toggle("Fly it elsewhere", help=why, on_change=_start_from_recording, **bound("elsewhere")):
            settings["gravity"] = slider("Gravity", "gravity", 0.1, format="%.1f")
            settings["wind_power"] = slider("Wind", "wind_power", 0.5, format="%.1f")
            settings["turbulence_power"] = slider("Turbulence", "turbulence_power", 0.1, format="%.1f")
    with st.expander("An action taken away", icon=":material/block:"):
        st.caption("Inside the window, or all through a rescue.")
        engines = ("none", "left", "right", "both")
        settings["dead_engine"] = st.selectbox("Dead side engine", engines, **bound("dead_engine"))
        settings["thrust_limit"] = slider("Most main thrust", "thrust_limit", 0.05, format="percent")
    usual = {name: TALK.defaults[name] for name in ("fuel_price", "dead_engine", "thrust_limit")}
    return {name: value for name, value in settings.items() if value != usual.get(name)}


def _start_from_recording() -> None:
    if episode := st.session_state.get("lander.world", [None])[0]:
        for name, value in recorded_world(episode).items():
            choose(name, checked(TALK.choices, name, float(value)))
