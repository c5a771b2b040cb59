"""The engine's answer: what is in force, a sentence, both arms, and its figures."""

import streamlit as st

from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Question
from otherwise.engine.wording import capitalised
from otherwise.engine.worlds.glucose import words
from otherwise.engine.worlds.glucose.clinic import notes
from otherwise.engine.worlds.glucose.clinic.consensus import figures
from otherwise.engine.worlds.glucose.clinic.sides import insulin_changed_u, sides
from otherwise.engine.worlds.glucose.clinic.tables import before_and_after
from otherwise.engine.worlds.glucose.figures.comparison import comparison_figure
from otherwise.engine.worlds.glucose.report import parts
from otherwise.engine.worlds.glucose.spelling import spelled
from otherwise.pages.widgets.controls import frontier_chart, in_force
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frame import say, say_all
from otherwise.pages.widgets.glucose.visit import GlucoseVisit


def answered(visit: GlucoseVisit, question: Question) -> Explanation:
    """What is in force comes first, so that it can be taken away even if it is refused."""
    told = words.in_force(known.question if (known := visit.known(question)) else question, visit.unit)
    in_force(visit, told, [capitalised(words.SETTINGS["practical"])])
    return visit.answer(question)


def headline(visit: GlucoseVisit, explanation: Explanation) -> None:
    say_all(words.lines(explanation, visit.unit))


def both_arms(
    visit: GlucoseVisit, explanation: Explanation, height: int, own: Explanation | None = None
) -> None:
    draw(comparison_figure(explanation, visit.unit, visit.form.overlay, own, height), "comparison")


def caveats(visit: GlucoseVisit, explanation: Explanation) -> None:
    """What the chart takes for granted."""
    place, form = st.container(key="caveats"), visit.form
    moved = form.rule != "none" and form.below_mgdl != visit.usual.below_mgdl
    ruled = {*explanation.answer.governed, *(conflict.overruled for conflict in explanation.answer.conflicts)}
    if moved and explanation.examined and not form.quiet_nights and 0 not in ruled:
        where = "up to the horizon" if form.lasting else "in the window"
        place.caption(
            f"The rule never acts: {where}, the sensor stays at {visit.unit.text(form.below_mgdl)} or more."
        )
    for caveat in notes.caveats(explanation):
        place.caption(caveat)


def details(visit: GlucoseVisit, explanation: Explanation) -> None:
    changes, outcomes = st.columns(2, gap="large")
    before, after = sides(explanation, explanation.window[0])
    with changes:
        if len(edits := words.edits(explanation)) > 1:
            st.subheader("What changes", anchor=False)
            st.html(parts.edits(edits))
        if explanation.frontier:
            st.subheader("Gain against change", anchor=False, help="Click a point to see that answer.")
            size = "Insulin added, removed or moved (U)", insulin_changed_u(explanation)
            frontier_chart(
                visit, explanation, "Gain in reward" if visit.form.goal == "paper" else "Fall in risk", size
            )
    with outcomes:
        period = " to ".join(spelled(time, "%a %H:%M") for time in before.times[[0, -1]])
        st.subheader(f"Before and after, {period}", anchor=False)
        bars = [
            parts.range_bar(read, title=title)
            for title, side in (("Before", before), ("After", after))
            if (read := figures(side.glucose_mgdl))
        ]
        st.html("".join(bars) + str(parts.table(before_and_after(explanation, visit.unit))))
    say(" ".join(notes.assumptions(explanation, visit.unit)), "quiet")
