"""Uploads sorted into people, and the table in which the user corrects that."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from otherwise.engine.episode import Episode, Recording
from otherwise.engine.errors import InputError
from otherwise.engine.readers import (
    AmbiguousDates,
    File,
    Person,
    UnknownTable,
    episodes_of,
    load,
    people_in,
    relabelled,
)
from otherwise.pages.widgets.columns import ask_columns, ask_order
from otherwise.pages.widgets.frame import say_all, working

Read = TypeVar("Read")
MOST_WARNINGS = 5


@dataclass(eq=False)
class Uploads:
    """Kept in this tab's session, so that a rerun with the same files reads nothing again."""

    key: str
    files: list[File | Path]
    answers: dict[str, Any] = field(default_factory=dict)
    sorted_with: str | None = None  # the answers
    people: list[Person] = field(default_factory=list)
    corrections: list[Mapping[str, str]] = field(default_factory=list)
    read: dict[str | None, Any] = field(default_factory=dict)

    def correct(self, labels: Mapping[str, str]) -> None:
        self.people, self.read = relabelled(self.people, labels), {}
        self.corrections.append(labels)

    def asking(self, what: str | None, read: Callable[[], Read]) -> Read | None:
        """None while a question is on the page. Other errors are the caller's."""
        try:
            self.read[what] = self.read.get(what) or read()
        except AmbiguousDates as question:
            ask_order(question, self.answers, self.key)
        except UnknownTable as question:
            ask_columns(question, self.answers, f"{self.key}.{question.name}")
        return self.read.get(what)


def load_asking(files: Sequence[File], key: str) -> Recording | None:
    """The uploads as a recording or, where they are several people's, the chosen person's."""
    uploads = _sorted(files, key)
    people = {person.label: person for person in uploads.people}
    readable = [label for label, person in people.items() if person.has_readings]
    if len(readable) < 2 and not uploads.corrections:
        # Whatever is added to one person's readings is theirs.
        whole = uploads.people[0].load if len(people) == 1 else lambda: load(files, **uploads.answers)
        return uploads.asking(None, whole)
    options = list(dict.fromkeys([*readable, *people]))
    label = st.sidebar.selectbox("Person", options, key=f"{key}.person", persist_state="session")
    with _popover(key):
        _whose(uploads)
    if len(people) > len(readable):
        st.sidebar.caption("Some files are with nobody's readings. Say above whose they are.")
    return uploads.asking(label, people[label].load)


def episodes_asking(files: Sequence[File], key: str) -> tuple[Episode, ...]:
    """Everyone's episodes. Bad files are named on the page."""
    uploads = _sorted(files, key)
    if len(uploads.people) > 1 or uploads.corrections or len(files) > 1:
        with _popover(key):
            _whose(uploads)
    episodes, left_out = uploads.asking(None, lambda: _everyone(uploads.people)) or ((), [])
    lines = [f"Left out. {error}" for error in left_out[:MOST_WARNINGS]]
    lines += [f"{len(left_out) - MOST_WARNINGS:,} more are left out."] * (len(left_out) > MOST_WARNINGS)
    if lines:
        say_all((line, "warning") for line in lines)
    return episodes


def labels_in(folder: Path | None, key: str) -> dict[str, str]:
    """What the user corrects in a folder's sorting, for `people_in`. It is read only when they look."""
    with _popover(key, on_change="rerun", disabled=not os.path.lexists(folder or "")) as popover:
        if popover.open and folder:
            with working("Sorting the files"):
                _whose(_sorted([folder], key))
        elif key in st.session_state and not st.session_state[key].corrections:
            del st.session_state[key]  # its files may change
    uploads: Uploads | None = st.session_state.get(key)
    corrections = uploads.corrections if uploads and uploads.files == [folder] else []
    return {part: label for labels in corrections for part, label in labels.items()}


def _everyone(people: Sequence[Person]) -> tuple[tuple[Episode, ...], list[InputError]]:
    left_out: list[InputError] = []
    episodes = episodes_of(people, left_out.append)
    if question := next((error for error in left_out if isinstance(error, AmbiguousDates)), None):
        raise question
    return tuple(episodes), left_out


def _sorted(files: Sequence[File | Path], key: str) -> Uploads:
    uploads: Uploads | None = st.session_state.get(key)
    if uploads is None or uploads.files != list(files):
        uploads = st.session_state[key] = Uploads(key, list(files))
    again = "Change my answers about these files"
    if uploads.answers and st.button(again, key=f"{key}.again", icon=":material/edit:"):
        uploads.answers.clear()
    if uploads.sorted_with != repr(uploads.answers):
        uploads.people = people_in(files, **uploads.answers)
        uploads.sorted_with, uploads.corrections, uploads.read = repr(uploads.answers), [], {}
    return uploads


def _popover(key: str, **more: Any) -> Any:
    look: dict[str, Any] = {"icon": ":material/group:", "width": "stretch"}
    return st.sidebar.popover("Which file is whose", key=f"{key}.sorted", **look, **more)


def _whose(uploads: Uploads) -> None:
    rows = [(part, person.label) for person in uploads.people for part in person.parts]
    table = f"{uploads.key}.whose.{hash((uploads.sorted_with, len(uploads.corrections), *rows))}"

    def relabel() -> None:
        edits = st.session_state[table]["edited_rows"].items()
        uploads.correct({rows[row][0]: new["Person"] for row, new in edits if (new["Person"] or "").strip()})

    st.caption("To move a file, type another person's label beside it, or a new one.")
    st.data_editor(
        pd.DataFrame(rows, columns=["File", "Person"]),
        key=table,
        on_change=relabel,
        disabled=["File"],
        hide_index=True,
        width=520,
        height=250 if len(rows) > 6 else "auto",  # which leaves the buttons in sight
    )
    with st.container(horizontal=True):
        st.button(
            "All are one person's",
            key=f"{uploads.key}.one",
            on_click=uploads.correct,
            args=({part: rows[0][1] for part, _ in rows},),
            disabled=len(uploads.people) < 2,
        )
        st.button(
            "Undo my changes",
            key=f"{uploads.key}.undo",
            on_click=setattr,
            args=(uploads, "sorted_with", None),
            disabled=not uploads.corrections,
        )
