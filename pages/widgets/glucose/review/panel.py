"""The Review tab: the changes that would have helped, the profile with them, and the causes."""

import json

import streamlit as st

from otherwise.engine.worlds.glucose.clinic.windows import window_at
from otherwise.engine.worlds.glucose.figures.days import profile_figure
from otherwise.engine.worlds.glucose.report import parts
from otherwise.engine.worlds.glucose.review import words
from otherwise.engine.worlds.glucose.review.causes import Case
from otherwise.engine.worlds.glucose.review.handout import handout
from otherwise.engine.worlds.glucose.review.period import Period, during
from otherwise.engine.worlds.glucose.review.result import Review
from otherwise.engine.worlds.glucose.spelling import spelled
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frame import say_all
from otherwise.pages.widgets.glucose.review import tuning
from otherwise.pages.widgets.glucose.review.consultation import consultation_of, period_picker, reviews
from otherwise.pages.widgets.glucose.visit import GlucoseVisit
from otherwise.pages.widgets.printing import print_button

USUAL_RULE = "The rule that the sidebar starts with is for single answers, and is left out here."
LEAD_MIN = 15  # of an example's window, before its slip


def review_panel(visit: GlucoseVisit) -> None:
    state, unit = consultation_of(visit), visit.unit

    def choose(period: Period) -> None:
        state.period, state.rows, state.now = period, None, {}

    with (bar := st.container(key="review-bar", horizontal=True, vertical_alignment="bottom", gap="xsmall")):
        period_picker(visit, "Days reviewed", state.period, choose)
    proposed, review = reviews(visit)
    say_all(words.lines(review, unit))
    if review.reason:
        return
    with bar:
        tuning.settings_in_force(visit, review)
        tuning.adder(visit, proposed)
        st.space("stretch")
        saved, page = json.dumps(review.to_json(), indent=1), handout(review, unit)
        with st.popover("Save", icon=":material/save:"):
            st.download_button("For the next visit", saved, "review.json", on_click="ignore", width="stretch")
            st.download_button(
                "The page to hand over", page, "review.html", on_click="ignore", width="stretch"
            )
        print_button("Print the page", page, "glucose.print")
    picture, numbers = st.columns([2.1, 1], gap="medium", vertical_alignment="center")
    with picture:
        changed = review.changes or review.question.rules
        draw(profile_figure(review.episode, unit, review.after_mgdl if changed else None, 230), "profiles")
    numbers.html(parts.table(words.figures_table(review, unit)))
    tuning.change_rows(visit, proposed)
    _causes(visit, review)
    unused = bool(visit.form.slider_rule) and visit.form.slider_rule == visit.usual.slider_rule
    st.caption(" ".join([*words.notes(review), USUAL_RULE * unused]))


def _causes(visit: GlucoseVisit, review: Review) -> None:
    def open_case(case: Case) -> None:
        first, event = during(visit.episode, consultation_of(visit).period)[1], case.event
        window = window_at(visit.world(), first + case.slip.row - LEAD_MIN // visit.episode.step_min)
        visit.scrolled = True
        visit.go_to(window, low=event.low and (first + event.start, first + event.stop))

    st.subheader("Why glucose left the range", anchor=False)
    for count in review.causes.counts:
        name, told, hours, example = st.columns([1.3, 1.7, 1.9, 1.1], vertical_alignment="center")
        name.markdown(f"**{count.cause.capitalize()}**", help=words.PLAINLY[count.cause])
        told.text(words.counted(count))
        hours.text(f"Avoiding it saves {words.saved(count)}")
        example.button(
            spelled(review.episode.times[count.example.event.start]),
            key=f"glucose.cause.{count.cause.name}",
            on_click=open_case,
            args=(count.example,),
            icon=":material/arrow_forward:",
            icon_position="right",
            type="tertiary",
        )
    st.caption(words.unexplained(review.causes))
