"""Starting a repair in the background."""

import streamlit as st

from otherwise.engine.errors import InputError
from otherwise.engine.readers import File
from otherwise.engine.repairing.job import KIND, sample_paths, start_repair
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.runs import select_run
from otherwise.pages.widgets.uploads import kept_uploads


def order_form() -> None:
    with st.sidebar:
        recording = kept_uploads("A recording by the agent", "repair.recording", "It tells the environment.")
        about = "A Stable-Baselines3 zip or an ONNX model, with any file of its normalisation."
        agent = kept_uploads("The agent", "repair.agent", about)
        typed = st.text_area(
            "Rules, one a line", placeholder="None", height=68, key="repair.rules", persist_state="session"
        )
        own = st.button("Repair", type="primary", width="stretch", disabled=not (recording and agent))
        sample = st.button("Repair the sample", width="stretch")
    if sample:
        recording, agent = ([File(path.name, path.read_bytes())] for path in sample_paths())
    if own or sample:
        rules = [rule.strip() for rule in (typed or "").splitlines() if rule.strip()]
        try:
            select_run(
                KIND,
                start_repair(recording, agent, rules, "The sample agent" if sample else "An upload"),
            )
        except InputError as error:
            say(str(error), "error")
