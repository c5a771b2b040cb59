"""Any Gymnasium environment: an episode, a question, and the answer playing beside it."""

from typing import cast

import streamlit as st

from otherwise.engine.errors import InputError
from otherwise.engine.worlds.gym import words
from otherwise.engine.worlds.gym.figures import span_of
from otherwise.pages.widgets.controls import frontier_chart, in_force, size_slider
from otherwise.pages.widgets.desk import desk_of
from otherwise.pages.widgets.frame import open_page, say, say_all, working
from otherwise.pages.widgets.gym import sidebar, stage
from otherwise.pages.widgets.gym.visit import PAGE, GymVisit
from otherwise.pages.widgets.loader import open_visit, show_receipt

open_page()
desk = desk_of("gym")
desk.arrive(PAGE)
headline_place = st.container(gap="xsmall")
with headline_place:
    source, opened = open_visit(PAGE, desk)
    visit = cast(GymVisit, opened)
with st.sidebar:
    sidebar.episode_panel(desk, visit, source)
    kind_place, window_place, options_place = st.container(), st.container(), st.container()
    sidebar.names_panel(visit)
with headline_place, working("Making the environment"):
    visit.world()
    asked = visit.question()
    in_force(visit, words.in_force(asked))
with kind_place:
    sidebar.kind_panel(visit)
with options_place:
    sidebar.options_panel(visit)

with headline_place:
    try:
        with st.spinner("Replaying it, and searching...", show_time=True):
            shown, searching = visit.best_so_far(asked)
    except InputError as error:
        say(str(error), "error")
        with window_place:
            sidebar.window_panel(visit, asked.window or (0, visit.episode.steps))
        st.stop()
    say_all(
        [("Nothing better has been found so far.", "plain")]
        if searching and not shown.found
        else words.lines(shown)
    )
    waiting_place = st.empty()
if not shown.examined:
    st.stop()
stage.play(visit, shown)
with window_place:
    sidebar.window_panel(visit, shown.window)
    size_slider(visit, shown)
if span_of(shown) != span_of(shown, whole=True):
    st.toggle("Show the whole episode", **visit.bound("whole"))
if len(shown.frontier) > 1:
    frontier_chart(visit, shown, "Gain in return")
if not searching:
    stage.luck_panel(visit, shown)
stage.export_panel(shown)
st.caption("Answers use hindsight: both arms meet the same random numbers, in the environment itself.")
if visit.receipt:
    receipt = st.expander("What was read", key="gym.receipt", on_change="rerun")
    if receipt.open:
        with receipt:
            show_receipt(visit.receipt)
try:
    stage.go_on(visit, asked, shown, searching, waiting_place)
except InputError as error:
    with waiting_place:
        say(str(error), "error")
