"""The Preferences page's rewards, interventions and members."""

import pandas as pd
import streamlit as st

from otherwise.engine.arrays import Array
from otherwise.engine.preferences import summary
from otherwise.engine.preferences.figures import policy_map, response_map, reward_map, shares_figure
from otherwise.engine.preferences.outcomes import Undetermined, intervene
from otherwise.engine.preferences.recovery import Preferences
from otherwise.engine.preferences.styles import Style
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frame import say, working
from otherwise.pages.widgets.memory import kept
from otherwise.pages.widgets.preferences.change import intervention_picker
from otherwise.pages.widgets.table import show_table

HELP = {
    "Change in welfare": "In the value of the initial states, in the reward's units.",
    "Policy distance": "Total variation between the two policies, averaged over states: 0 is none, 1 is all.",
    "Regret, re-solved": "True value lost by acting on the recovered reward in the changed world.",
    "Regret, old policy frozen": "True value lost by not adapting. A removed action costs 1,000 each time.",
}


def show_values(found: Preferences, styles: list[Style]) -> None:
    problem = found.panel.problem
    if problem.features is None and problem.exit_action is None:
        st.caption(
            "With no anchor, a reward only ranks the actions in its state. Above 0 is likelier than chance."
        )
    for segment in range(len(found.shares)):
        say(summary.title(styles, segment), "plain")
        for column, make in zip(st.columns(2), (reward_map, policy_map), strict=True):
            with column:
                st.caption((drawn := make(found, segment))["layout"]["meta"])
                draw(drawn, f"{make.__name__}.{segment}")


def show_changed_world(
    found: Preferences, styles: list[Style], true_reward: Array | None
) -> summary.Outcomes:
    """Returns what it shows."""
    change = intervention_picker(found.panel.problem)
    if true_reward is not None and len(true_reward) != len(found.shares):
        true_reward = None
    with working("Solving again"):
        outcome = kept(
            "preferences.outcome", (found, repr(change)), lambda: intervene(found, change, true_reward)
        )
    if isinstance(outcome, Undetermined):
        say(outcome.reason, "warning")
        return [(change, outcome)]
    if found.panel.bins:
        say(summary.BINNED, "warning")
    for segment in range(len(found.shares)):
        with st.container(border=True):
            left, right = st.columns([2, 3], gap="medium")
            with left:
                say(summary.title(styles, segment), "plain")
                lines = (f"{label}: **{text}**" for label, text in summary.headline(outcome, segment).items())
                st.markdown("  \n".join(lines))
            with right:
                draw(shares_figure(found, outcome, segment), f"shares.{segment}")
            with st.expander("Situation by situation"):
                st.caption("How often each action is chosen after the change: blue is more, and amber less.")
                draw(response_map(found, outcome, segment), f"response.{segment}")
    st.caption("  \n".join(f"**{label}.** {HELP[label]}" for label in summary.headline(outcome, 0)))
    return [(change, outcome)]


def show_members(found: Preferences, styles: list[Style]) -> None:
    members = {
        "Individual": found.panel.ids,
        "Segment": [summary.title(styles, segment) for segment in found.segment],
        "Certainty, %": 100 * found.membership.max(1),
        "Choices": found.panel.counts.sum(1),
        **{f"{name}, %": 100 * shares for name, shares in found.panel.results.items()},
    }
    show_table(pd.DataFrame(members).round().sort_values("Segment", kind="stable"), "members")
    if found.held_out:
        scores = " · ".join(f"{segments}: {score:.4f}" for segments, score in found.held_out.items())
        st.caption(f"Held-out log-likelihood a choice, by number of segments (higher is better). {scores}")
