"""The sidebar's settings: the rule, the size of the change and, folded away, all the others."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import streamlit as st

from otherwise.engine.clinic.units import MMOL, UNITS, Unit
from otherwise.engine.counterfactual.policy import Policy
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.frontier import size_slider
from otherwise.pages.widgets.glucose.choices import bound, choose, chosen, key, relabelled
from otherwise.pages.widgets.policies import policy_picker
from otherwise.pages.widgets.rules import rule_box, written_rules

RULES = {
    "suspend": "Cut the basal when low",
    "paper": "The paper's fixed dose",
    "policy": "Follow the PPO agent when low",
    "none": "No rule",
}
PRESETS = {"suspend": (80, 0.0), "paper": (100, 1.8), "policy": (100, 0.0)}
GOALS = {"risk": "Least risk over the next 8 h", "paper": "The paper's reward"}


def settings_sidebar() -> tuple[list[str], Policy | None]:
    """Returns the typed rules and the policy; the rest is in `chosen()`."""
    unit = UNITS[chosen().unit]
    _rule(unit)
    size_slider("glucose")
    # A closed fold draws nothing: each widget costs time at every move of a slider.
    with st.expander("More rules and limits", key=key("limits"), on_change="rerun") as fold:
        if fold.open:
            _limits(unit)
    with st.expander("Another goal, body or action", key=key("another"), on_change="rerun") as fold:
        if fold.open:
            _questions(unit)
    with st.expander("The answer's form"):
        _scale("Edits at most", "edits", (1, 2, 3, 4, 5, 0), lambda count: str(count or "any"), sort=False)
        policy = policy_picker("glucose")
    return written_rules("glucose"), policy


def _rule(unit: Unit) -> None:
    def preset() -> None:
        if sliders := PRESETS.get(chosen().rule):
            choose(below_mgdl=sliders[0], give_u_per_h=sliders[1])

    rule = st.selectbox(
        "Rule",
        RULES,
        format_func=RULES.__getitem__,
        on_change=preset,
        help="Where the sensor reads under the threshold, the rule sets the insulin and the engine cannot. "
        "Cutting the basal keeps the recorded boluses; the paper's dose replaces them too.",
        **bound("rule"),
    )
    if rule != "none":
        with st.container(horizontal=True, wrap=False, gap="medium"):
            _scale("Below", "below_mgdl", range(60, 205, 5), unit.text)
            if rule != "policy":
                st.slider("give", 0.0, 4.0, step=0.05, format="%g U/h", **bound("give_u_per_h"))


def _limits(unit: Unit) -> None:
    st.checkbox("Keep the rule on for 8 h more", help="Lows come hours after a dose.", **bound("lasting"))
    st.checkbox("No change at night, 22:00 to 06:00", **bound("quiet_nights"))
    st.checkbox("Add no insulin in total", **bound("add_nothing"))
    st.number_input("Largest bolus (U)", 0.05, 30.0, step=0.5, format="%g", **bound("max_bolus_u"))
    usual: dict[str, Any] = {"value": None, "placeholder": "3 times the usual", "step": 0.1, "format": "%g"}
    st.number_input("Largest basal (U/h)", 0.0, 35.0, **usual, **bound("max_basal_u_per_h"))
    rule_box("glucose", f"glucose > {unit.text(250)} -> recorded")
    if unit == MMOL and re.search(r"glucose\s*[<>≤≥=]+\s*[\d.]+(?![\d.]|\s*m)", chosen().rules.lower()):
        say("A threshold with no unit is in mg/dL. Write mmol/L after it.", "warning")


def _questions(unit: Unit) -> None:
    st.selectbox("Goal", GOALS, format_func=GOALS.__getitem__, **bound("goal"))
    with st.container(horizontal=True, wrap=False, gap="medium"):
        _scale("Target from", "target_low_mgdl", range(60, 105, 5), unit.number)
        _scale("up to", "target_high_mgdl", range(120, 260, 10), unit.number)
    _scale("Weight on lows", "low_weight", (1.0, 1.5, 2.0, 3.0, 5.0, 10.0), "× {:g}".format)
    percents = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.25, 1.5, 1.75, 2.0)
    why = "Exercise raises it; illness lowers it."
    _scale("Insulin sensitivity", "sensitivity", percents, "{:.0%}".format, help=why)
    _scale("Speed of meal absorption", "absorption", percents, "{:.0%}".format, help="Fat slows a meal.")
    st.checkbox("No change to boluses", **bound("no_boluses"))
    st.checkbox("No change to the basal", **bound("no_basal"))


def _scale(
    label: str, name: str, stops: Iterable, words: Callable[[Any], str], sort: bool = True, **more: Any
) -> None:
    """A slider that also holds whatever an address or a saved file set between its stops."""
    value = st.session_state[key(name)]
    options = list({words(stop): stop for stop in (*stops, value)}.values())
    st.select_slider(label, sorted(options) if sort else options, format_func=words, **more, **bound(name))


def view_switches() -> None:
    """Beside the tabs."""
    with st.container(key="switches", horizontal=True, vertical_alignment="center", width="content"):
        if st.session_state.get(key("tab"), "What if") in ("What if", "Your own"):
            st.toggle("Overlay", **bound("overlay"))
            st.toggle("TD3 policy alone", **bound("policy_only"))
        look: dict[str, Any] = {"label_visibility": "collapsed", "required": True, "size": "small"}
        st.segmented_control("Unit", UNITS, on_change=lambda: choose(**relabelled()), **look, **bound("unit"))
