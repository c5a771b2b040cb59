"""Starting an audit in the background, and following it."""

import json
import os
from pathlib import Path
from typing import Any
from zlib import crc32

import pandas as pd
import streamlit as st

from otherwise.engine.auditing.auditing import CLINIC
from otherwise.engine.auditing.journal import TABLE
from otherwise.engine.errors import InputError
from otherwise.engine.files import ASSETS
from otherwise.engine.jobs import Order, data_folder, rules_in_words, start_job
from otherwise.engine.readers.code import is_named
from otherwise.engine.repairing.job import sample_paths
from otherwise.engine.worlds import WORLDS, world_named
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.people import labels_in
from otherwise.pages.widgets.runs import select_run, show_runs

KIND = "audit"
AGENT_FILES = {
    "agent": "The agent's file",
    "normalisation": "Its normalisation",
    "against": "An agent to compare",
}
DATES = {None: "As the files show", True: "Day first", False: "Month first"}


def order_form() -> None:
    with st.sidebar:
        source = _path("Folder or dataset", "source", help="Its path on this computer.")
        options: dict[str, Any] = {"labels": labels_in(source, "audit.sorting")}
        out = _path(
            "Folder for the results", "out", placeholder="Chosen for you", help="Give it again to resume."
        )
        rules = st.text_area("Rules, one a line", placeholder="None", height=68, **_kept("rules")) or ""
        why = f"Without this, more than {CLINIC} people are only ranked, in a quarter of the time."
        if st.checkbox("Explain each person's every day", help=why, **_kept("days")):
            options["people_only"] = False
        with st.expander("Diagnose an agent"):
            options |= {name: _path(label, name) for name, label in AGENT_FILES.items()}
        with st.expander("The order of dates"):
            options["day_first"] = st.radio(
                "01/02 is", DATES, format_func=DATES.__getitem__, **_kept("dates")
            )
        begin = st.button("Start the audit", type="primary", width="stretch")
        look = st.button("Open finished results", width="stretch")
        st.caption("Or try a sample")
        with st.container(horizontal=True, gap="xsmall"):
            clinic, pilot = (st.button(name, width="stretch") for name in ("A clinic", "An agent"))
    if clinic:
        world = next(name for name in WORLDS if hasattr(world_named(name), "ranking"))
        _start(ASSETS / "samples" / world, None, [], people_only=True)
    elif pilot:
        recording, agent = sample_paths()
        _start(recording, None, [], agent=agent)
    elif begin and source:
        _start(source, out, [rule for rule in rules.splitlines() if rule.strip()], **options)
    elif look and (folder := out or (source and _usual_out(source))):
        _open(folder)
    elif begin or look:
        say("Name the folder to audit." if begin else "Name the results' folder.", "error")


def _path(label: str, name: str, **more: Any) -> Path | None:
    """Without the quotes that a file manager's "Copy as path" adds."""
    text = (st.text_input(label, **_kept(name), **more) or "").strip(' "')
    return Path(os.path.expanduser(text)) if text else None  # noqa: PTH111, which raises on "~typo"


def _kept(name: str) -> dict[str, Any]:
    return {"key": f"audit.{name}", "persist_state": "session"}


def _usual_out(source: Path) -> Path:
    """The same for the same source, so that its audit resumes."""
    return data_folder() / "audits" / f"{source.stem[:40]}-{crc32(os.fsencode(source.absolute())):08x}"


def finished_folder() -> Path:
    """The results to show. Until there are some, it shows why not and ends the run."""
    job = show_runs(KIND)
    if job is None and "audit.opened" in st.session_state:
        return st.session_state["audit.opened"]
    if job is None or job.order.out is None:
        st.write(
            "**A clinic's exports:** who is most often low, whose therapy review would gain most, and which "
            "causes recur.\n\n**An agent's episodes:** where the most could have been gained, which changes "
            "recur and, given the agent, how it fails.\n\nName a folder on the left, or try a sample."
        )
        st.stop()
    out, state = Path(job.order.out), job.state
    if state == "running":
        say("The results will appear here. The audit goes on if you leave this page or close the tab.")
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


def _start(source: Path, out: Path | None, rules: list[str], **options: Any) -> None:
    out = out or _usual_out(source)
    request = json.dumps({"paths": [source], "out": out, "rules": rules, **options}, default=str).encode()
    order = Order("Audit", str(source), rules_in_words(rules), str(out.absolute()))
    try:
        if any(is_named(options.get(name) or "") for name in AGENT_FILES):
            raise InputError("An agent that is Python code is run only from the command line.")
        select_run(KIND, start_job(KIND, "otherwise.engine.auditing.auditing:audit_job", request, order))
    except InputError as error:
        say(str(error), "error")
