"""The row of fields that makes one change to a bolus, a meal or the basal, and takes changes back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import streamlit as st

from otherwise.engine.arrays import Array
from otherwise.engine.question import Edit, edited
from otherwise.engine.worlds.glucose import long_acting
from otherwise.engine.worlds.glucose.actions import LARGEST, UNITS
from otherwise.engine.worlds.glucose.spelling import duration
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.glucose.visit import GlucoseVisit

BASAL_MIN = (30, 60, 90, 120, 180, 240, 360, 480)
NEAR_MIN = 60  # a bolus this close to the window's start is offered first
NEW = {"A new bolus": ("bolus", 1.0), "A new meal": ("meal", 15.0), "A temporary basal": ("basal", 0.0)}


def editor(visit: GlucoseVisit, edits: Sequence[Edit]) -> None:
    """`edits` are those on the chart. Changes to other hours wait until these are shown again."""
    world, (start, _) = visit.world(), visit.window()
    plan = edited([edit for edit in edits if edit.part in world.parts], world.parts, world.actions)
    actions = np.where(np.isnan(plan), world.actions, plan)
    offers = _offers(visit, actions, long_acting.doses_u(visit.episode, edits), start)
    # Each change starts fresh fields; until then, what is typed in them is kept.
    turn = f"glucose.own.{id(visit)}.{start}.{hash(visit.form.changes)}"

    def apply(title: str, fields: str | None) -> None:
        offer, state = offers[title], st.session_state
        step, amount = (state[f"{fields}.at"], state[f"{fields}.amount"] or 0) if fields else (offer.start, 0)
        stop = min(step + max(state.get(f"{fields}.for", 0) // visit.episode.step_min, 1), world.steps)
        if title in NEW:
            beside = actions[step, world.parts.index(offer.part)] * (offer.part != "basal")
            edit = Edit(part=offer.part, start=step, stop=stop, value=amount + beside)
        else:
            edit = offer.model_copy(update={"value": amount, "shift": step - offer.start})
        if amount >= 0 and (edit.value or 0) <= LARGEST[edit.part]:
            visit.choose(changes=(*visit.form.changes, edit))
        else:
            state["glucose.refusal"] = (
                f"A {edit.part} is from 0 to {LARGEST[edit.part]:g} {UNITS[edit.part]}."
            )

    def undo(undone: Sequence[Edit]) -> None:
        visit.choose(
            changes=tuple(edit for edit in visit.form.changes if all(edit is not other for other in undone))
        )

    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        first = _first_offer(offers, edits, start, NEAR_MIN // visit.episode.step_min)
        title = st.selectbox("Change", offers, first, key=turn, persist_state="session", width=220)
        _fields(visit, offers[title], fields := f"{turn}.{title}")
        st.button(
            "Add" if title in NEW else "Apply",
            f"{turn}.apply",
            on_click=apply,
            args=(title, fields),
            type="primary",
        )
        if title not in NEW:
            st.button("Remove", f"{turn}.remove", on_click=apply, args=(title, None))
        st.space("stretch")
        st.button("Undo", on_click=undo, args=(edits[-1:],), disabled=not edits)
        st.button("Reset", on_click=undo, args=(edits,), disabled=not edits)
    with st.empty():
        if refusal := st.session_state.pop("glucose.refusal", None):
            say(refusal, "error")


def _offers(visit: GlucoseVisit, actions: Array, long_acting_u: Array, start: int) -> dict[str, Edit]:
    """What can be changed, by its title: each as it stands now."""
    world, offers = visit.world(), {}
    for step in visit.rows():
        for part in ("bolus", "meal"):
            if (amount := round(float(actions[step, world.parts.index(part)]), 2)) > 0:
                title = f"{part.title()} at {world.imputed.clock(step)}, {amount:g} {UNITS[part]}"
                offers[title] = Edit(part=part, start=step, stop=step + 1, value=amount)
        if (amount := float(long_acting_u[step])) > 0 and visit.episode.on_pens:
            title = f"Long-acting at {world.imputed.clock(step)}, {amount:g} U"
            offers[title] = Edit(part=long_acting.PART, start=step, stop=step + 1, value=amount)
    new = {
        title: Edit(part=part, start=start, stop=start + 1, value=value)
        for title, (part, value) in NEW.items()
    }
    return offers | {
        title: edit for title, edit in new.items() if edit.part != "basal" or not visit.episode.on_pens
    }


def _first_offer(offers: dict[str, Edit], edits: Sequence[Edit], start: int, near_steps: int) -> int:
    """What was changed last, or else the bolus nearest the window's start, or else a new one."""
    part, step = (edits[-1].part, edits[-1].start + edits[-1].shift) if edits else ("bolus", start)
    apart = [
        (offer.part != part, near_steps if title in NEW else abs(offer.start - step))
        for title, offer in offers.items()
    ]
    return apart.index(min(apart))


def _fields(visit: GlucoseVisit, offer: Edit, fields: str) -> None:
    def field(name: str, width: int) -> dict:
        return {"key": f"{fields}.{name}", "persist_state": "session", "width": width}

    imputed, rows = visit.world().imputed, visit.rows()
    st.selectbox("At", rows, rows.index(offer.start), imputed.clock, **field("at", 100))
    step = {"bolus": imputed.bolus_step_u, "meal": 5.0, "basal": 0.05, long_acting.PART: 1.0}[offer.part]
    amount: dict[str, Any] = {"value": offer.value, "step": step, "format": "%g"}
    st.number_input(f"Amount ({UNITS[offer.part]})", **amount, **field("amount", 135))
    if offer.part == "basal":
        st.selectbox("For", BASAL_MIN, 1, duration, **field("for", 125))
