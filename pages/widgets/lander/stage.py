"""The sentence and the player."""

from html import escape

import streamlit as st

from otherwise.engine.agent import Agent
from otherwise.engine.explanation import Explanation
from otherwise.engine.worlds.lander.lander import Pilot
from otherwise.engine.worlds.lander.pilots import autopilot
from otherwise.engine.worlds.lander.player import sources
from otherwise.engine.worlds.lander.player.captions import sentences
from otherwise.engine.worlds.lander.player.reel import Reel, lone_reel, reel
from otherwise.engine.worlds.lander.replay import Replay, replay
from otherwise.engine.worlds.lander.words import FATES
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.lander.answer import CANCELLED, setback
from otherwise.pages.widgets.lander.choices import choose, chosen
from otherwise.pages.widgets.lander.question import Ask
from otherwise.pages.widgets.memory import kept

MOST_LINES = 4

_player = st.components.v2.component("player", html=sources.HTML, css=sources.CSS, js=sources.JS)


def flown(ask: Ask, explanation: Explanation) -> Replay:
    pilots: dict[str, Agent | Pilot] = {"agent": ask.agent, "autopilot": autopilot}
    resume = None if ask.kind == "rescue" else pilots.get(chosen("after"))
    return kept("lander.replay", (explanation.answer, resume), lambda: replay(explanation, ask.world, resume))


def headline(ask: Ask, explanation: Explanation, flights: Replay) -> None:
    for text, tone in sentences(explanation, ask.world, flights):
        if tone == "aside":
            st.html(f'<p class="aside">{escape(text)}</p>')
        else:
            say(text, tone)


def headline_without_answer(ask: Ask) -> None:
    flight, why = ask.world.record.flight, setback(ask)
    if why == CANCELLED:
        with st.container(horizontal=True, vertical_alignment="center"):
            say(why, "plain")
            st.button("Search again", on_click=choose, args=("setback", (None, None)))
    elif why:
        say(why, "error")
    elif ask.world.settings.accepts(flight):
        say("It lands as recorded. What would have landed it within your rules and limits?", "plain")
    elif flight.ending == "landed":
        say(
            f"It touches down at a speed of {flight.touchdown_speed:.2f}. What would have softened it?",
            "plain",
        )
    else:
        say(f"It {FATES[flight.ending]} at step {flight.steps - 1}. What would have saved it?", "plain")
    for _ in range(MOST_LINES - 1):  # or the last answer's would linger all through the search
        st.empty()


def reeled(ask: Ask, explanation: Explanation, flights: Replay) -> Reel:
    return kept("lander.reel", flights, lambda: reel(explanation, ask.world, flights))


def play(shown: Reel, presenting: bool) -> None:
    view = {"ghost": chosen("overlay"), "closeUp": chosen("close_up"), "large": presenting}
    _player(data=shown | {"view": view, "story": st.session_state.get("lander.story")}, key="player")


def play_recording(ask: Ask, presenting: bool) -> None:
    play(lone_reel(ask.world), presenting)
