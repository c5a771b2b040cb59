"""Gain against change, where the gain comes from, and the touchdown before and after."""

import streamlit as st

from otherwise.engine.explanation import Explanation
from otherwise.engine.worlds.lander import words
from otherwise.engine.worlds.lander.figures import gain_split_figure
from otherwise.pages.widgets.controls import frontier_chart
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.lander.visit import LanderVisit


def gain_panel(visit: LanderVisit, explanation: Explanation) -> None:
    columns = iter(st.columns(2, gap="large"))
    if len(explanation.frontier) > 1:
        with next(columns):
            st.markdown("**Gain against change** :gray[· click a point]")
            frontier_chart(visit, explanation)
    with next(columns):
        over = "in the window" if words.in_window(explanation.question) else "whole flight"
        over += words.priced(visit.form.fuel_price) * (explanation.question.kind != "rescue")
        st.markdown(f"**Where the gain comes from** :gray[· {over}]")
        draw(gain_split_figure(words.priced_split(explanation)), "lander.split")
    with next(columns, st.container()):
        st.markdown("**Before and after** :gray[· whole flight]")
        st.table(words.comparison(explanation), border="horizontal", hide_index=True)
