"""Starting an audit in the background, and following it."""

import json
import os
from pathlib import Path

import pandas as pd
import streamlit as st

from otherwise.engine.auditing.journal import TABLE
from otherwise.engine.errors import InputError
from otherwise.engine.files import ASSETS
from otherwise.engine.jobs import Order, data_folder, rules_in_words, start_job
from otherwise.engine.readers.code import is_named
from otherwise.engine.repairing.job import sample_paths
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.runs import select_run, show_runs

KIND = "audit"
AGENT_FILES = {
    "agent": "The agent's file",
    "normalisation": "Its normalisation",
    "against": "An agent to compare",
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
        people_only = st.checkbox(
            "Only rank people", key="audit.people", help="Quicker: no single days.", persist_state="session"
        )
        with st.expander("Diagnose an agent"):
            typed_paths = {
                name: st.text_input(label, key=f"audit.{name}", persist_state="session") or ""
                for name, label in AGENT_FILES.items()
            }
        begin = st.form_submit_button("Start the audit", type="primary", width="stretch")
        look = st.form_submit_button("Open finished results", width="stretch")
    if st.sidebar.button("Audit the samples", width="stretch"):
        _start(ASSETS / "samples", data_folder() / "sample-audit", [])
    if st.sidebar.button("Diagnose the sample agent", width="stretch"):
        recording, agent = sample_paths()
        _start(recording, data_folder() / "sample-diagnosis", [], agent=agent)
    source, out = (source or "").strip(), (out or "").strip()
    if begin and source and out:
        typed = [rule for rule in (rules or "").splitlines() if rule.strip()]
        agents = {name: Path(path.strip()).expanduser() for name, path in typed_paths.items() if path.strip()}
        _start(Path(source).expanduser(), Path(out).expanduser(), typed, people_only, **agents)
    elif look and out:
        _open(Path(out).expanduser())
    elif begin:
        say("Name the folder to audit and a folder for the results.", "error")
    elif look:
        say("Name the results' folder.", "error")


def finished_folder() -> Path:
    """The results to show. Until there are some, it shows why not and ends the run."""
    job = show_runs(KIND)
    if job is None and "audit.opened" in st.session_state:
        return st.session_state["audit.opened"]
    if job is None or job.order.out is None:
        st.write(
            "Every flight or patient-day in a folder is explained, to show where the most could have been "
            "gained and which changes come up again and again. Name a folder on the left, or try the samples."
        )
        st.stop()
    out, state = Path(job.order.out), job.state
    if state in ("cancelled", "killed"):
        say("This audit did not finish. Start it again to go on from where it stopped.")
    if state != "done":
        st.stop()
    if any(table.stat().st_mtime > job.last_report for table in out.glob(TABLE)):
        say("A later audit has replaced this one's results.", "warning")
        st.button("Open the later results", on_click=_open, args=(out,))
        st.stop()
    return out


def say_origin(folder: Path, results: pd.DataFrame) -> None:
    """From the results themselves, whatever the form on the left says by now."""
    if files := [file for own in results["files"] for file in own]:
        rules = rules_in_words(next(iter(results["rules"].dropna().map(list)), []))
        say(f"The results in {folder}, of {os.path.commonpath(files)}. {rules}.", "quiet")


def _open(out: Path) -> None:
    select_run(KIND, None)
    st.session_state["audit.opened"] = out


def _start(source: Path, out: Path, rules: list[str], people_only: bool = False, **agents: Path) -> None:
    request = json.dumps(
        {"paths": [source], "out": out, "rules": rules, "people_only": people_only, **agents}, default=str
    ).encode()
    order = Order("Audit", str(source), rules_in_words(rules), str(out.absolute()))
    try:
        if any(map(is_named, agents.values())):
            raise InputError("An agent that is Python code is run only from the command line.")
        select_run(KIND, start_job(KIND, "otherwise.engine.auditing.auditing:audit_job", request, order))
    except InputError as error:
        say(str(error), "error")
