"""What the clinician has made of a review. It holds dates and doses, so it stays out of the address."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date

import streamlit as st

from otherwise.engine.worlds.glucose.clinic.consensus import dates
from otherwise.engine.worlds.glucose.review.changes import Change, Kind
from otherwise.engine.worlds.glucose.review.period import Period, during, latest
from otherwise.engine.worlds.glucose.review.result import Review, ReviewQuestion, SavedReview
from otherwise.engine.worlds.glucose.review.reviewing import Reviewer, reviewer
from otherwise.pages.widgets.frame import working
from otherwise.pages.widgets.glucose.visit import GlucoseVisit

REMEMBERED = 3  # periods, each with its twin


@dataclass(eq=False)
class Consultation:
    period: Period
    locked: tuple[Kind, ...] = ()
    now: dict[str, str | float] = field(default_factory=dict)
    rows: dict[Change, bool] | None = None  # each change, and whether it is on; None until one is touched
    refusal: str | None = None
    periods: tuple[Period, Period] | None = None  # that the next visit compares
    saved: SavedReview | None = None
    reviewers: dict[Period, Reviewer] = field(default_factory=dict)


def consultation_of(visit: GlucoseVisit) -> Consultation:
    return visit.kept("consultation", None, lambda: Consultation(latest(visit.episode)))


def reviewer_of(visit: GlucoseVisit, period: Period) -> Reviewer:
    known = consultation_of(visit).reviewers
    if period not in known:
        with working("Fitting a twin to these days"):
            whole = during(visit.episode, period)[0] is visit.episode
            known[period] = reviewer(visit.world() if whole else visit.episode, period)
    known[period] = known.pop(period)
    while len(known) > REMEMBERED:
        del known[next(iter(known))]
    return known[period]


def reviews(visit: GlucoseVisit) -> tuple[Review, Review]:
    """The engine's, and the one that is shown. The rule that the page starts with is for single answers."""
    state, asked = consultation_of(visit), visit.form.asked()
    own, place = reviewer_of(visit, state.period), st.empty()
    rules = tuple(rule for rule in asked.rules if rule not in visit.usual.slider_rule)
    question = ReviewQuestion(locked=state.locked, now=state.now, rules=rules, settings=asked.settings)  # type: ignore[arg-type]

    def progress(done: float) -> None:
        place.progress(done, "Replaying the weeks under other settings")

    with working():
        proposed = shown = visit.kept(
            "proposed", (state.period, question), lambda: own.review(question, progress)
        )
        if state.rows is not None and not proposed.reason:
            edited = question.model_copy(update={"changes": tuple(c for c, on in state.rows.items() if on)})
            shown = visit.kept("edited", (state.period, edited), lambda: own.review(edited))
    place.empty()
    return proposed, replace(shown, checks=proposed.checks)


def period_picker(visit: GlucoseVisit, label: str, period: Period, then: Callable[[Period], object]) -> None:
    """While only its first day is picked, the period stays as it was."""
    first, last = dates(visit.episode.times)[[0, -1]].tolist()
    key = f"glucose.period.{label}.{id(visit)}.{period}"

    def picked() -> None:
        days: tuple[date, ...] = st.session_state[key]
        if len(days) == 2:
            then((days[0], days[1]))

    st.date_input(label, period, first, last, key=key, on_change=picked, format="YYYY-MM-DD", width=230)
