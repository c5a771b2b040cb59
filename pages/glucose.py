"""Insulin dosing: open a recording, see what goes wrong, ask what if, and take the answer away."""

from pathlib import Path
from typing import cast

import streamlit as st

from otherwise.engine.episode import Recording
from otherwise.engine.worlds.glucose.clinic.notes import NO_ADVICE
from otherwise.engine.worlds.glucose.report import PARTS_CSS
from otherwise.pages.widgets.controls import in_force, size_slider
from otherwise.pages.widgets.desk import desk_of
from otherwise.pages.widgets.frame import open_page, prepare_simulators
from otherwise.pages.widgets.glucose import answer, sidebar
from otherwise.pages.widgets.glucose.data import data_panel
from otherwise.pages.widgets.glucose.doubts import further
from otherwise.pages.widgets.glucose.overview import overview
from otherwise.pages.widgets.glucose.own import own_panel
from otherwise.pages.widgets.glucose.review.next_visit import next_visit_panel
from otherwise.pages.widgets.glucose.review.panel import review_panel
from otherwise.pages.widgets.glucose.stories import PAGE
from otherwise.pages.widgets.glucose.takeaway import take_away
from otherwise.pages.widgets.glucose.visit import GlucoseVisit
from otherwise.pages.widgets.glucose.window import window_picker
from otherwise.pages.widgets.loader import open_visit
from otherwise.pages.widgets.talk import talk_switch

SCROLL_TO_TOP = "<script>document.querySelector('[data-testid=stMain]').scrollTo(0, 0)</script>"

open_page()
prepare_simulators()
st.html(Path(answer.__file__).with_name("page.css"))
st.html(PARTS_CSS)
desk = desk_of("glucose")
desk.arrive(PAGE)
presenting = talk_switch(PAGE, desk)
source, opened = open_visit(PAGE, desk)
visit = cast(GlucoseVisit, opened)

if presenting:
    explanation, mine = answer.answered(visit, visit.question(own=False)), visit.question(own=True)
    own = visit.answer(mine) if mine.edits else None
    answer.headline(visit, own or explanation)
    answer.both_arms(visit, explanation, 360, own if own and own.examined else None)
    st.caption(NO_ADVICE)
    st.stop()

with st.sidebar:
    if isinstance(source, Recording) and len(source.episodes) > 1:
        names = [episode.name for episode in source.episodes]
        bound = visit.bound("episode", desk.episode, lambda number: setattr(desk, "episode", number))
        st.selectbox("Episode", range(len(names)), format_func=lambda n: f"{n}: {names[n]}", **bound)
    size_place = sidebar.settings_sidebar(visit)
    st.caption(NO_ADVICE)


def what_if(visit: GlucoseVisit) -> None:
    explanation = answer.answered(visit, visit.question())
    answer.headline(visit, explanation)
    answer.both_arms(visit, explanation, 310)
    answer.caveats(visit, explanation)
    with size_place:
        size_slider(visit, explanation)
    window_picker(visit, explanation.window)
    if explanation.examined:
        answer.details(visit, explanation)
    take_away(visit, explanation)
    if explanation.examined:
        further(visit, explanation)


with st.container(key="desk"):
    sidebar.view_switches(visit)
    panels = {
        "Overview": overview,
        "What if": what_if,
        "Your own": own_panel,
        "Review": review_panel,
        "Next visit": next_visit_panel,
        "Data": data_panel,
    }
    for name, tab in zip(panels, st.tabs(list(panels), **visit.bound("tab", visit.tab)), strict=True):
        if tab.open:
            with tab:
                if name not in ("What if", "Your own"):
                    in_force(visit, ())
                panels[name](visit)
if visit.scrolled:
    visit.scrolled = False
    st.html(SCROLL_TO_TOP, unsafe_allow_javascript=True)
