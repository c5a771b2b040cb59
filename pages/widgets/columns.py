"""The questions that a file can raise: which column is which, and whether day or month comes first."""

import re
from typing import Any

import pandas as pd
import streamlit as st

from otherwise.engine.readers import AmbiguousDates, Columns, UnknownTable

# A field of `Columns`, or the sensor in either unit: its label, and the words in a header that suggest it.
ROLES = {
    "time": ("Date, or date and time", "date|time|zeit|datum|when"),
    "time_of_day": ("Time of day, if apart", "^(time|uhrzeit|hour|heure)$"),
    "sensor": ("Sensor glucose", "gl[uy][ck]|cgm|sgv|bg|sugar"),
    "carbs_g": ("Carbs (g)", "carb|^cho|^kh|food"),
    "bolus_u": ("Bolus (U)", "bolus|rapid"),
    "basal_u_per_h": ("Basal rate (U/h)", "basal"),
    "long_acting_u": ("Long-acting insulin (U)", "long"),
    "person": ("Person, if there are several", "patient|subject|participant|person"),
}
UNITS = {"mg/dL": "glucose_mgdl", "mmol/L": "glucose_mmol"}


def ask_order(question: AmbiguousDates, answers: dict[str, Any], key: str) -> None:
    with st.container(border=True):
        st.markdown("**Which date is this?**")
        st.text(f"The file says {question.example}, and nothing in it tells day from month.")
        with st.container(horizontal=True):
            for day_first, label in ((True, question.day_first), (False, question.month_first)):
                st.button(
                    label, key=f"{key}.{day_first}", on_click=answers.update, args=({"day_first": day_first},)
                )


def ask_columns(question: UnknownTable, answers: dict[str, Any], key: str) -> None:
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
