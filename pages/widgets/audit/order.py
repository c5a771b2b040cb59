"""Starting an audit in the background, and following it."""

import json
from pathlib import Path

import streamlit as st

from otherwise.engine.files import ASSETS
from otherwise.engine.jobs import Job, data_folder, start_job
from otherwise.pages.widgets.frame import say, working

ENDINGS = {
    "cancelled": "The audit was cancelled. Start it again to go on from where it stopped.",
    "killed": "The audit was stopped from outside. Start it again to go on from where it stopped.",
}


def order_form() -> None:
    with st.sidebar, st.form("audit", border=False):
        source = st.text_input(
            "Folder or dataset", key="audit.source", help="On this computer.", persist_state="session"
        )
        out = st.text_input(
            "Folder for the results",
            key="audit.out",
            help="Give it again to resume.",
            persist_state="session",
        )
        rules = st.text_area(
            "Rules, one a line", placeholder="None", key="audit.rules", persist_state="session"
        )
        begin = st.form_submit_button("Start the audit", type="primary", width="stretch")
        look = st.form_submit_button("Open finished results", width="stretch")
    source, out = (source or "").strip(), (out or "").strip()
    if begin and source and out:
        typed = [rule for rule in (rules or "").splitlines() if rule.strip()]
        _start(Path(source).expanduser(), Path(out).expanduser(), typed)
    elif look and out:
        st.session_state.pop("audit.job", None)
        st.session_state["audit.shown"] = Path(out).expanduser()
    elif begin:
        say("Name the folder to audit and a folder for the results.", "error")
    elif look:
        say("Name the results' folder.", "error")


def finished_folder() -> Path:
    """The results to show. Until there are some, it shows why not and ends the run."""
    if "audit.shown" not in st.session_state:
        st.write(
            "Every flight or patient-day in a folder is explained, to show where the most could have been "
            "gained and which changes come up again and again. Name a folder on the left, or try the samples."
        )
        if st.button("Audit the samples", type="primary"):
            _start(ASSETS / "samples", data_folder() / "sample-audit", [])
            st.rerun()
        st.stop()
    if (job := st.session_state.get("audit.job")) and job.state != "done":
        if job.state == "running":
            _follow(job)
        else:
            say(job.error or ENDINGS[job.state], "error" if job.error else "info")
        st.stop()
    return st.session_state["audit.shown"]


def _start(source: Path, out: Path, rules: list[str]) -> None:
    request = json.dumps({"paths": [str(source)], "out": str(out), "rules": rules}).encode()
    with working("Starting"):
        job = start_job("audit", "otherwise.engine.auditing.auditing:audit_job", request)
    st.session_state.update({"audit.job": job, "audit.shown": out})


@st.fragment(run_every=0.5)
def _follow(job: Job) -> None:
    if job.state != "running":
        st.rerun()
    tally = job.progress
    done = tally.get("explained", 0) + tally.get("resumed", 0)
    st.progress(tally.get("share", 0.0), f"{done:,} episodes explained" if done else "Reading the files")
    st.button("Cancel", on_click=job.cancel)
