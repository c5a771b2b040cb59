"""The agent's landing rate over gravity and wind."""

import streamlit as st

from otherwise.engine.worlds.lander.figures import sweep_figure
from otherwise.engine.worlds.lander.sweep import sweep
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frame import say, working
from otherwise.pages.widgets.lander.visit import LanderVisit


def sweep_panel(visit: LanderVisit) -> None:
    if agent := visit.flier():
        fold = st.expander("How often it lands in other worlds", key="lander.sweep", on_change="rerun")
        if fold.open:
            with fold, working("Flying"):
                bar = st.empty()
                swept = visit.kept("sweep", visit.agent, lambda: sweep(agent, progress=bar.progress))
                bar.empty()
                say(swept.summary, "quiet")
                draw(sweep_figure(swept), "lander.swept")
