"""The lander page: a flight, a question, and the answer flying beside it."""

from pathlib import Path
from typing import cast

import streamlit as st

from otherwise.engine.worlds.lander import words
from otherwise.engine.worlds.lander.player.reel import lone_reel, reel
from otherwise.engine.worlds.lander.replay import replay
from otherwise.pages.widgets.controls import in_force, size_slider
from otherwise.pages.widgets.desk import desk_of
from otherwise.pages.widgets.frame import open_page, prepare_simulators, say_all, working
from otherwise.pages.widgets.lander import answer, question, stage
from otherwise.pages.widgets.lander.agent import agent_panel
from otherwise.pages.widgets.lander.episodes import episode_panel
from otherwise.pages.widgets.lander.export import export_panel
from otherwise.pages.widgets.lander.gain import gain_panel
from otherwise.pages.widgets.lander.rule import rule_panel
from otherwise.pages.widgets.lander.scenes import staged
from otherwise.pages.widgets.lander.stories import PAGE, Scene
from otherwise.pages.widgets.lander.suppose import suppose_panel
from otherwise.pages.widgets.lander.sweep import sweep_panel
from otherwise.pages.widgets.lander.visit import LanderVisit
from otherwise.pages.widgets.loader import open_visit, show_receipt
from otherwise.pages.widgets.talk import talk_switch

open_page()
prepare_simulators()
st.html(Path(stage.__file__).with_name("page.css"))
desk = desk_of("lander")
desk.arrive(PAGE)
presenting = talk_switch(PAGE, desk)
headline_place, player_place, waiting_place = st.container(gap="xsmall"), st.container(), st.empty()
with headline_place:
    source, opened = open_visit(PAGE, desk)
    visit = cast(LanderVisit, opened)
    with working("Flying it again"):
        asked, record = visit.question(), visit.record()
    explanation = visit.known(asked)
    in_force(visit, words.in_force(explanation.question if explanation else asked))

if isinstance(scene := desk.story and PAGE.stories[desk.story - 1], Scene):
    lines, film = staged(scene, visit)
    with headline_place:
        say_all(lines)
    with player_place:
        stage.play(visit, film, desk.story)
    st.stop()

with st.sidebar:
    episode_panel(desk, source)
    question.kind_panel(visit)
    window_place, strip_place, size_place = st.container(), st.container(), st.container()
    question.change_panel(visit)
    with st.expander("Rules", expanded=True, icon=":material/rule:"):
        rule_panel(visit)
    suppose_panel(visit)
    with st.expander("Agent", icon=":material/smart_toy:"):
        agent_panel(desk, visit)

# A long search starts with the recording already playing. Otherwise the last answer stays meanwhile.
slow = asked.kind == "rescue" and visit.on_screen is not record
if explanation is None and not slow:
    explanation = answer.attempt(visit, asked, waiting_place)
if explanation is None:
    with headline_place:
        stage.headline_without_answer(visit, asked)
    with player_place:
        stage.play(visit, lone_reel(record), desk.story)
    with window_place:
        question.window_panel(visit, asked.window or visit.world().windows(asked)[0])
    if slow and not answer.setback(visit, asked):
        answer.attempt(visit, asked, waiting_place)
        st.rerun()
    st.stop()
visit.on_screen, shown = record, explanation
luck = visit.luck() if shown.examined and asked.kind != "rescue" and not presenting else None
film = visit.kept("reel", shown.answer, lambda: reel(shown, replay(shown, visit.world()), luck))
with headline_place:
    say_all(words.lines(shown, luck=luck))
with player_place:
    stage.play(visit, film, desk.story)
if presenting:
    st.stop()

with window_place:
    question.window_panel(visit, shown.window)
with size_place:
    size_slider(visit, shown)
with strip_place:
    question.strip_panel(visit, shown)
if shown.examined:
    gain_panel(visit, shown)
export_panel(visit, shown, film)
sweep_panel(visit)
st.caption(
    "Both flights meet the same engine noise and wind, in Gymnasium's own Box2D. Only chances are free of "
    "that hindsight."
)
if visit.receipt:
    receipt = st.expander("What was read", key="lander.receipt", on_change="rerun")
    if receipt.open:
        with receipt:
            show_receipt(visit.receipt)
