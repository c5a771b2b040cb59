"""The Preferences page's sidebar: whose choices, and what is assumed of their rewards."""

from collections.abc import Sequence
from itertools import compress

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from otherwise.engine.arrays import Array
from otherwise.engine.files import ASSETS
from otherwise.engine.preferences.examples import EXAMPLES
from otherwise.engine.preferences.panel import Panel
from otherwise.engine.preferences.reading import read_panel, read_recordings
from otherwise.engine.readers import File, recordings_in
from otherwise.pages.widgets.frame import say, working
from otherwise.pages.widgets.memory import kept

DATES = {None: "As the files tell", True: "Day first", False: "Month first"}


def chosen_panel() -> tuple[Panel, Array | None]:
    """The panel, as the same object on every rerun, and its true reward where that is known."""
    sources = ("A built-in problem", "A panel of choices", "Recordings")
    source = st.sidebar.radio("Start from", sources, key="preferences.source", persist_state="session")
    if source == sources[0]:
        name = st.sidebar.selectbox("Problem", EXAMPLES, key="preferences.example", persist_state="session")
        example = kept("preferences.simulation", name, EXAMPLES[name])
        st.caption(f"{EXAMPLES[name].__doc__} Their choices are simulated, so the true reward is known.")
        return example.panel, example.true_reward
    return (_uploaded_panel() if source == sources[1] else _recordings()), None


def with_assumptions(panel: Panel) -> Panel:
    """The anchors and the form of the reward, where the problem leaves them open."""
    problem = panel.problem
    exit_action = absorbing_state = None
    state_only = False
    if problem.exit_action is None and problem.features is None:
        exit_action = st.sidebar.selectbox(
            "Anchor action",
            problem.action_names,
            None,
            placeholder="None",
            help="An action whose reward you take to be zero in every state, such as leaving. "
            "Without one, choices cannot tell what people would do if the transitions changed.",
        )
        ends = list(compress(problem.state_names, problem.final))
        if ends and problem.absorbing_state is None:
            absorbing_state = st.sidebar.selectbox(
                "Absorbing state",
                ends,
                None,
                placeholder="None",
                help="A final state, whose rewards are zero.",
            )
        state_only = exit_action is None and st.sidebar.checkbox("Rewards depend on the state alone")

    def assume() -> Panel:
        anchored = panel.anchored(exit_action, absorbing_state)
        return anchored.with_state_only_reward() if state_only else anchored

    with working():
        return kept("preferences.assumed", (panel, exit_action, absorbing_state, state_only), assume)


def _uploaded_panel() -> Panel:
    table = st.sidebar.file_uploader("Panel", help="CSV or xlsx. Nothing leaves this computer.")
    problem = st.sidebar.file_uploader(
        "Problem file, if you have one", help="An .npz with the array `transitions`."
    )
    if table is None:
        say(
            "Upload a table with the columns id, period, state, action and next_state. "
            "Without a problem file, the transitions are estimated from it."
        )
        st.stop()
    uploads = [table, problem] if problem else [table]
    with working("Reading"):
        return kept("preferences.panel", _ids(uploads), lambda: read_panel(*_files(uploads)))


def _recordings() -> Panel:
    uploads = st.sidebar.file_uploader(
        "Recordings",
        accept_multiple_files=True,
        help="Flights, or one file or zip file for each patient. Nothing leaves this computer.",
    )
    if uploads:
        day_first = st.sidebar.selectbox("Dates such as 03/04", DATES, format_func=DATES.__getitem__)
        with working("Reading"):
            return kept(
                "preferences.panel",
                (_ids(uploads), day_first),
                lambda: read_recordings(([file] for file in _files(uploads)), day_first),
            )
    folders = sorted(folder for folder in (ASSETS / "samples").iterdir() if folder.is_dir())
    folder = st.sidebar.selectbox("Or the samples of", folders, format_func=lambda each: each.name.title())
    with working("Reading"):
        return kept("preferences.panel", folder, lambda: read_recordings(recordings_in(folder)))


def _ids(uploads: Sequence[UploadedFile]) -> list[str]:
    return [upload.file_id for upload in uploads]


def _files(uploads: Sequence[UploadedFile]) -> list[File]:
    return [File(upload.name, upload.getvalue()) for upload in uploads]
