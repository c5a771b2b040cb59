"""The user's own what-ifs: change a bolus, a meal or the basal, then pin and compare."""

import numpy as np
import streamlit as st

from otherwise.engine.clinic.notes import low_warning
from otherwise.engine.clinic.scenario import (
    LARGEST,
    SERIES,
    UNITS,
    Change,
    Kind,
    changed_episode,
    own_what_if,
)
from otherwise.engine.clinic.sides import first_shown, has_what_if
from otherwise.engine.clinic.tables import scenarios_table
from otherwise.engine.clinic.units import Unit
from otherwise.engine.errors import InputError
from otherwise.engine.explanation import Explanation
from otherwise.engine.figures.glucose import comparison_figure
from otherwise.engine.report.templates import parts
from otherwise.engine.worlds.glucose.words import duration
from otherwise.engine.worlds.glucose.world import GlucoseWorld
from otherwise.pages.widgets.frame import chart, say, working
from otherwise.pages.widgets.glucose import answer
from otherwise.pages.widgets.glucose.choices import choose, chosen, key
from otherwise.pages.widgets.glucose.takeaway import take_away
from otherwise.pages.widgets.glucose.visit import Visit

NEW: dict[Kind, str] = {"bolus": "A new bolus", "meal": "A new meal", "basal": "A temporary basal"}
FIRST_AMOUNTS = {"bolus": 1.0, "meal": 15.0, "basal": 0.0}
AMOUNT_STEPS = {"bolus": 0.05, "meal": 5.0, "basal": 0.05}
BASAL_MIN = (30, 60, 90, 120, 180, 240, 360, 480)


def own_panel(visit: Visit, world: GlucoseWorld, engines: Explanation, unit: Unit) -> None:
    if not has_what_if(engines):
        answer.headline(engines, unit)
        return
    rows = range(first_shown(engines), min(len(engines.original["actions"]), world.steps))
    # Changes to other hours of the recording wait there, for when those are shown again.
    changes = [change for change in visit.changes if change.step in rows or change.replaces in rows]
    _editor(visit, world, rows, engines.window[0], changes)
    with working():
        own = own_what_if(world, changes, engines.window, **engines.question.settings)
    if changes:
        answer.headline(own, unit)
    else:
        say("Change a bolus, a meal or the basal above. Your what-if appears beside the engine's answer.")
    chart(comparison_figure(engines, unit, chosen().overlay, own if has_what_if(own) else None, 365), "own")
    answer.caveats(engines, unit)

    def pin() -> None:
        visit.pins[f"Pin {len(visit.pins) + 1}"] = own

    def undo(undone: list[Change]) -> None:
        visit.changes = [change for change in visit.changes if all(change is not other for other in undone)]

    mine = {"Your what-if": own} if changes and own.found else {}
    with st.container(horizontal=True):
        st.button("Undo", on_click=undo, args=(changes[-1:],), disabled=not changes, icon=":material/undo:")
        st.button(
            "Reset", on_click=undo, args=(changes,), disabled=not changes, icon=":material/restart_alt:"
        )
        st.button("Pin this scenario", on_click=pin, disabled=not mine, icon=":material/keep:")
        if visit.pins:
            st.button("Remove the last pin", on_click=visit.pins.popitem, type="tertiary")
    scenarios = {"The engine's answer": engines} | visit.pins | mine
    st.html(
        parts.scenarios(
            scenarios_table(scenarios, unit), {name: low_warning(x) for name, x in scenarios.items()}, unit
        )
    )
    if mine:
        take_away(visit, world, own, unit)


def _editor(visit: Visit, world: GlucoseWorld, rows: range, start: int, changes: list[Change]) -> None:
    episode, clock = changed_episode(visit.episode, changes), world.chart.clock
    items: dict[str, tuple[Kind, int | None, float]] = {}
    for step in rows:
        for kind in ("bolus", "meal"):
            if (amount := getattr(episode, SERIES[kind])[step]) >= 0.005:
                items[f"{kind.title()} at {clock(step)}, {round(amount, 2):g} {UNITS[kind]}"] = (
                    kind,
                    step,
                    amount,
                )
    pumped = world.chart.usual_basal_u_per_h or visit.episode.long_acting_u is None
    items |= {
        title: (kind, None, FIRST_AMOUNTS[kind]) for kind, title in NEW.items() if kind != "basal" or pumped
    }
    if st.session_state.get(key("item")) not in items:
        recorded = {
            title: abs(at - start) for title, (kind, at, _) in items.items() if kind == "bolus" and at
        }
        near = [
            title for title in sorted(recorded, key=recorded.__getitem__) if recorded[title] < len(rows) / 8
        ]
        followed = [title for title, item in items.items() if item[:2] == st.session_state.get(key("edited"))]
        choose(item=[*followed, *near, NEW["bolus"]][0])

    with st.container(horizontal=True, vertical_alignment="bottom"):
        title = st.selectbox("Change", items, key=key("item"), width=230)
        kind, was_at, was = items[title]
        field = key(f"own.{title}.{rows[0]}")
        more = {"persist_state": "session", "width": 110}
        step = st.selectbox("At", rows, rows.index(was_at or start), clock, key=f"{field}.at", **more)
        amount = st.number_input(
            f"Amount ({UNITS[kind]})",
            0.0,
            LARGEST[kind],
            float(np.clip(round(was, 2), 0, LARGEST[kind])),
            AMOUNT_STEPS[kind],
            "%g",
            key=f"{field}.amount",
            **more | {"width": 140},
        )
        steps = 1
        if kind == "basal":
            minutes = st.selectbox("For", BASAL_MIN, 1, duration, key=f"{field}.for", **more | {"width": 130})
            steps = min(max(minutes // episode.step_min, 1), world.steps - step)
        change = None
        if st.button("Add" if was_at is None else "Apply", type="primary"):
            change = Change(kind, step, amount, was_at, steps)
        if was_at is not None and st.button("Remove"):
            change = Change(kind, was_at, 0, was_at)
    if change:
        try:
            changed_episode(episode, [change])
        except InputError as error:
            say(str(error), "error")
        else:
            visit.changes.append(change)
            choose(edited=(kind, step), pending={"item": None if kind != "basal" else title})
            st.rerun()
