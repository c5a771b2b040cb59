"""Explain every episode of a folder, and see where the most could have been gained."""

import json
from pathlib import PurePath

import pandas as pd
import streamlit as st

from otherwise.engine.auditing.cases import explain_row, recording_of
from otherwise.engine.auditing.journal import TABLE, read_diagnosis, read_people, read_table
from otherwise.pages.widgets.audit.diagnosis import show_diagnosis
from otherwise.pages.widgets.audit.findings import findings
from otherwise.pages.widgets.audit.order import finished_folder, order_form, say_origin
from otherwise.pages.widgets.audit.people import show_people
from otherwise.pages.widgets.desk import hand_over
from otherwise.pages.widgets.frame import open_page, working
from otherwise.pages.widgets.memory import kept
from otherwise.pages.widgets.table import show_table

open_page()
st.subheader("Audit a clinic or a fleet", anchor=False)
order_form()
folder = finished_folder()

with working("Reading the results"):
    version = folder, [path.stat().st_mtime_ns for path in folder.glob(TABLE)]
    table = kept("audit.table", version, lambda: read_table(folder))
results, people = table.to_pandas(), read_people(folder)
say_origin(folder, pd.concat([results, people]))
failed, explained = results[results["error"].notna()], results[results["error"].isna()]

if len(people) and (person := show_people(people)) is not None:
    with working("Opening"):
        recording = recording_of(json.loads(people.loc[person].to_json()))
    hand_over(recording)
if diagnosis := read_diagnosis(folder):
    show_diagnosis(diagnosis, folder)
picked = findings(explained) if len(explained) else None
if len(failed):
    with st.expander(f"{len(failed):,} left out", expanded=explained.empty and people.empty):
        show_table(pd.DataFrame({"File": failed["file"], "Why": failed["error"]}), "audit.failed")
if len(sorted_as := pd.concat([explained, people]).drop_duplicates("label")) > 1:
    with st.expander(f"Sorted into {len(sorted_as):,} recordings"):
        st.caption('If that is wrong, correct it on the left under "Which file is whose", and start again.')
        files = [", ".join(PurePath(file).name for file in own) for own in sorted_as["files"]]
        show_table(pd.DataFrame({"Label": sorted_as["label"], "Files": files}), "audit.sorted")

if picked is not None:
    row = table.slice(picked, 1).to_pylist()[0]
    with working("Opening"):
        explanation = explain_row(row)
    hand_over(explanation)
