"""Insulin dosing: open a recording, see what goes wrong, ask what if, and take the answer away."""

from pathlib import Path

import streamlit as st

from otherwise.engine.clinic.units import UNITS
from otherwise.engine.explanation import Explanation
from otherwise.engine.reports import templates
from otherwise.engine.worlds.glucose.clinic.notes import NO_ADVICE
from otherwise.engine.worlds.glucose.clinic.sides import has_what_if
from otherwise.pages.widgets.frame import open_page, prepare_simulators
from otherwise.pages.widgets.glucose import answer, sidebar, stories
from otherwise.pages.widgets.glucose.choices import choose, chosen, key
from otherwise.pages.widgets.glucose.data import data_panel
from otherwise.pages.widgets.glucose.doubts import further
from otherwise.pages.widgets.glucose.habits import habits_panel
from otherwise.pages.widgets.glucose.overview import overview
from otherwise.pages.widgets.glucose.own import own_panel, presented
from otherwise.pages.widgets.glucose.takeaway import take_away
from otherwise.pages.widgets.glucose.visit import open_visit
from otherwise.pages.widgets.glucose.window import window_picker
from otherwise.pages.widgets.loader import loaded, source_picker, uploaded

FORMATS = (
    "Dexcom Clarity, LibreView, CareLink, Tidepool, Glooko, Nightscout, simglucose's results or any table. "
    "Drop a person's sensor and pump files together."
)
SCROLL_TO_TOP = "<script>document.querySelector('[data-testid=stMain]').scrollTo(0, 0)</script>"

open_page()
prepare_simulators()
st.html(Path(stories.__file__).with_name("page.css"))
st.html(templates.FOLDER / "parts.css")
presenting = stories.TALK.open()
choose(**st.session_state.pop(key("pending"), {}))

with st.sidebar:
    source_picker("glucose", stories.SAMPLES, FORMATS)
    written_rules, policy = sidebar.settings_sidebar()
    st.caption(NO_ADVICE)
stories.TALK.write_address()

visit = open_visit(
    loaded("glucose"), None if uploaded("glucose") else stories.WINDOWS.get(st.session_state["sample"])
)
stories.TALK.write_address()
unit = UNITS[chosen().unit]


def explained() -> Explanation:
    world = visit.world()
    return answer.answered(visit, world, chosen().question(visit.window(world), written_rules), policy)


def what_if() -> None:
    explanation = explained()
    answer.headline(explanation, unit)
    answer.both_arms(explanation, unit)
    answer.caveats(explanation, unit)
    window_picker(visit, visit.world(), explanation.window, explanation.question)
    if has_what_if(explanation):
        answer.details(explanation, unit)
    take_away(visit, visit.world(), explanation, unit)
    if has_what_if(explanation):
        further(visit, visit.world(), explanation, policy, unit)


if presenting:
    explanation = explained()
    own = None if st.session_state[key("story")] else presented(visit, explanation)
    answer.headline(own or explanation, unit)
    answer.both_arms(explanation, unit, 380, own)
    st.caption(NO_ADVICE)
    st.stop()

with st.container(key="desk"):
    sidebar.view_switches()
    panels = {
        "Overview": lambda: overview(visit, unit),
        "What if": what_if,
        "Your own": lambda: own_panel(visit, visit.world(), explained(), unit),
        "Habits": lambda: habits_panel(visit, unit),
        "Data": lambda: data_panel(visit, unit),
    }
    for name, tab in zip(panels, st.tabs(list(panels), key=key("tab"), on_change="rerun"), strict=True):
        if tab.open:
            with tab:
                panels[name]()
if st.session_state.pop(key("scroll"), False):
    st.html(SCROLL_TO_TOP, unsafe_allow_javascript=True)
