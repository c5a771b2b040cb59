"""The engine's answer: a sentence, both arms, and its figures."""

import streamlit as st

from otherwise.engine.clinic.units import Unit
from otherwise.engine.counterfactual.policy import Policy
from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Question
from otherwise.engine.reports.templates import parts
from otherwise.engine.worlds.glucose.clinic import notes
from otherwise.engine.worlds.glucose.clinic.alternatives import ask
from otherwise.engine.worlds.glucose.clinic.consensus import figures, spelled
from otherwise.engine.worlds.glucose.clinic.sides import has_what_if, insulin_changed_u, sides
from otherwise.engine.worlds.glucose.clinic.tables import before_and_after
from otherwise.engine.worlds.glucose.figures.comparison import comparison_figure
from otherwise.engine.worlds.glucose.world import GlucoseWorld
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frame import Tone, say, working
from otherwise.pages.widgets.frontier import frontier_chart, picked
from otherwise.pages.widgets.glucose.choices import Choices, choose, chosen, settings_choices
from otherwise.pages.widgets.glucose.visit import Visit


def answered(visit: Visit, world: GlucoseWorld, question: Question, policy: Policy | None) -> Explanation:
    """A reopened explanation stands as it was saved, until the question changes."""

    def solve() -> Explanation:
        saved, visit.saved = visit.saved, None
        return saved or ask(world, question, policy)

    with working():
        return picked(visit.kept("answer", (question, policy), solve), "glucose")


def headline(explanation: Explanation, unit: Unit) -> None:
    warning, better = notes.low_warning(explanation), explanation.found and explanation.gain > 0
    with st.empty():  # holds its place, so that the chart below is not moved and drawn twice
        if warning:
            say(unit.restate(warning), "error")
    tone: Tone = "answer" if better and not warning else "plain"
    say(unit.restate(explanation.summary) or "Nothing changes.", tone)


def both_arms(
    explanation: Explanation, unit: Unit, height: int = 330, own: Explanation | None = None
) -> None:
    draw(comparison_figure(explanation, unit, chosen().overlay, own, height), "comparison")


def caveats(explanation: Explanation, unit: Unit) -> None:
    """What differs from the plain question, and what the chart takes for granted."""
    place = st.container(key="caveats")
    if asked := notes.departures(explanation.question.settings):
        with place.container(horizontal=True, vertical_alignment="center", wrap=False):
            say(unit.restate(f"Solved with {', '.join(asked.values())}."))
            st.button("Back to the defaults", on_click=choose, kwargs=settings_choices({}), type="tertiary")
    choices = chosen()
    moved = choices.rule != "none" and choices.below_mgdl != Choices().below_mgdl
    if moved and has_what_if(explanation) and 0 not in explanation.answer.governed:
        where = "up to the horizon" if choices.lasting else "in the window"
        place.caption(
            f"The rule never acts: {where}, the sensor stays at {unit.text(choices.below_mgdl)} or more."
        )
    for caveat in notes.caveats(explanation):
        place.caption(caveat)


def details(explanation: Explanation, unit: Unit) -> None:
    changes, outcomes = st.columns(2, gap="large")
    before, after = sides(explanation, explanation.window[0])
    with changes:
        if edits := explanation.answer.details.get("edits"):
            st.subheader("What changes", anchor=False)
            st.html(parts.edits(edits))
        if explanation.frontier:
            st.subheader("Gain against change", anchor=False, help="Click a point to see that answer.")
            paper = explanation.question.settings.get("goal") == "paper"
            size = "Insulin added, removed or moved (U)", insulin_changed_u(explanation)
            frontier_chart(explanation, "glucose", "Gain in reward" if paper else "Fall in risk", size)
    with outcomes:
        period = " to ".join(spelled(time, "%a %H:%M") for time in before.times[[0, -1]])
        st.subheader(f"Before and after, {period}", anchor=False)
        bars = [
            parts.range_bar(read, title=title)
            for title, side in (("Before", before), ("After", after))
            if (read := figures(side.glucose_mgdl))
        ]
        st.html("".join(bars) + str(parts.table(before_and_after(explanation, unit))))
    say(unit.restate(" ".join(notes.assumptions(explanation))), "quiet")
