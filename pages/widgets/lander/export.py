"""Taking an answer away, and checking it. Each file is made when its button is pressed."""

import streamlit as st

from otherwise.engine.explanation import Explanation
from otherwise.engine.saved import to_bytes
from otherwise.engine.showing import report, verdict
from otherwise.engine.worlds.lander.player.gif import gif
from otherwise.engine.worlds.lander.player.reel import Reel
from otherwise.pages.widgets.frame import say, working
from otherwise.pages.widgets.lander.visit import LanderVisit


def export_panel(visit: LanderVisit, explanation: Explanation, reel: Reel) -> None:
    files = (
        ("GIF", "gif", "An animation for slides.", lambda: gif(reel)),
        (
            "HTML",
            "html",
            "The player in one file, which needs no network.",
            lambda: report(explanation),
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
            difference, passed = verdict(explanation)
        where = "stock Gymnasium" if visit.record().launch.bodies is None else "the rebuilt flight"
        say(
            f"The largest difference from {where} is {difference:.2g}.",
            "good" if passed else "error",
        )
