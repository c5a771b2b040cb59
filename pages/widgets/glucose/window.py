"""Choosing when the insulin may change: on the strip, with a slider, or by leaving it to the engine."""

import numpy as np
import streamlit as st

from otherwise.engine.counterfactual.survey import best_window
from otherwise.engine.errors import InputError
from otherwise.engine.question import Question, Window
from otherwise.engine.worlds.glucose.clinic.consensus import dates, spelled
from otherwise.engine.worlds.glucose.clinic.windows import (
    best_of_day,
    day_span,
    gains_in,
    half_hours,
    is_long,
    window_at,
)
from otherwise.engine.worlds.glucose.figures.days import strip_figure
from otherwise.engine.worlds.glucose.words import duration
from otherwise.engine.worlds.glucose.world import GlucoseWorld
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.glucose.choices import choose, key
from otherwise.pages.widgets.glucose.visit import Visit

LENGTHS_MIN = (30, 60, 90, 120, 180, 240, 360)


def window_picker(visit: Visit, world: GlucoseWorld, window: Window, question: Question) -> None:
    episode, minutes = visit.episode, (window[1] - window[0]) * visit.episode.step_min
    span, settings = day_span(episode, window[0]), question.settings
    strip = visit.kept(
        "strip", (span, settings), lambda: gains_in(world, half_hours(world, span), (), settings)
    )

    def move(start: int, length_min: int = minutes) -> None:
        choose(window=window_at(world, start, length_min))

    def picked(pressed: int, released: int) -> None:
        """A click moves the window, and a drag sets its length too."""
        dragged_min = min(30 * (abs(released - pressed) + 1), LENGTHS_MIN[-1])
        move(strip.windows[min(pressed, released)][0], minutes if pressed == released else dragged_min)

    def find() -> None:
        try:
            choose(window=best_window(gains_in(world, None, question.rules, question.settings)))
        except InputError:
            return  # the page says what is wrong with the rule

    along, controls = st.columns([3.1, 1], gap="medium")
    with controls, st.container(gap="xsmall"):
        if is_long(episode):
            days = dates(episode.times).tolist()
            choose(day=episode.times[window[0]].astype("datetime64[D]").item())
            st.selectbox(
                "Day",
                days,
                format_func=lambda day: day.strftime("%a %d %b %Y"),
                key=key("day"),
                on_change=lambda: choose(
                    window=best_of_day(world, np.datetime64(st.session_state[key("day")]))
                ),
                label_visibility="collapsed",
            )
        choose(minutes=minutes)
        st.selectbox(
            "Length of the window",
            sorted({*LENGTHS_MIN, minutes}),
            format_func=lambda length: f"Change over {duration(length)}",
            key=key("minutes"),
            on_change=lambda: move(window[0], st.session_state[key("minutes")]),
            label_visibility="collapsed",
        )
        if world.patient:
            st.button("Find the best time", on_click=find, icon=":material/search:", width="stretch")

    with along, st.container(gap=None):
        draw(strip_figure(episode, span, strip, window), key("strip"), picked)
        pattern = "%H:%M" if is_long(episode) else "%a %H:%M"
        stops = visit.kept(
            "stops", span, lambda: {spelled(episode.times[at], pattern): at for at in range(*span)}
        )
        choose(start=spelled(episode.times[window[0]], pattern))
        st.select_slider(
            "Changes start at",
            stops,
            key=key("start"),
            on_change=lambda: move(stops[st.session_state[key("start")]]),
            label_visibility="collapsed",
        )
        if (strip.gains > 0).any():
            st.caption("Tall bars: a change helps most. Click one, drag across several, or use the slider.")
