"""The lander page: a flight, a question, and the answer flying beside it."""

from pathlib import Path

import streamlit as st

from otherwise.engine import Explanation
from otherwise.engine.worlds.lander.world import LanderWorld
from otherwise.pages.widgets.frame import open_page, prepare_simulators, working
from otherwise.pages.widgets.frontier import picked
from otherwise.pages.widgets.lander import answer, question, stage
from otherwise.pages.widgets.lander.agent import agent_panel
from otherwise.pages.widgets.lander.choices import SAMPLES, TALK, adopt, choose
from otherwise.pages.widgets.lander.episodes import episode_panel
from otherwise.pages.widgets.lander.export import export_panel
from otherwise.pages.widgets.lander.gain import gain_panel
from otherwise.pages.widgets.lander.rule import rule_panel
from otherwise.pages.widgets.lander.suppose import suppose_panel
from otherwise.pages.widgets.loader import loaded, show_receipt, source_picker
from otherwise.pages.widgets.memory import kept

FORMATS = "A Minari dataset (zipped, or its two files), a NumPy archive or a table."

open_page()
prepare_simulators()
st.html(Path(stage.__file__).with_name("page.css"))
presenting = TALK.open()
if saved := st.session_state.pop("lander.reopening", None):
    adopt(saved)

# What needs no recording comes first, so that it stays on screen beside a refusal.
with st.sidebar:
    source_picker("lander", SAMPLES, FORMATS)
    question_place = st.container()
    with st.expander("Rules", expanded=True, icon=":material/rule:"):
        rules = rule_panel()
    settings = suppose_panel()
    with st.expander("Agent", icon=":material/smart_toy:"):
        agent = agent_panel(settings)
TALK.write_address()

headline_place, player_place, waiting_place = st.container(gap="xsmall"), st.container(), st.empty()
with headline_place:
    source = loaded("lander")
    if isinstance(source, Explanation) and st.session_state.get("lander.adopted") is not source:
        st.session_state.update({"lander.reopening": source, "lander.adopted": source})
        st.rerun()
with question_place:
    episode = episode_panel(source)
with headline_place, working("Flying it again"):
    recorded = kept("lander.world", episode, lambda: LanderWorld(episode))
    world = kept("lander.supposed", (recorded, settings), lambda: recorded.under(settings))
with question_place:
    ask = question.kind_panel(question.Ask(episode, world, rules, settings, agent))
    window_place, strip_place = st.container(), st.container()
    ask = question.change_panel(ask)
TALK.write_address()

if saved:
    answer.remember(ask, saved)
if (explanation := answer.known(ask)) is None:
    # A long search starts with the recording already playing. Otherwise the last answer stays meanwhile.
    slow = ask.kind == "rescue" and st.session_state.get("lander.on_screen") != (episode, settings)
    if not slow:
        explanation = answer.attempt(ask, waiting_place)
    if explanation is None:
        with headline_place:
            stage.headline_without_answer(ask)
        with player_place:
            stage.play_recording(ask, presenting)
        with window_place:
            question.window_panel(ask, ask.window or world.windows()[0])
        if slow and not answer.setback(ask):
            answer.attempt(ask, waiting_place)
            st.rerun()
        st.stop()
choose("on_screen", (episode, settings))

if ask.kind == "window":
    explanation = picked(explanation, "lander")
flights = stage.flown(ask, explanation)
shown = stage.reeled(ask, explanation, flights)
with headline_place:
    stage.headline(ask, explanation, flights)
with player_place:
    stage.play(shown, presenting)
with window_place:
    question.window_panel(ask, explanation.window)
if presenting:
    st.stop()

with strip_place:
    question.strip_panel(ask, explanation)
gain_panel(explanation, flights, rescued=ask.kind == "rescue", fuel_price=world.settings.fuel_price)
export_panel(ask, explanation, flights, shown)
st.caption(
    "Answers use hindsight: both flights meet the same engine noise and wind, in Gymnasium's own Box2D."
)
if not isinstance(source, Explanation):
    receipt = st.expander("What was read", key="lander.receipt", on_change="rerun")
    if receipt.open:
        with receipt:
            show_receipt(source.receipt)
