"""The Preferences page's question: what changes in the world."""

from collections.abc import Sequence

import streamlit as st

from otherwise.engine.preferences.interventions import Intervention, Misfire, RemoveAction, ShiftPayoff
from otherwise.engine.preferences.problem import Problem, titles
from otherwise.pages.widgets.preferences.source import remembered

KINDS = {"A": "A: shift a payoff", "B": "B: change the transitions", "C": "C: remove an action"}


def intervention_picker(problem: Problem) -> Intervention:
    names = titles("Action", problem.action_names)
    everything = range(problem.actions)
    unanchored = [action for action in everything if action != problem.exit_action]
    whose = problem.action_names, problem.exit_action, problem.scale

    def pick(label: str, actions: Sequence[int]) -> int:
        return st.selectbox(
            label, actions, format_func=names.__getitem__, width=170, **remembered(label, whose)
        )

    with st.container(horizontal=True, gap="medium"):
        kind = st.selectbox(
            "Intervention", KINDS, format_func=KINDS.__getitem__, width=240, **remembered("kind", whose)
        )
        if kind == "A":
            action = pick("The payoff of", unanchored)
            step = float(f"{problem.scale / 10:.1g}")
            amount = st.slider(
                "changes by",
                -30 * step,
                30 * step,
                5 * step,
                step,
                "%+.3g",
                width=260,
                **remembered("amount", whose),
            )
            return ShiftPayoff(amount, action)
        if kind == "B":
            action = pick("The action", everything)
            instead = pick("leads where this would", [other for other in everything if other != action])
            percent = st.slider("this often", 0, 100, 30, 5, "%d%%", width=200, **remembered("chance", whose))
            return Misfire(action, instead, percent / 100)
        return RemoveAction(pick("No longer possible", unanchored))
