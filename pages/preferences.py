"""What do these people or agents value, and what would they do if things changed?"""

import json

import pandas as pd
import streamlit as st

from otherwise.engine.episode import Array
from otherwise.engine.figures.preferences import response_figure, segment_figure, shares_figure
from otherwise.engine.preferences import summary
from otherwise.engine.preferences.binning import DOSES
from otherwise.engine.preferences.interventions import Undetermined, intervene
from otherwise.engine.preferences.recovery import (
    MAX_SEGMENTS,
    MIN_BOOTSTRAP_INDIVIDUALS,
    Preferences,
    bootstrap,
    recover_preferences,
)
from otherwise.pages.widgets.frame import chart, open_page, say, working
from otherwise.pages.widgets.loader import kept
from otherwise.pages.widgets.preferences_change import intervention_picker
from otherwise.pages.widgets.preferences_source import chosen_panel, with_assumptions

QUICK_STATES, QUICK_CHOICES = 100, 100_000  # up to here, the bootstrap runs unasked
HELP = {
    "Change in welfare": "In the value of the initial states, in the reward's units.",
    "Policy distance": "Total variation between the two policies, averaged over states: 0 is none, 1 is all.",
    "Regret, re-solved": "True value lost by acting on the recovered reward in the changed world.",
    "Regret, old policy frozen": "True value lost by not adapting. A removed action costs 1,000 each time.",
}


def segment_title(found: Preferences, segment: int) -> None:
    size = summary.with_interval(found.shares, found.shares_interval, segment, ".0%")
    st.markdown(
        f"**Segment {segment + 1}** · {size} of individuals" if len(found.shares) > 1 else "**Everyone**"
    )


def show_values(found: Preferences) -> None:
    problem = found.panel.problem
    if problem.features is None and problem.exit_action is None:
        st.caption(
            "With no anchor, a reward only ranks the actions in its state. Above 0 is likelier than chance."
        )
    for segment in range(len(found.shares)):
        segment_title(found, segment)
        chart(segment_figure(found, segment), f"values.{segment}")


def show_changed_world(found: Preferences, true_reward: Array | None) -> None:
    change = intervention_picker(found.panel.problem)
    if true_reward is not None and len(true_reward) != len(found.shares):
        true_reward = None
    with working("Solving again"):
        outcome = kept(
            "preferences.outcome", (found, repr(change)), lambda: intervene(found, change, true_reward)
        )
    if isinstance(outcome, Undetermined):
        say(outcome.reason, "warning")
        return
    for segment in range(len(found.shares)):
        with st.container(border=True):
            left, right = st.columns([2, 3], gap="medium")
            # The maps of many actions need the whole width.
            bars, maps = (left, right) if found.panel.problem.actions <= 4 else (right, st.container())
            with left:
                segment_title(found, segment)
                lines = (f"{label}: **{text}**" for label, text in summary.headline(outcome, segment).items())
                st.markdown("  \n".join(lines))
            with bars:
                chart(shares_figure(found.panel, outcome, segment), f"shares.{segment}")
            with maps:
                chart(response_figure(found.panel, outcome, segment), f"response.{segment}")
    st.caption("  \n".join(f"**{label}.** {HELP[label]}" for label in summary.headline(outcome, 0)))


def show_members(found: Preferences) -> None:
    members = {
        "Individual": found.panel.ids,
        "Segment": found.membership.argmax(1) + 1,
        "Certainty": found.membership.max(1),
        "Choices": found.panel.counts.sum(1).astype(int),
    }
    certainty = st.column_config.ProgressColumn(format="percent", min_value=0, max_value=1)
    st.dataframe(pd.DataFrame(members), hide_index=True, column_config={"Certainty": certainty})
    if found.held_out:
        scores = " · ".join(f"{segments}: {score:.4f}" for segments, score in found.held_out.items())
        st.caption(f"Held-out log-likelihood a choice, by number of segments (higher is better). {scores}")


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
polish = st.sidebar.toggle(
    "Likelihood polish", True, help="Follows the adversarial fit to the likelihood's peak."
)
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
