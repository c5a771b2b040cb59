"""A rule from sliders, and more that are typed."""

from typing import Any

import streamlit as st

from otherwise.pages.widgets.lander.choices import bound, choose, slider
from otherwise.pages.widgets.rules import rule_box, written_rules

CONDITIONS = {
    "drift": ("Sideways speed is under", "abs(vx) < {:g}"),
    "low": ("Height is under", "y < {:g}"),
    "high": ("Height is over", "y > {:g}"),
    "falling": ("Falling faster than", "vy < -{:g}"),
    "tilt": ("Tilt (rad) is over", "abs(angle) > {:g}"),
}
ACTIONS = {
    "fixed": "Fix the action at",
    "recorded": "Keep the recorded action",
    "policy": "Follow the agent's policy",
}
MAIN_HELP = "Off up to 0, then from half to full power."
SIDE_HELP = "The left engine under −0.5, the right one over 0.5, and off between."


def rule_panel() -> tuple[str, ...]:
    turns_on: dict[str, Any] = {"on_change": choose, "args": ("rule", True)}
    used = st.toggle("Obey this rule", **bound("rule"))
    condition = st.selectbox(
        "When", CONDITIONS, format_func=lambda name: CONDITIONS[name][0], **bound("condition"), **turns_on
    )
    threshold = slider("Threshold", "threshold", 0.01, **turns_on)
    action = st.selectbox("Then", ACTIONS, format_func=ACTIONS.__getitem__, **bound("action"), **turns_on)
    prescribed = str(action)
    if action == "fixed":
        left, right = st.columns(2)
        with left:
            main = slider("Main", "main", 0.05, help=MAIN_HELP, **turns_on)
        with right:
            side = slider("Side", "side", 0.05, help=SIDE_HELP, **turns_on)
        prescribed = f"{main:g}, {side:g}"
    built = [f"{CONDITIONS[condition][1].format(threshold)} -> {prescribed}"] if used else []
    for rule in built:
        st.caption(f"`{rule}`")
    rule_box("lander", "y < 0.2 and vy < -0.5 -> recorded")
    return (*built, *written_rules("lander"))
