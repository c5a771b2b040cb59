"""Looking further: other kinds of answer, what the rules cost, and how it fares without hindsight."""

from dataclasses import replace

import streamlit as st

from otherwise.engine.clinic.units import Unit
from otherwise.engine.counterfactual.policy import Policy
from otherwise.engine.explanation import Explanation
from otherwise.engine.reports.templates import parts
from otherwise.engine.worlds.glucose.clinic.alternatives import kinds, rule_costs
from otherwise.engine.worlds.glucose.clinic.hindsight import hindsight
from otherwise.engine.worlds.glucose.world import GlucoseWorld
from otherwise.pages.widgets.frame import say, working
from otherwise.pages.widgets.glucose.choices import choose, key, settings_choices
from otherwise.pages.widgets.glucose.visit import Visit

STURDY = 0.9  # of the replays


def further(visit: Visit, world: GlucoseWorld, shown: Explanation, policy: Policy | None, unit: Unit) -> None:
    """Each is worked out only while it is open."""
    question = replace(shown.question, window=shown.window)
    with st.expander(
        "Other kinds of answer: earlier, more, basal", key=key("kinds"), on_change="rerun"
    ) as fold:
        if fold.open:
            with working():
                _kinds(visit.kept("kinds", (question, policy), lambda: kinds(world, question, policy)), unit)
    with st.expander("What each rule costs", key=key("costs"), on_change="rerun") as fold:
        if fold.open:
            with working():
                costs = visit.kept("costs", shown.answer, lambda: rule_costs(world, shown, policy))
            rows = {
                unit.restate(cost.name): {
                    "Gain": f"{cost.gain:.2f}",
                    "Cost": f"{max(cost.lost, 0):.0%}" + ", and not safe" * (not cost.safe),
                }
                for cost in costs
            }
            st.html(parts.table(rows))
            st.caption(
                "Each row is solved again, for the best gain from a change no larger than the one shown."
            )
    with st.expander(
        "Would it have helped without hindsight?", key=key("hindsight"), on_change="rerun"
    ) as fold:
        if fold.open and not shown.distance:
            say("Nothing changes, so there is nothing to replay.")
        elif fold.open:
            with working():
                replays = visit.kept("hindsight", shown.answer, lambda: hindsight(world, shown))
            say(
                replays.sentence,
                "good" if min(replays.helps, replays.guarded) >= STURDY * replays.draws else "warning",
            )


def _kinds(answers: dict[str, Explanation], unit: Unit) -> None:
    if not answers:
        say("No kind of change helps in this window.")
    for column, (name, other) in zip(st.columns(3), answers.items(), strict=False):
        with column, st.container(border=True, height="stretch"):
            st.markdown(f"**{name}**: a gain of {other.gain:.1f}")
            st.text(unit.restate(other.summary))
            asked = settings_choices(dict(other.question.settings)) | {"size": 0}
            asked["clicked"] = other.distance, other.gain
            st.button(f"Show “{name.lower()}”", on_click=choose, kwargs=asked)
