"""Choosing when the insulin may change: on the strip, with a slider, or by leaving it to the engine."""

from datetime import date

import numpy as np
import streamlit as st

from otherwise.engine.question import Window
from otherwise.engine.survey import best_window, survey
from otherwise.engine.worlds.glucose.clinic.consensus import dates
from otherwise.engine.worlds.glucose.clinic.windows import (
    best_of_day,
    day_span,
    half_hours,
    is_long,
    window_at,
)
from otherwise.engine.worlds.glucose.figures.days import strip_figure
from otherwise.engine.worlds.glucose.spelling import duration, spelled
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.glucose.visit import GlucoseVisit

LENGTHS_MIN = (30, 60, 90, 120, 180, 240, 360)


def window_picker(visit: GlucoseVisit, window: Window) -> None:
    world, episode, minutes = visit.world(), visit.episode, (window[1] - window[0]) * visit.episode.step_min
    span, asked = day_span(episode, window[0]), visit.steering()
    strip = visit.kept("strip", (span, asked), lambda: survey(world, asked, windows=half_hours(world, span)))

    def move(start: int, length_min: int = minutes) -> None:
        visit.go_to(window_at(world, start, length_min))

    def picked(pressed: int, released: int) -> None:
        """A click moves the window, and a drag sets its length too."""
        dragged_min = min(30 * (abs(released - pressed) + 1), LENGTHS_MIN[-1])
        move(strip.windows[min(pressed, released)][0], minutes if pressed == released else dragged_min)

    def find() -> None:
        visit.go_to(best_window(survey(world, asked.but(rules=visit.form.asked().rules))))

    def open_day(day: date) -> None:
        visit.go_to(best_of_day(world, asked, np.datetime64(day)))

    along, controls = st.columns([3.1, 1], gap="medium")
    with controls, st.container(gap="xsmall"):
        if is_long(episode):
            st.selectbox(
                "Day",
                dates(episode.times).tolist(),
                format_func=lambda day: day.strftime("%a %d %b %Y"),
                label_visibility="collapsed",
                **visit.bound("day", episode.times[window[0]].astype("datetime64[D]").item(), open_day),
            )
        st.selectbox(
            "Length of the window",
            sorted({*LENGTHS_MIN, minutes}),
            format_func=lambda length: f"Change over {duration(length)}",
            label_visibility="collapsed",
            **visit.bound("minutes", minutes, lambda length: move(window[0], length)),
        )
        if world.patient:
            st.button("Find the best time", on_click=find, icon=":material/search:", width="stretch")

    with along, st.container(gap=None):
        draw(strip_figure(episode, span, strip, window), "glucose.strip", picked)
        pattern = "%H:%M" if is_long(episode) else "%a %H:%M"
        stops = visit.kept(
            "stops", span, lambda: {spelled(episode.times[at], pattern): at for at in range(*span)}
        )
        bound = visit.bound("start", spelled(episode.times[window[0]], pattern), lambda at: move(stops[at]))
        st.select_slider("Changes start at", stops, label_visibility="collapsed", **bound)
        if (strip.gains > 0).any():
            st.caption("Tall bars: a change helps most. Click one, drag across several, or use the slider.")
