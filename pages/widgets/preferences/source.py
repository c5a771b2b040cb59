"""The Preferences page's sidebar: whose choices, and what is assumed of their rewards."""

from itertools import compress
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from otherwise.engine.arrays import Array
from otherwise.engine.preferences.binning import panel_from_episodes
from otherwise.engine.preferences.examples import examples
from otherwise.engine.preferences.panel import Panel
from otherwise.engine.preferences.reading import read_panel
from otherwise.pages.widgets.frame import say, working
from otherwise.pages.widgets.memory import kept
from otherwise.pages.widgets.people import episodes_asking
from otherwise.pages.widgets.uploads import kept_uploads


def remembered(name: str, *whose: object) -> dict[str, Any]:
    """Keywords for a widget whose value outlasts a visit elsewhere, but not a change of `whose`."""
    return {"key": f"preferences.{name}.{hash(whose)}", "persist_state": "session"}


def chosen_panel() -> tuple[Panel, Array | None]:
    """The panel, as the same object on every rerun, and its true reward where that is known."""
    sources = ("An example", "Recordings", "A panel of choices")
    source = st.sidebar.radio("Start from", sources, **remembered("source"))
    if source == sources[0]:
        name = st.sidebar.selectbox("Example", examples(), **remembered("example"))
        about, make = examples()[name]
        st.caption(about)
        with working("Simulating"):
            example = kept("preferences.simulation", name, make)
        return example.panel, example.true_reward
    return (_recordings() if source == sources[1] else _uploaded_panel()), None


def with_assumptions(panel: Panel, place: DeltaGenerator) -> Panel:
    """The anchors and the form of the reward, where the problem leaves them open."""
    problem = panel.problem
    exit_action = absorbing_state = None
    state_only = False
    if problem.exit_action is None and problem.features is None:
        exit_action = place.selectbox(
            "Anchor action",
            problem.action_names,
            None,
            placeholder="None",
            help="An action whose reward you take to be zero in every state, such as leaving. "
            "Without one, choices cannot tell what people would do if the transitions changed.",
            **remembered("anchor", problem.action_names),
        )
        ends = list(compress(problem.state_names, problem.final))
        if ends and problem.absorbing_state is None:
            absorbing_state = place.selectbox(
                "Absorbing state",
                ends,
                None,
                placeholder="None",
                help="A final state, whose rewards are zero.",
                **remembered("absorbing", *ends),
            )
        state_only = exit_action is None and place.checkbox(
            "Rewards depend on the state alone", **remembered("state_only", problem.action_names)
        )

    def assume() -> Panel:
        anchored = panel.anchored(exit_action, absorbing_state)
        return anchored.with_state_only_reward() if state_only else anchored

    with working():
        return kept("preferences.assumed", (panel, exit_action, absorbing_state, state_only), assume)


def _uploaded_panel() -> Panel:
    with st.sidebar:
        table = kept_uploads("Panel", "preferences.table", "CSV or xlsx.", several=False)
        problem = kept_uploads(
            "Problem file, if you have one",
            "preferences.problem",
            "An .npz with the array `transitions`.",
            several=False,
        )
    if not table:
        say(
            "Upload a table with the columns id, period, state, action and next_state. "
            "Without a problem file, the transitions are estimated from it."
        )
        st.stop()
    with working("Reading"):
        return kept("preferences.panel", table + problem, lambda: read_panel(*table, *problem))


def _recordings() -> Panel:
    with st.sidebar:
        files = kept_uploads(
            "Recordings", "preferences.recordings", "Files or zip files, which are sorted into individuals."
        )
    if not files:
        say("Upload the recordings of several people or agents, to see how their styles differ.")
        st.stop()
    with working("Reading"):
        if not (episodes := episodes_asking(files, "preferences.upload")):
            st.stop()
        return kept("preferences.panel", episodes, lambda: panel_from_episodes(episodes))
