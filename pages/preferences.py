"""What do these people or agents value, and what would they do if things changed?"""

import json

import streamlit as st

from otherwise.engine.preferences import summary
from otherwise.engine.preferences.binning import DOSES
from otherwise.engine.preferences.recovery import (
    MAX_SEGMENTS,
    MIN_BOOTSTRAP_INDIVIDUALS,
    bootstrap,
    recover_preferences,
)
from otherwise.pages.widgets.frame import open_page, say, working
from otherwise.pages.widgets.memory import kept
from otherwise.pages.widgets.preferences.answer import show_changed_world, show_members, show_values
from otherwise.pages.widgets.preferences.source import chosen_panel, with_assumptions

ESTIMATORS = {True: "Maximum likelihood", False: "AIRL"}
QUICK_STATES, QUICK_CHOICES = 100, 100_000  # up to here, the bootstrap runs unasked


open_page()
st.subheader("What do they value, and what would they do if things changed?", anchor=False)
panel, true_reward = chosen_panel()
segments = st.sidebar.selectbox(
    "Segments",
    [None, *range(1, MAX_SEGMENTS + 1)],
    format_func=lambda count: str(count or "Suggested by the data"),
    help="Groups of individuals who share a reward.",
)
panel = with_assumptions(panel)
polish = st.sidebar.selectbox("Estimator", ESTIMATORS, format_func=ESTIMATORS.__getitem__)
with working("Recovering the rewards"):
    fit = kept(
        "preferences.fit", (panel, segments, polish), lambda: recover_preferences(panel, segments, polish)
    )
quick = panel.problem.states <= QUICK_STATES and len(panel.choices.state) <= QUICK_CHOICES
enough = len(panel.ids) >= MIN_BOOTSTRAP_INDIVIDUALS
intervals = st.sidebar.toggle(
    "95% intervals",
    quick and enough,
    disabled=not enough,
    help=f"From 100 refits to resampled individuals. Needs {MIN_BOOTSTRAP_INDIVIDUALS} individuals.",
)
fitted, resampled = st.session_state.get("preferences.resampled", (None, None))
found = resampled if intervals and fitted is fit else fit

st.caption(f"{found.method}. {summary.describe(found)}")
if panel.left_out:
    say(summary.omissions(panel), "warning")
values, changed, members = st.tabs(
    ["What they value", "In a changed world", "Who belongs where"], key="preferences.tab", on_change="rerun"
)
if values.open:
    with values:
        show_values(found)
if changed.open:
    with changed:
        show_changed_world(found, true_reward)
if members.open:
    with members:
        show_members(found)
if panel.problem.action_names == DOSES:
    st.caption("A tool for looking back, for teaching and research. It gives no dosing advice.")
st.sidebar.download_button(
    "Download the fit", lambda: json.dumps(summary.as_object(found)), "preferences.json", on_click="ignore"
)

# The answer is on the page by now; its intervals follow.
if intervals and not found.draws:
    with st.sidebar, working("Adding intervals"):
        st.session_state["preferences.resampled"] = fit, bootstrap(fit)
    st.rerun()
