"""The user's own what-ifs beside the engine's answer, pinned and compared."""

import streamlit as st

from otherwise.engine.clinic.units import Unit
from otherwise.engine.explanation import Explanation
from otherwise.engine.reports.templates import parts
from otherwise.engine.worlds.glucose.clinic.notes import low_warning
from otherwise.engine.worlds.glucose.clinic.scenario import own_what_if
from otherwise.engine.worlds.glucose.clinic.sides import first_shown, has_what_if
from otherwise.engine.worlds.glucose.clinic.tables import scenarios_table
from otherwise.engine.worlds.glucose.figures.comparison import comparison_figure
from otherwise.engine.worlds.glucose.world import GlucoseWorld
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frame import say, working
from otherwise.pages.widgets.glucose import answer
from otherwise.pages.widgets.glucose.choices import chosen
from otherwise.pages.widgets.glucose.editor import editor, within
from otherwise.pages.widgets.glucose.takeaway import take_away
from otherwise.pages.widgets.glucose.visit import Visit


def own_panel(visit: Visit, world: GlucoseWorld, engines: Explanation, unit: Unit) -> None:
    if not has_what_if(engines):
        answer.headline(engines, unit)
        return
    rows = _rows(world, engines)
    with st.container():
        changes = editor(visit, world, rows, engines.window[0])
    with working():
        own = own_what_if(world, changes, engines.window, **engines.question.settings)
    if changes:
        answer.headline(own, unit)
    else:
        say("Change a bolus, a meal or the basal above. Your what-if appears beside the engine's answer.")
    draw(comparison_figure(engines, unit, chosen().overlay, own if has_what_if(own) else None, 335), "own")
    answer.caveats(engines, unit)

    def pin() -> None:
        visit.pins[f"Pin {len(visit.pins) + 1}"] = own

    def unpin() -> None:
        visit.pins.popitem()

    changed = bool(changes) and own.found
    pinned = any(other.summary == own.summary and other.window == own.window for other in visit.pins.values())
    with st.container(horizontal=True):
        st.button("Pin this scenario", on_click=pin, disabled=pinned or not changed, icon=":material/keep:")
        if visit.pins:
            st.button("Remove the last pin", on_click=unpin, type="tertiary")
    scenarios = {"The engine's answer": engines} | visit.pins
    if changed and not pinned:
        scenarios["Your what-if"] = own
    warnings = {name: low_warning(scenario) for name, scenario in scenarios.items()}
    st.html(parts.scenarios(scenarios_table(scenarios, unit), warnings, unit))
    if changed:
        take_away(visit, world, own, unit)


def presented(visit: Visit, engines: Explanation) -> Explanation | None:
    """The user's own what-if, where they made one within the hours of this answer."""
    world = visit.world()
    changes = within(visit.changes, _rows(world, engines))
    own = own_what_if(world, changes, engines.window, **engines.question.settings) if changes else None
    return own if own and has_what_if(own) else None


def _rows(world: GlucoseWorld, engines: Explanation) -> range:
    return range(first_shown(engines), min(len(engines.original["actions"]), world.steps))
