"""The dashboard's one list of runs. A run's kind is the name of the page that shows its results."""

from collections.abc import Mapping

import streamlit as st

from otherwise.engine.jobs import Job, State, jobs
from otherwise.pages.widgets.frame import say

LATEST = 2  # listed unfolded, with any others that are under way or shown
ENDINGS = {"done": "finished", "cancelled": "cancelled", "failed": "failed", "killed": "killed from outside"}


def select_run(kind: str, job: Job | None) -> None:
    st.session_state[f"runs.{kind}"] = job


def show_runs(kind: str) -> Job | None:
    """Lists the runs of every kind. Returns the one of this kind to show: by default, the newest."""
    states = {job: job.state for job in jobs()}
    newest = next((job for job in states if job.kind == kind), None)
    shown = st.session_state.get(f"runs.{kind}", newest)
    shown = newest if shown and shown not in states else shown
    if shown:
        select_run(kind, shown)  # so that another tab's run does not take its place
    st.fragment(_list, run_every=1 if "running" in states.values() else None)(states, kind, shown)
    return shown


def _list(states: Mapping[Job, State], kind: str, shown: Job | None) -> None:
    if any(job.state != state for job, state in states.items()):
        st.rerun()
    latest = sorted(states, key=lambda job: (states[job] == "running", job.last_report), reverse=True)[
        :LATEST
    ]
    earlier = [job for job in states if job not in (*latest, shown) and states[job] != "running"]
    with st.container(key="runs", gap="xsmall"):
        for job in states:
            if job not in earlier:
                _row(job, states[job], kind, job == shown)
        if (
            earlier
            and (
                fold := st.expander(f"Earlier runs: {len(earlier)}", key="runs.earlier", on_change="rerun")
            ).open
        ):
            with fold:
                for job in earlier:
                    _row(job, states[job], kind, False)


def _row(job: Job, state: State, page: str, shown: bool) -> None:
    order, key = job.order, f"run-{job.id}"
    share = job.progress.get("share", 0)
    status = ENDINGS.get(state, "under way") + f" at {share:.0%}" * (state != "done" and share > 0)
    details = f"{order.source} · {order.rules}" + f" · into {order.out}" * bool(order.out)
    with st.container(key=key, border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap="xxsmall"):
            st.text(f"{order.title}: {status}")
            say(f"{job.started:%d %b, %H:%M} · {details}", "quiet")
            if job.error:
                say(job.error, "error" if shown else "quiet")
            if state == "running":
                st.progress(share)
        if state == "running":
            st.button("Cancel", key=f"{key}.cancel", on_click=job.cancel)
        if not shown and st.button("Show", key=f"{key}.show"):
            select_run(job.kind, job)
            st.rerun() if job.kind == page else st.switch_page(f"pages/{job.kind}.py")
