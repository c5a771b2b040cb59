"""How the audited agent fails: a card a group."""

from pathlib import Path

import streamlit as st

from otherwise.engine import reopen
from otherwise.engine.auditing.journal import typical_path
from otherwise.engine.auditing.verdicts import Diagnosis
from otherwise.pages.widgets.desk import hand_over
from otherwise.pages.widgets.frame import literal, say, working


def show_diagnosis(diagnosis: Diagnosis, folder: Path) -> None:
    say(diagnosis.headline, "answer")
    if diagnosis.comparison:
        say(diagnosis.comparison, "info")
    for number, group in enumerate(diagnosis.groups):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container(gap="xxsmall"):
                st.markdown(f"**{literal(group.title(diagnosis.things))}**")
                st.text(group.evidence)
                if group.typical:
                    say(f"Typical: {group.typical}. {group.correction}", "quiet")
            if group.typical and st.button("See it corrected", key=f"audit.typical.{number}"):
                with working("Opening"):
                    explanation = reopen(typical_path(folder, number))
                hand_over(explanation)
