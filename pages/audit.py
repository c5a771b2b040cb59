"""Explain every episode of a folder, and see where the most could have been gained."""

import json
from pathlib import Path

import pandas as pd
import streamlit as st

from otherwise.engine.figures.audit import episode_names, gains_figure, recurring_figure
from otherwise.engine.files import ASSETS
from otherwise.engine.fleet.cases import explain_row
from otherwise.engine.fleet.journal import TABLE, read_table
from otherwise.engine.jobs import Job, data_folder, start_job
from otherwise.pages.widgets.frame import chart, open_page, say, working
from otherwise.pages.widgets.loader import hand_over, kept

ENDINGS = {
    "cancelled": "The audit was cancelled. Start it again to go on from where it stopped.",
    "killed": "The audit was stopped from outside. Start it again to go on from where it stopped.",
}


def start(source: Path, out: Path, rules: list[str]) -> None:
    request = json.dumps({"paths": [str(source)], "out": str(out), "rules": rules}).encode()
    with working("Starting"):
        st.session_state["audit.job"] = start_job(
            "audit", "otherwise.engine.fleet.auditing:audit_job", request
        )
    st.session_state["audit.shown"] = out


@st.fragment(run_every=0.5)
def follow(job: Job) -> None:
    if job.state != "running":
        st.rerun()
    tally = job.progress
    done = tally.get("explained", 0) + tally.get("resumed", 0)
    st.progress(tally.get("share", 0.0), f"{done:,} episodes explained" if done else "Reading the files")
    st.button("Cancel", on_click=job.cancel)


open_page()

with st.sidebar, st.form("audit", border=False):
    source = st.text_input(
        "Folder or dataset", key="audit.source", help="On this computer.", persist_state="session"
    )
    out = st.text_input(
        "Folder for the results", key="audit.out", help="Give it again to resume.", persist_state="session"
    )
    rules = st.text_area("Rules, one a line", placeholder="None", key="audit.rules", persist_state="session")
    begin = st.form_submit_button("Start the audit", type="primary", width="stretch")
    look = st.form_submit_button("Open finished results", width="stretch")

st.subheader("Audit a clinic or a fleet", anchor=False)
source, out = (source or "").strip(), (out or "").strip()
if begin and source and out:
    start(
        Path(source).expanduser(),
        Path(out).expanduser(),
        [r for r in (rules or "").splitlines() if r.strip()],
    )
elif look and out:
    st.session_state.pop("audit.job", None)
    st.session_state["audit.shown"] = Path(out).expanduser()
elif begin or look:
    say(
        "Name the folder to audit and a folder for the results." if begin else "Name the results' folder.",
        "error",
    )

if "audit.shown" not in st.session_state:
    st.write(
        "Every flight or patient-day in a folder is explained, to show where the most could have been gained "
        "and which changes come up again and again. Name a folder on the left, or try it on the samples."
    )
    if st.button("Audit the samples", type="primary"):
        start(ASSETS / "samples", data_folder() / "sample-audit", [])
        st.rerun()
    st.stop()

if (job := st.session_state.get("audit.job")) and job.state != "done":
    if job.state == "running":
        follow(job)
    else:
        say(job.error or ENDINGS[job.state], "error" if job.error else "info")
    st.stop()

folder = st.session_state["audit.shown"]
with working("Reading the results"):
    version = folder, (folder / TABLE).exists() and (folder / TABLE).stat().st_mtime_ns
    table = kept("audit.table", version, lambda: read_table(folder))
results = table.to_pandas()
failed = results[results["error"].notna()]
worlds = sorted(results.drop(failed.index)["world"].unique())
picked = None

if worlds:
    world = worlds[0]
    if len(worlds) > 1:
        world = st.segmented_control(
            "World",
            worlds,
            default=world,
            required=True,
            format_func=str.capitalize,
            label_visibility="collapsed",
        )
    rows = results.drop(failed.index).query("world == @world").sort_values(["found", "gain"], ascending=False)
    improved, things = rows[rows["found"]], "days" if world == "glucose" else "flights"
    sentence = f"{len(improved):,} of {len(rows):,} {things} could have gone better."
    if len(improved):
        change, situation = improved.groupby(["change", "situation"])["gain"].sum().idxmax()
        sentence += f" Most to gain: {change} ({situation})."
    say(sentence, "answer")

    if len(improved):
        left, right = st.columns(2, gap="large")
        with left:
            st.markdown("**Most improvable.** Click a point to see it side by side.")
            points = st.plotly_chart(
                gains_figure(improved, world),
                key=f"audit.points.{world}",
                on_select="rerun",
                selection_mode="points",
                config={"displayModeBar": False},
            ).selection.points
            picked = improved.index[points[0]["point_index"]] if points else None
        with right:
            st.markdown(f"**Changes that recur.** The numbers count {things}.")
            chart(recurring_figure(improved, world), "audit.recurring")

    listed = rows[["gain", "distance", "summary"]].rename(columns=str.capitalize)
    listed.insert(0, "Episode", episode_names(rows))
    number = st.column_config.NumberColumn(format="%.2f", width="small")
    cells = st.dataframe(
        listed,
        hide_index=True,
        column_config={
            "Gain": number,
            "Distance": number,
            "Summary": st.column_config.TextColumn(width="large"),
        },
        key=f"audit.rows.{world}",
        on_select="rerun",
        selection_mode="single-cell",
    ).selection.cells
    picked = rows.index[cells[0][0]] if cells else picked

if len(failed):
    with st.expander(f"{len(failed):,} left out", expanded=not worlds):
        st.dataframe(pd.DataFrame({"File": failed["file"], "Why": failed["error"]}), hide_index=True)

if picked is not None:
    with working("Opening"):
        explanation = explain_row(table.slice(picked, 1).to_pylist()[0])
    hand_over(explanation)
