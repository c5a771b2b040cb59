"""Taking an answer away, and checking it. Each file is made when its button is pressed."""

import streamlit as st

from otherwise import engine
from otherwise.engine.explanation import Explanation
from otherwise.engine.saved import to_bytes
from otherwise.engine.worlds.lander.player.gif import gif
from otherwise.engine.worlds.lander.player.reel import Reel
from otherwise.engine.worlds.lander.record import EXACT
from otherwise.engine.worlds.lander.replay import Replay
from otherwise.engine.worlds.lander.report import lander_report
from otherwise.pages.widgets.frame import say, working
from otherwise.pages.widgets.lander.question import Ask


def export_panel(ask: Ask, explanation: Explanation, flights: Replay, reel: Reel) -> None:
    files = (
        ("GIF", "gif", "An animation for slides.", lambda: gif(reel)),
        (
            "HTML",
            "html",
            "The player in one file, which needs no network.",
            lambda: lander_report(explanation, ask.world, flights),
        ),
        ("Save", "json", "The explanation. Upload it here to reopen it.", lambda: to_bytes(explanation)),
    )
    with st.container(horizontal=True):
        for label, ending, about, make in files:
            name = f"otherwise-lander.{ending}"
            st.download_button(label, make, name, help=about, on_click="ignore", icon=":material/download:")
        verifying = st.button(
            "Verify", help="Fly both arms again in stock Gymnasium.", icon=":material/fact_check:"
        )
    if verifying:
        with working("Flying both again"):
            difference = engine.verify(explanation)
        where = "stock Gymnasium" if ask.world.record.launch.bodies is None else "the rebuilt flight"
        say(
            f"The largest difference from {where} is {difference:.2g}.",
            "good" if difference <= EXACT else "warning",
        )
