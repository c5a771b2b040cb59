"""Looking further: other kinds of answer, what the rules cost, and how it fares without hindsight."""

import streamlit as st

from otherwise.engine.explanation import Explanation
from otherwise.engine.worlds.glucose import words
from otherwise.engine.worlds.glucose.clinic.alternatives import kinds, rule_costs
from otherwise.engine.worlds.glucose.clinic.hindsight import hindsight
from otherwise.engine.worlds.glucose.report import parts
from otherwise.pages.widgets.frame import say, working
from otherwise.pages.widgets.glucose.visit import GlucoseVisit
from otherwise.pages.widgets.policies import policy_named

STURDY = 0.9  # of the replays


def further(visit: GlucoseVisit, shown: Explanation) -> None:
    """Each is worked out only while it is open."""
    for title, fill in (
        ("Other kinds of answer: earlier, more, basal", _kinds),
        ("What each rule costs", _costs),
        ("Would it have helped without hindsight?", _hindsight),
    ):
        with st.expander(title, key=f"glucose.{fill.__name__}", on_change="rerun") as fold:
            if fold.open:
                with working():
                    fill(visit, shown)


def _kinds(visit: GlucoseVisit, shown: Explanation) -> None:
    question = visit.question().but(size=0)
    question = question.but(settings=question.settings | {"only": None})
    answers = visit.kept(
        "kinds", question, lambda: kinds(visit.world(), question, policy_named("glucose", question.policy))
    )
    if not answers:
        say("No kind of change helps in this window, within your rules and limits.")
    for column, (name, other) in zip(st.columns(3), answers.items(), strict=False):
        with column, st.container(border=True, height="stretch"):
            st.markdown(f"**{name}**: a gain of {other.gain:.1f}")
            st.text(words.summary(other, visit.unit))
            st.button(f"Show “{name.lower()}”", on_click=visit.adopt, args=(other.question,))


def _costs(visit: GlucoseVisit, shown: Explanation) -> None:
    policy = policy_named("glucose", shown.question.policy)
    free, *others = visit.kept("costs", shown.answer, lambda: rule_costs(visit.world(), shown, policy))
    always, rows = {text for text, _ in words.in_force(free.question, visit.unit)}, {}
    for cost in (free, *others):
        texts = [text for text, _ in words.in_force(cost.question, visit.unit) if text not in always]
        name = "All together" if len(texts) > 1 else [*texts, "No rule or limit"][0]
        rows[name] = {
            "Gain": f"{cost.gain:.2f}",
            "Cost": f"{max(cost.lost, 0):.0%}" + ", and not safe" * (not cost.safe),
        }
    st.html(parts.table(rows))
    st.caption("Each row is solved again, for the best gain from a change no larger than the one shown.")


def _hindsight(visit: GlucoseVisit, shown: Explanation) -> None:
    if not shown.distance:
        say("Nothing changes, so there is nothing to replay.")
        return
    replays = visit.kept("hindsight", shown.answer, lambda: hindsight(visit.world(), shown))
    say(
        replays.sentence,
        "good" if min(replays.helps, replays.guarded) >= STURDY * replays.draws else "warning",
    )
