"""The questions that a file can raise: which column is which, and whether day or month comes first."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from otherwise.engine.episode import Episode, Recording
from otherwise.engine.errors import InputError
from otherwise.engine.readers import AmbiguousDates, Columns, File, UnknownTable, episodes_of, load, people_in
from otherwise.pages.widgets.frame import say_all

# A field of `Columns`, or the sensor in either unit: its label, and the words in a header that suggest it.
ROLES = {
    "time": ("Date, or date and time", "date|time|zeit|datum|when"),
    "time_of_day": ("Time of day, if apart", "^(time|uhrzeit|hour|heure)$"),
    "sensor": ("Sensor glucose", "gl[uy][ck]|cgm|sgv|bg|sugar"),
    "carbs_g": ("Carbs (g)", "carb|^cho|^kh|food"),
    "bolus_u": ("Bolus (U)", "bolus|rapid"),
    "basal_u_per_h": ("Basal rate (U/h)", "basal"),
    "long_acting_u": ("Long-acting insulin (U)", "long"),
}
UNITS = {"mg/dL": "glucose_mgdl", "mmol/L": "glucose_mmol"}

Read = TypeVar("Read")


def load_asking(files: Sequence[File], key: str) -> Recording | None:
    """The uploads as a recording, or None while a question is on the page. Other errors are the caller's."""
    return _asking(files, key, load)


def episodes_asking(files: Sequence[File], key: str) -> tuple[Episode, ...]:
    """The same for several people's uploads, whose bad files are named on the page."""
    episodes, left_out = _asking(files, key, _everyone) or ((), [])
    if left_out:
        say_all((f"Left out. {error}", "warning") for error in left_out)
    return episodes


def _everyone(*files: File, **answers: Any) -> tuple[tuple[Episode, ...], list[InputError]]:
    left_out: list[InputError] = []
    episodes = episodes_of(people_in(files, **answers), left_out.append)
    if question := next((error for error in left_out if isinstance(error, AmbiguousDates)), None):
        raise question
    return tuple(episodes), left_out


def _asking(files: Sequence[File], key: str, read: Callable[..., Read]) -> Read | None:
    """What was read is kept in this tab's session, so a rerun with the same uploads reads nothing again."""
    state = st.session_state.get(key)
    if state is None or state["files"] != list(files):
        state = st.session_state[key] = {"files": list(files), "answers": {}, "recording": None}
    answers = state["answers"]
    if answers and st.button(
        "Change my answers about these files", key=f"{key}.again", icon=":material/edit:"
    ):
        answers.clear()
        state["recording"] = None
    try:
        state["recording"] = state["recording"] or read(*files, **answers)
    except AmbiguousDates as question:
        _ask_order(question, answers, key)
    except UnknownTable as question:
        _ask_columns(question, answers, f"{key}.{question.name}")
    return state["recording"]


def _ask_order(question: AmbiguousDates, answers: dict[str, Any], key: str) -> None:
    with st.container(border=True):
        st.markdown("**Which date is this?**")
        st.text(f"The file says {question.example}, and nothing in it tells day from month.")
        with st.container(horizontal=True):
            for day_first, label in ((True, question.day_first), (False, question.month_first)):
                st.button(
                    label, key=f"{key}.{day_first}", on_click=answers.update, args=({"day_first": day_first},)
                )


def _ask_columns(question: UnknownTable, answers: dict[str, Any], key: str) -> None:
    titles = list(question.preview)
    chosen: dict[str, str | None] = {}
    with st.form(f"{key}.form"):
        st.markdown("**Which column is which?**")
        st.text(f"{question.name} is in no format that Otherwise knows. Its first rows:")
        st.dataframe(pd.DataFrame(question.preview).head(3), hide_index=True)
        with st.container(horizontal=True):
            for role, (label, words) in ROLES.items():
                free = (title for title in titles if title not in chosen.values())
                guess = next((title for title in free if re.search(words, title.lower())), None)
                box = f"{key}.{role}"
                st.session_state.setdefault(box, guess)
                chosen[role] = st.selectbox(label, titles, None, key=box, placeholder="None", width=200)
            mmol = "mmol" in (chosen["sensor"] or "").lower()
            unit = st.radio("Glucose unit", list(UNITS), int(mmol), key=f"{key}.unit", horizontal=True)
        if not st.form_submit_button("Read the table", type="primary"):
            return
        time = chosen.pop("time")
        used = [title for title in chosen.values() if title]
        if time is None or not used or len({time, *used}) <= len(used):
            st.warning("Choose the date's column and at least one more, each of them once.")
            return
    chosen[UNITS[unit]] = chosen.pop("sensor")
    answers.setdefault("columns", {})[question.name] = Columns(time, **chosen)
    st.rerun()
