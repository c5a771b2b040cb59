"""The user's own what-ifs beside the engine's answer, pinned and compared."""

from functools import partial

import streamlit as st

from otherwise.engine.worlds.glucose.clinic.notes import low_warning
from otherwise.engine.worlds.glucose.clinic.tables import scenarios_table
from otherwise.engine.worlds.glucose.figures.comparison import comparison_figure
from otherwise.engine.worlds.glucose.report import parts
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.glucose import answer
from otherwise.pages.widgets.glucose.editor import editor
from otherwise.pages.widgets.glucose.takeaway import take_away
from otherwise.pages.widgets.glucose.visit import GlucoseVisit


def own_panel(visit: GlucoseVisit) -> None:
    question = visit.question(own=True)
    own, engines = answer.answered(visit, question), visit.answer(visit.question(own=False))
    if not engines.examined:
        answer.headline(visit, engines)
        return
    with st.container():
        editor(visit, question.edits)
    if question.edits:
        answer.headline(visit, own)
    else:
        say("Change a bolus, a meal or the basal above. Your what-if appears beside the engine's answer.")
    draw(
        comparison_figure(engines, visit.unit, visit.form.overlay, own if own.examined else None, 310), "own"
    )
    answer.caveats(visit, own if question.edits else engines)

    def pin() -> None:
        visit.pins += [question] * (question not in visit.pins)

    def unpin() -> None:
        visit.pins = visit.pins[:-1]

    changed, pinned = bool(question.edits) and own.found, question in visit.pins
    with st.container(horizontal=True):
        st.button("Pin this scenario", on_click=pin, disabled=pinned or not changed, icon=":material/keep:")
        if visit.pins:
            st.button("Remove the last pin", on_click=unpin, type="tertiary")
    scenarios = {"The engine's answer": engines}
    for number, asked in enumerate(visit.pins, 1):
        scenarios[f"Pin {number}"] = visit.kept(f"pin {number}", asked, partial(visit.answer, asked))
    if changed and not pinned:
        scenarios["Your what-if"] = own
    warnings = {name: low_warning(scenario, visit.unit) for name, scenario in scenarios.items()}
    st.html(parts.scenarios(scenarios_table(scenarios, visit.unit), warnings, visit.unit))
    if changed:
        take_away(visit, own)
