"""The one engine call, with progress and a way out while it takes long."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from otherwise.engine.errors import InputError
from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Question
from otherwise.pages.widgets.lander.visit import LanderVisit

CANCELLED = "The search was cancelled."


def setback(visit: LanderVisit, question: Question) -> str | None:
    return visit.setback[1] if visit.setback and visit.setback[0] == question else None


def attempt(visit: LanderVisit, question: Question, place: DeltaGenerator) -> Explanation | None:
    """Any click, on Cancel or elsewhere, starts a new run and ends this one when it next shows progress."""
    if setback(visit, question):
        return None
    doing = "Searching for what would have saved it" if question.kind == "rescue" else "Searching"
    with place.container(key="waiting", horizontal=True, vertical_alignment="center", wrap=False):
        bar = st.progress(0.0, doing)
        st.button("Cancel", on_click=setattr, args=(visit, "setback", (question, CANCELLED)))
    try:
        visit.answer(question, lambda share: bar.progress(min(share, 1.0), doing))
    except InputError as error:
        visit.setback = question, str(error)
    place.empty()
    return visit.known(question)
