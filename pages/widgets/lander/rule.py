"""A rule from sliders, and more that are typed."""

from typing import Any

import streamlit as st

from otherwise.pages.widgets.controls import rule_box
from otherwise.pages.widgets.lander.form import CONDITIONS
from otherwise.pages.widgets.lander.visit import LanderVisit

ACTIONS = {
    "fixed": "Fix the action at",
    "recorded": "Keep the recorded action",
    "policy": "Follow the agent's policy",
}
HELP = {
    "main": "Off up to 0, then from half to full power.",
    "side": "The left engine under −0.5, the right one over 0.5, and off between.",
}


def rule_panel(visit: LanderVisit) -> None:
    st.toggle("Obey this rule", **visit.bound("rule"))
    st.selectbox(
        "When",
        CONDITIONS,
        format_func=lambda name: CONDITIONS[name][0],
        **_setting(visit, "condition", rule=True),
    )
    st.slider("Threshold", 0.0, 1.5, step=0.01, **_setting(visit, "threshold", rule=True))
    st.selectbox("Then", ACTIONS, format_func=ACTIONS.__getitem__, **_setting(visit, "action", rule=True))
    if visit.form.action == "fixed":
        for column, part in zip(st.columns(2), HELP, strict=True):
            with column:
                command_slider(visit, part.title(), part, rule=True)
    rule_box(visit, "y < 0.2 and vy < -0.5 -> recorded")


def command_slider(visit: LanderVisit, label: str, name: str, **also: Any) -> None:
    st.slider(
        label, -1.0, 1.0, step=0.05, help=HELP[name.removeprefix("own_")], **_setting(visit, name, **also)
    )


def _setting(visit: LanderVisit, name: str, **also: Any) -> dict[str, Any]:
    return visit.bound(name, then=lambda value: visit.choose(**{name: value}, **also))
