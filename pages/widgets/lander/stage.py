"""The player, and what stands above it while there is no answer."""

import streamlit as st

from otherwise.engine.question import Question
from otherwise.engine.worlds.lander.player import sources
from otherwise.engine.worlds.lander.player.reel import Reel
from otherwise.engine.worlds.lander.settings import Settings
from otherwise.engine.worlds.lander.words import FATES
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.lander.answer import CANCELLED, setback
from otherwise.pages.widgets.lander.visit import LanderVisit

_player = st.components.v2.component("player", html=sources.HTML, css=sources.CSS, js=sources.JS)


def headline_without_answer(visit: LanderVisit, question: Question) -> None:
    flight, why = visit.record().flight, setback(visit, question)
    if why == CANCELLED:
        with st.container(horizontal=True, vertical_alignment="center"):
            say(why, "plain")
            st.button("Search again", on_click=setattr, args=(visit, "setback", None))
    elif why:
        say(why, "error")
    elif Settings(**question.settings).accepts(flight):
        say("It lands as recorded. What would have landed it within your rules and limits?", "plain")
    elif flight.ending == "landed":
        say(
            f"It touches down at a speed of {flight.touchdown_speed:.2f}. What would have softened it?",
            "plain",
        )
    else:
        say(f"It {FATES[flight.ending]} at step {flight.steps - 1}. What would have saved it?", "plain")


def play(visit: LanderVisit, shown: Reel, story: int | None) -> None:
    view = {"ghost": visit.form.overlay, "closeUp": visit.form.close_up, "large": story is not None}
    _player(data=shown | {"view": view, "story": story}, key="player")
