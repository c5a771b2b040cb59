"""The sidebar's settings: the rule, the size of the change and, folded away, all the others."""

from collections.abc import Callable, Iterable
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from otherwise.engine.clinic.units import UNITS
from otherwise.engine.worlds.glucose.sampler import GOALS
from otherwise.pages.widgets.controls import policy_picker, rule_box
from otherwise.pages.widgets.glucose.form import MOST_GIVEN_U_PER_H
from otherwise.pages.widgets.glucose.visit import GlucoseVisit

RULES = {
    "suspend": "Cut the basal when low",
    "paper": "The paper's fixed dose",
    "policy": "Follow the PPO agent when low",
    "none": "No rule",
}
AFTER = {
    "reactions": "Pump and person",
    "recorded": "The recorded doses",
    "loop": "A closed loop",
    "agent": "The PPO agent",
}
PRESETS = {"suspend": (80, 0.0), "paper": (100, 1.8), "policy": (100, 0.0), "none": (80, 0.0)}


def settings_sidebar(visit: GlucoseVisit) -> DeltaGenerator:
    """Returns the place of the size slider, which needs the answer."""
    _rule(visit)
    size_place = st.container()
    # A closed fold draws nothing: each widget costs time at every move of a slider.
    for title, fill in (("More rules and limits", _limits), ("Another goal, body or action", _questions)):
        with st.expander(title, key=f"glucose.{fill.__name__}", on_change="rerun") as fold:
            if fold.open:
                fill(visit)
    return size_place


def _rule(visit: GlucoseVisit) -> None:
    def preset(rule: str) -> None:
        visit.choose(rule=rule, below_mgdl=PRESETS[rule][0], give_u_per_h=PRESETS[rule][1])

    rule = st.selectbox(
        "Rule",
        RULES,
        format_func=RULES.__getitem__,
        help="Where the sensor reads under the threshold, the rule sets the insulin and the engine cannot. "
        "Cutting the basal keeps the recorded boluses; the paper's dose replaces them too.",
        **visit.bound("rule", then=preset),
    )
    if rule != "none":
        with st.container(horizontal=True, wrap=False, gap="medium"):
            _scale(visit, "Below", "below_mgdl", range(60, 205, 5), visit.unit.text)
            if rule != "policy":
                st.slider(
                    "give", 0.0, MOST_GIVEN_U_PER_H, step=0.05, format="%g U/h", **visit.bound("give_u_per_h")
                )


def _limits(visit: GlucoseVisit) -> None:
    if visit.form.rule != "none":
        st.checkbox(
            "Keep the rule on for 8 h more", help="Lows come hours after a dose.", **visit.bound("lasting")
        )
    st.checkbox("No change at night, 22:00 to 06:00", **visit.bound("quiet_nights"))
    st.checkbox("Add no insulin in total", **visit.bound("add_nothing"))
    empty: dict[str, Any] = {"value": None, "placeholder": "No limit", "format": "%g"}
    for label, name, step, most in (
        ("Largest bolus (U)", "max_bolus_u", 0.5, 30),
        ("Largest basal (U/h)", "max_basal_u_per_h", 0.1, 35),
    ):
        st.number_input(label, 0.0, float(most), step=step, **empty, **visit.bound(name))
    rule_box(visit, f"glucose > {visit.unit.text(250)} -> recorded")
    _scale(visit, "Edits at most", "edits", (1, 2, 3, 4, 5, 0), lambda count: str(count or "any"), sort=False)
    why = "The paper's method, without the search that refines its answer."
    st.toggle("The TD3 policy alone", help=why, **visit.bound("policy_only"))
    policy_picker(visit)


def _questions(visit: GlucoseVisit) -> None:
    st.selectbox("Goal", GOALS, format_func=GOALS.__getitem__, **visit.bound("goal"))
    with st.container(horizontal=True, wrap=False, gap="medium"):
        _scale(visit, "Target from", "target_low_mgdl", range(60, 105, 5), visit.unit.number)
        _scale(visit, "up to", "target_high_mgdl", range(120, 260, 10), visit.unit.number)
    _scale(visit, "Weight on lows", "low_weight", (1.0, 1.5, 2.0, 3.0, 5.0, 10.0), "× {:g}".format)
    percents = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.25, 1.5, 1.75, 2.0)
    why = "Exercise raises it; illness lowers it."
    _scale(visit, "Insulin sensitivity", "sensitivity", percents, "{:.0%}".format, help=why)
    _scale(
        visit, "Speed of meal absorption", "absorption", percents, "{:.0%}".format, help="Fat slows a meal."
    )
    _who_goes_on(visit)
    st.checkbox("No change to boluses", **visit.bound("no_boluses"))
    st.checkbox("No change to the basal", **visit.bound("no_basal"))


def _who_goes_on(visit: GlucoseVisit) -> None:
    usual = "reactions" if visit.episode.true_mgdl is None else "recorded"
    chosen = visit.form.after if visit.form.after in AFTER else usual
    offered = dict.fromkeys([usual, "recorded", *("loop", "agent") * (not visit.episode.on_pens), chosen])
    bound = visit.bound("after", chosen, lambda who: visit.choose(after=None if who == usual else who))
    st.selectbox("Who goes on after the window", offered, format_func=AFTER.__getitem__, **bound)


def _scale(
    visit: GlucoseVisit,
    label: str,
    name: str,
    stops: Iterable,
    words: Callable[[Any], str],
    sort: bool = True,
    **more: Any,
) -> None:
    """A slider that also holds whatever an address or a saved file set between its stops."""
    options = list({words(stop): stop for stop in (*stops, getattr(visit.form, name))}.values())
    bound = visit.bound(
        name, key=".mmol" * (name.endswith("mgdl") and visit.form.unit != "mg/dL")
    )  # for new labels
    st.select_slider(label, sorted(options) if sort else options, format_func=words, **more, **bound)


def view_switches(visit: GlucoseVisit) -> None:
    """Beside the tabs."""
    with st.container(key="switches", horizontal=True, vertical_alignment="center", width="content"):
        if visit.tab in ("What if", "Your own"):
            st.toggle("Overlay", **visit.bound("overlay"))
        look: dict[str, Any] = {"label_visibility": "collapsed", "required": True, "size": "small"}
        st.segmented_control("Unit", UNITS, **look, **visit.bound("unit"))
