"""The Next visit tab: two periods side by side, and what came of a saved review."""

from datetime import date

import streamlit as st

from otherwise.engine.errors import InputError
from otherwise.engine.readers import File
from otherwise.engine.worlds.glucose.clinic.consensus import dates_read
from otherwise.engine.worlds.glucose.figures.days import profiles_figure
from otherwise.engine.worlds.glucose.report import parts
from otherwise.engine.worlds.glucose.review import visits, words
from otherwise.engine.worlds.glucose.review.period import USUAL_DAYS, Period, settings_changed
from otherwise.engine.worlds.glucose.review.result import SavedReview
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frame import say, working
from otherwise.pages.widgets.glucose.review.consultation import consultation_of, period_picker, reviewer_of
from otherwise.pages.widgets.glucose.visit import GlucoseVisit

COLUMNS = ("First", "Second")


def next_visit_panel(visit: GlucoseVisit) -> None:
    state, episode = consultation_of(visit), visit.episode
    if len(days := dates_read(episode)) < 2 * visits.FEWEST_DAYS:
        say(
            f"Two periods need {2 * visits.FEWEST_DAYS} days with readings; these files hold {len(days)}.",
            "plain",
        )
        return
    first, second = state.periods or _halves(visit)

    def choose(first: Period, second: Period) -> None:
        state.periods = first, second

    def split_at(day: date | None) -> None:
        state.periods = visits.around(day, episode) if day else None

    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        period_picker(visit, "First period", first, lambda period: choose(period, second))
        period_picker(visit, "Second period", second, lambda period: choose(first, period))
        if changed := [day for day in settings_changed(episode) if days[0] < day <= days[-1]]:
            at = second[0] if second[0] in changed and first[1] + visits.DAY == second[0] else None
            split = visit.bound("changed", at, split_at)
            st.selectbox(
                "Settings changed on", changed, None, _day, placeholder="Choose a day", width=165, **split
            )
        st.space("stretch")
        _saved_review(visit)
    with st.container():
        if state.refusal:
            say(state.refusal, "error")
        state.refusal = None
        if state.saved:
            _follow_up(visit, state.saved)
    reviewers = reviewer_of(visit, first), reviewer_of(visit, second)
    with working():
        both = visit.kept("compared", (first, second), lambda: visits.compared(*reviewers))
    say(words.outcome(both.figures), "plain" if state.saved else "answer")
    arms = {
        f"{name}: {words.period(own)}": (own.times, own.sensor_mgdl)
        for name, own in zip(COLUMNS, both.episodes, strict=True)
    }
    draw(profiles_figure(arms, visit.unit, 230, "The first's median"), "periods")
    figures, causes = st.columns(2, gap="large")
    figures.html(parts.table(words.difference_table(both.figures, COLUMNS, visit.unit)))
    if counted := words.causes_table(both, COLUMNS):
        causes.html(parts.table(counted, "Lows and highs a week"))


def _day(day: date) -> str:
    return f"{day:%d %b %Y}"


def _halves(visit: GlucoseVisit) -> tuple[Period, Period]:
    """Of the last four weeks' worth of days with readings."""
    days = dates_read(visit.episode)[-USUAL_DAYS:].tolist()
    return (days[0], days[len(days) // 2 - 1]), (days[len(days) // 2], days[-1])


def _saved_review(visit: GlucoseVisit) -> None:
    state, key = consultation_of(visit), f"glucose.saved-review.{id(visit)}"

    def take() -> None:
        state.saved = None
        if upload := st.session_state[key]:
            try:
                saved = visits.saved_review(File(upload.name, upload.getvalue()))
                after, start = visits.since(saved, visit.episode), dates_read(visit.episode)[0].item()
            except InputError as error:
                state.refusal = str(error)
                return
            state.saved = saved
            if (saved.last_day - start).days + 1 >= visits.FEWEST_DAYS:
                state.periods = (max(saved.first_day, start), saved.last_day), after

    with st.popover("A saved review", icon=":material/upload:"):
        st.file_uploader("The review.json of the last visit", "json", key=key, on_change=take)


def _follow_up(visit: GlucoseVisit, saved: SavedReview) -> None:
    now = reviewer_of(visit, visits.since(saved, visit.episode))
    with working():
        since = visit.kept("followed", saved, lambda: visits.followed_up(saved, now))
    say(f"Since the review of {_day(saved.last_day)}: {words.outcome(since.figures).lower()}", "answer")
    changes, figures = st.columns([1, 1.2], gap="large")
    changes.html(parts.edits([{"text": text} for text in words.followed(since) or ["It changed nothing."]]))
    figures.html(parts.table(words.follow_up_table(since, visit.unit)))
