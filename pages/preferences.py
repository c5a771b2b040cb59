"""What do these people or agents value, and what would they do if things changed?"""

import json

import streamlit as st

from otherwise.engine.preferences import summary
from otherwise.engine.preferences.adequacy import misfit
from otherwise.engine.preferences.recovery import (
    MAX_SEGMENTS,
    MIN_BOOTSTRAP_INDIVIDUALS,
    bootstrap,
    recover_preferences,
)
from otherwise.engine.preferences.styles import styles
from otherwise.pages.widgets.frame import open_page, say, working
from otherwise.pages.widgets.memory import kept
from otherwise.pages.widgets.preferences.answer import show_changed_world, show_members, show_values
from otherwise.pages.widgets.preferences.source import chosen_panel, remembered, with_assumptions
from otherwise.pages.widgets.preferences.styles import show_styles

ESTIMATORS = {True: "Maximum likelihood", False: "AIRL"}
QUICK_STATES, QUICK_CHOICES = 100, 100_000  # up to here, the bootstrap runs unasked


open_page()
st.subheader("What do they value, and what would they do if things changed?", anchor=False)
panel, true_reward = chosen_panel()
segments = st.sidebar.selectbox(
    "Segments",
    range(MAX_SEGMENTS + 1),
    format_func=lambda count: str(count or "Suggested by the data"),
    help="Groups of individuals who share a reward.",
    **remembered("segments", panel.ids),
)
model = st.sidebar.expander("The model and its estimator")
panel = with_assumptions(panel, model)
polish = model.selectbox(
    "Estimator", ESTIMATORS, format_func=ESTIMATORS.__getitem__, **remembered("estimator")
)
with working("Recovering the rewards"):
    fit = kept(
        "preferences.fit",
        (panel, segments, polish),
        lambda: recover_preferences(panel, segments or None, polish),
    )
quick = panel.problem.states <= QUICK_STATES and len(panel.choices.state) <= QUICK_CHOICES
enough = len(panel.ids) >= MIN_BOOTSTRAP_INDIVIDUALS
intervals = st.sidebar.toggle(
    "95% intervals",
    quick and enough,
    disabled=not enough,
    help=f"From 100 refits to resampled individuals. Needs {MIN_BOOTSTRAP_INDIVIDUALS} individuals.",
    **remembered("intervals", quick, enough),
)
fitted, resampled = st.session_state.get("preferences.resampled", (None, None))
found = resampled if intervals and fitted is fit else fit

described = kept("preferences.styles", fit, lambda: styles(fit))
outcomes: summary.Outcomes = ()

if panel.left_out:
    say(summary.omissions(panel), "warning")
differing, values, changed, members = st.tabs(
    ["How they differ", "What they value", "In a changed world", "Who belongs where"],
    key="preferences.tab",
    on_change="rerun",
)
if differing.open:
    with differing:
        show_styles(found, described)
if values.open:
    with values:
        if reason := misfit(found):
            say(reason, "warning")
        show_values(found, described)
if changed.open:
    with changed:
        outcomes = show_changed_world(found, described, true_reward)
if members.open:
    with members:
        show_members(found, described)
st.caption(f"{found.method}. {summary.describe(found)}")
if panel.bins and panel.bins.NOTICE:
    st.caption(panel.bins.NOTICE)
st.sidebar.download_button(
    "Download the fit",
    lambda: json.dumps(summary.as_object(found, outcomes)),
    "preferences.json",
    on_click="ignore",
)

# The answer is on the page by now; its intervals follow.
if intervals and not found.draws:
    with st.sidebar, working("Adding intervals"):
        st.session_state["preferences.resampled"] = fit, bootstrap(fit)
    st.rerun()
