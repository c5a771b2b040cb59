"""The player, the search that goes on beneath it, and taking an answer away."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Question
from otherwise.engine.saved import to_bytes
from otherwise.engine.showing import report, verdict
from otherwise.engine.worlds.gym import player, words
from otherwise.engine.worlds.gym.figures import luck_figure, span_of
from otherwise.engine.worlds.gym.report import UNDRAWN
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frame import say, working
from otherwise.pages.widgets.gym.visit import GymVisit

_player = st.components.v2.component("gym_player", html=player.HTML, css=player.CSS, js=player.JS)


def play(visit: GymVisit, explanation: Explanation) -> None:
    film, span = visit.film(explanation), span_of(explanation, visit.form.whole)
    reel = visit.kept(
        "reel",
        (explanation.answer, span, film is False),
        lambda: player.reel(
            explanation, span, film if isinstance(film, dict) else None, UNDRAWN * (film is None)
        ),
    )
    _player(data=reel, key="gym.player")


def go_on(
    visit: GymVisit, question: Question, shown: Explanation, searching: bool, place: DeltaGenerator
) -> None:
    """With the page drawn: first the pictures, then the full search. A click ends it when it next reports."""
    if visit.film(shown) is False:
        place.caption("Drawing both arms...")
        visit.film(shown, make=True)
        st.rerun()
    if searching:
        with place.container(horizontal=True, vertical_alignment="center", wrap=False):
            bar = st.progress(
                0.0, doing := "This is a first answer. " * shown.found + "Searching for a better one"
            )
            st.button("Cancel", on_click=setattr, args=(visit, "cancelled", question.but(size=0)))
        visit.answer(question, lambda share: bar.progress(share, doing))
        visit.film(visit.best_so_far(question)[0], make=True)
        st.rerun()
    if visit.cancelled == question.but(size=0):
        place.button("Search on", on_click=setattr, args=(visit, "cancelled", None))


def luck_panel(visit: GymVisit, explanation: Explanation) -> None:
    """Only on request, since it takes as long as the search."""
    fold = st.expander("Luck or policy", key="gym.luck", on_change="rerun", icon=":material/casino:")
    if not fold.open:
        return
    with fold:
        if not visit.agent:
            say("Only the agent can show what was luck. Upload it under Agent.")
            return
        (start, stop), asked = explanation.window, visit.question().but(size=0)
        with working("Playing it under other noise"):
            fortune = visit.kept(
                "fortune", (asked.settings, visit.agent), lambda: visit.world().fortune(asked, visit.agent)
            )
            actions = explanation.answer.tail["actions"][: stop - start]
            details = visit.kept(
                "luck", (fortune, explanation.answer), lambda: fortune.details((start, stop), actions)
            )
        say(words.under_other_noise(details, explanation.distance > 0) or "")
        draw(luck_figure(details["luck"]), "gym.luck.chart")
        st.caption("Other noise is the environment's, the agent's, and a tremor of 2% on each action.")


def export_panel(explanation: Explanation) -> None:
    files = (
        ("HTML", "html", "The player in one file, which needs no network.", lambda: report(explanation)),
        ("Save", "json", "The explanation. Upload it here to reopen it.", lambda: to_bytes(explanation)),
    )
    with st.container(horizontal=True):
        for label, ending, about, make in files:
            name = f"otherwise-episode.{ending}"
            st.download_button(label, make, name, help=about, on_click="ignore", icon=":material/download:")
        verifying = st.button("Verify", help="Play both arms from the reset.", icon=":material/fact_check:")
    if verifying:
        with working("Playing both again"):
            difference, passed = verdict(explanation)
        say(
            f"The largest difference from stock Gymnasium is {difference:.2g}.", "good" if passed else "error"
        )
