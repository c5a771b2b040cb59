"""The recording at a glance: its profile, the consensus figures, its lows and highs, and a calendar."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from otherwise.engine.worlds.glucose.clinic.consensus import dates, dates_read, figures
from otherwise.engine.worlds.glucose.clinic.events import Event, apart, events, judge, pattern, ranked
from otherwise.engine.worlds.glucose.clinic.tables import consensus_table
from otherwise.engine.worlds.glucose.clinic.windows import best_of_day, is_long
from otherwise.engine.worlds.glucose.figures.calendar import calendar_figure
from otherwise.engine.worlds.glucose.figures.days import profile_figure, readings_figure
from otherwise.engine.worlds.glucose.report import parts
from otherwise.engine.worlds.glucose.spelling import duration, spelled
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frame import say, working
from otherwise.pages.widgets.glucose.visit import GlucoseVisit
from otherwise.pages.widgets.table import show_table

CARDS = 3
SIGNS = {"low": "▼ Low", "high": "▲ High"}


def overview(visit: GlucoseVisit) -> None:
    episode, unit = visit.episode, visit.unit
    say(visit.kept("pattern", None, lambda: pattern(episode, events(episode))), "answer")
    if warning := visit.kept("apart", None, lambda: apart(episode)):
        say(warning, "warning")
    if (read := figures(episode.sensor_mgdl)) is None:
        return
    picture, numbers = st.columns([1.8, 1], gap="medium")
    with picture:
        if is_long(episode):
            draw(visit.kept("profile", unit, lambda: profile_figure(episode, unit, height=230)), "profile")
        else:
            draw(readings_figure(episode, (0, episode.steps), unit), "profile")
        st.html(parts.range_bar(read, unit))
    days, read_days = len(dates(episode.times)), len(dates_read(episode))
    period = f"{days} days" if days == read_days else f"{read_days} of {days} days"
    numbers.html(parts.table(consensus_table(episode, unit), period))

    listed = st.container()  # filled last, since it waits for the twin
    if is_long(episode):
        _calendar(visit)
    _receipt_line(visit)
    with listed:
        world = visit.world()
        with working("Ranking the lows and highs"):
            found = visit.kept("events", None, lambda: ranked(world))
        _events(visit, found)


def _calendar(visit: GlucoseVisit) -> None:
    def open_day(_: int, day: int) -> None:
        visit.scrolled = True
        visit.go_to(best_of_day(visit.world(), visit.steering(), dates(visit.episode.times)[day]))

    st.subheader("Day by day, with the time in range", anchor=False)
    draw(visit.kept("calendar", None, lambda: calendar_figure(visit.episode)), "glucose.calendar", open_day)


def _receipt_line(visit: GlucoseVisit) -> None:
    if receipt := visit.receipt:
        left_out = " Some rows were left out." * bool(receipt.left_out)
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            say(f"Read as {receipt.format}, {receipt.facts.get('Period', '')}.{left_out}")
            st.button("See the receipt", on_click=visit.choose, kwargs={"tab": "Data"}, type="tertiary")


def _events(visit: GlucoseVisit, found: Sequence[Event]) -> None:
    world, episode, unit = visit.world(), visit.episode, visit.unit

    def open_event(event: Event) -> None:
        visit.scrolled = True
        visit.go_to(event.window or judge(world, event).window, low=event.low)

    if world.obstacle:
        say(world.obstacle, "warning")
    if not found:
        return
    helped = [event for event in found if event.gain > 0]
    if helped:
        st.subheader("Where a change would have helped most", anchor=False)
        # The best low is always among them: highs gain more, but lows are what harms.
        low = [event for event in helped if event.kind == "low"][:1]
        cards = [event for event in helped if event not in low][: CARDS - len(low)] + low
        for column, event in zip(st.columns(CARDS), sorted(cards, key=found.index), strict=False):
            lasted = duration((event.stop - event.start) * episode.step_min)
            column.button(
                f"**{SIGNS[event.kind]} to {unit.text(event.extreme_mgdl)}**, {lasted}  \n"
                f"{spelled(episode.times[event.start])}",
                key=f"glucose.event.{event.kind}.{event.start}",
                on_click=open_event,
                args=(event,),
                width="stretch",
            )
    with st.expander(f"All {len(found)} lows and highs", expanded=not helped):
        table = pd.DataFrame(
            {
                "Event": SIGNS[event.kind],
                "Start": spelled(episode.times[event.start], "%Y-%m-%d %a %H:%M"),
                "Minutes": (event.stop - event.start) * episode.step_min,
                f"Furthest ({unit.name})": float(unit.number(event.extreme_mgdl)),
                "A change could cut risk by": round(event.gain, 1),
            }
            for event in found
        )
        show_table(table.dropna(axis=1, how="all"), "glucose.events", lambda row: open_event(found[row]))
        st.caption("A row opens its what-if. Mild events, and those whose data carries none, come last.")
