"""Another goal, another world, an action taken away."""

import streamlit as st

from otherwise.pages.widgets.lander.form import SOFT_SPEED
from otherwise.pages.widgets.lander.visit import LanderVisit


def suppose_panel(visit: LanderVisit) -> None:
    form, episode = visit.form, visit.episode

    def slider(
        label: str, name: str, ends: tuple[float, float], step: float, form: str, usual: float | None = None
    ) -> None:
        """It reaches whatever an address or a saved file has set. At `usual`, nothing is set."""
        value = float(usual or 0 if (own := getattr(visit.form, name)) is None else own)
        bound = visit.bound(name, value, lambda new: visit.choose(**{name: None if new == usual else new}))
        st.slider(label, min(ends[0], value), max(ends[1], value), step=step, format=form, **bound)

    with st.expander("Another goal", icon=":material/flag:"):
        slider("Price of fuel", "fuel_price", (0.0, 20.0), 0.5, "%g×")
        softer = form.softer or form.touchdown_speed is not None
        bound = visit.bound("softer", softer, lambda on: visit.choose(softer=on, touchdown_speed=None))
        if st.toggle("A softer touchdown", **bound):
            speed = form.touchdown_speed or SOFT_SPEED
            st.slider(
                "At a speed of at most",
                min(0.05, speed),
                max(1.0, speed),
                step=0.01,
                **visit.bound("touchdown_speed", speed),
            )
    with st.expander("Another world", icon=":material/air:"):
        st.caption("The agent flies there; with none, a pilot follows the recorded path.")
        slider("Gravity", "gravity", (-11.9, -0.1), 0.1, "%.1f", episode.gravity)
        slider("Wind", "wind_power", (0.0, 20.0), 0.5, "%.1f", episode.wind_power * episode.enable_wind)
        slider(
            "Turbulence",
            "turbulence_power",
            (0.0, 2.0),
            0.1,
            "%.1f",
            episode.turbulence_power * episode.enable_wind,
        )
    with st.expander("An action taken away", icon=":material/block:"):
        st.caption("From the window's start on, or all through a rescue.")
        bound = visit.bound(
            "dead_engine",
            form.dead_engine or "none",
            lambda dead: visit.choose(dead_engine=None if dead == "none" else dead),
        )
        st.selectbox("Dead side engine", ("none", "left", "right", "both"), **bound)
        slider("Most main thrust", "thrust_limit", (0.55, 1.0), 0.05, "percent")
