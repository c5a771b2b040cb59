"""Gain against change, where the gain comes from, and the touchdown before and after."""

import streamlit as st

from otherwise.engine.explanation import Explanation
from otherwise.engine.worlds.lander.figures import gain_split_figure
from otherwise.engine.worlds.lander.flight import gain_split
from otherwise.engine.worlds.lander.player.captions import comparison
from otherwise.engine.worlds.lander.replay import Replay
from otherwise.engine.worlds.lander.words import priced
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frontier import frontier_chart


def gain_panel(explanation: Explanation, flights: Replay, rescued: bool, fuel_price: float) -> None:
    columns = iter(st.columns(2, gap="large"))
    if len(explanation.frontier) > 1:
        with next(columns):
            st.markdown("**Gain against change** :gray[· click a point]")
            frontier_chart(explanation, "lander")
    with next(columns):
        arms = flights.original, flights.counterfactual
        if rescued:
            over, split = "whole flight", gain_split(*arms)
        else:
            before, after = (arm.between(*explanation.window) for arm in arms)
            over, split = f"in the window{priced(fuel_price)}", gain_split(before, after, fuel_price)
        st.markdown(f"**Where the gain comes from** :gray[· {over}]")
        draw(gain_split_figure(split), "lander.split")
    with next(columns, st.container()):
        st.markdown("**Before and after** :gray[· whole flight]")
        st.table(comparison(flights, fuel_price), border="horizontal", hide_index=True)
