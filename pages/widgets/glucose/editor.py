"""The row of fields that makes one change to a bolus, a meal or the basal, and takes changes back."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from otherwise.engine.errors import InputError
from otherwise.engine.worlds.glucose.clinic.scenario import SERIES, UNITS, Change, changed_episode
from otherwise.engine.worlds.glucose.words import duration
from otherwise.engine.worlds.glucose.world import GlucoseWorld
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.glucose.choices import choose, key
from otherwise.pages.widgets.glucose.visit import Visit

AMOUNT_STEPS = {"bolus": 0.05, "meal": 5.0, "basal": 0.05}
BASAL_MIN = (30, 60, 90, 120, 180, 240, 360, 480)
NEAR_MIN = 60  # a bolus this close to the window's start is offered first


def within(changes: Sequence[Change], rows: range) -> list[Change]:
    return [change for change in changes if change.step in rows or change.replaces in rows]


def editor(visit: Visit, world: GlucoseWorld, rows: range, start: int) -> list[Change]:
    """Returns the changes within the rows. Those to other hours wait until these are shown again."""
    changes = within(visit.changes, rows)
    offers = _offers(world, changes, rows, start)
    # Each change starts fresh fields; until then, what is typed in them is kept.
    turn = key(f"own.{id(visit)}.{start}.{st.session_state.get(key('turn'), 0)}")

    def keep(kept: list[Change]) -> None:
        visit.changes = kept
        choose(turn=st.session_state.get(key("turn"), 0) + 1)

    def apply(offer: Change, fields: str | None) -> None:
        change = replace(offer, amount=0)
        if fields:
            step, amount = st.session_state[f"{fields}.at"], st.session_state[f"{fields}.amount"]
            steps = st.session_state.get(f"{fields}.for", 0) // visit.episode.step_min
            change = replace(offer, step=step, amount=amount, steps=min(max(steps, 1), world.steps - step))
        try:
            changed_episode(visit.episode, [*changes, change])
        except InputError as error:
            choose(refusal=str(error))
        else:
            keep([*visit.changes, change])

    def undo(undone: Sequence[Change]) -> None:
        keep([change for change in visit.changes if all(change is not other for other in undone)])

    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        first = _first_offer(offers, changes, start, NEAR_MIN // visit.episode.step_min)
        title = st.selectbox("Change", offers, first, key=turn, persist_state="session", width=220)
        offer, fields = offers[title], f"{turn}.{title}"
        _fields(world, offer, rows, fields)
        recorded = offer.replaces is not None
        st.button("Apply" if recorded else "Add", on_click=apply, args=(offer, fields), type="primary")
        if recorded:
            st.button("Remove", on_click=apply, args=(offer, None))
        st.space("stretch")
        st.button("Undo", on_click=undo, args=(changes[-1:],), disabled=not changes)
        st.button("Reset", on_click=undo, args=(changes,), disabled=not changes)
    with st.empty():
        if refusal := st.session_state.pop(key("refusal"), None):
            say(refusal, "error")
    return changes


def _offers(world: GlucoseWorld, changes: Sequence[Change], rows: range, start: int) -> dict[str, Change]:
    """What can be changed, by its title: each as it stands now."""
    episode, offers = changed_episode(world.episode, changes), {}
    for step in rows:
        for kind in ("bolus", "meal"):
            if (amount := round(float(getattr(episode, SERIES[kind])[step]), 2)) > 0:
                title = f"{kind.title()} at {world.imputed.clock(step)}, {amount:g} {UNITS[kind]}"
                offers[title] = Change(kind, step, amount, replaces=step)
    offers |= {"A new bolus": Change("bolus", start, 1.0), "A new meal": Change("meal", start, 15.0)}
    if not episode.on_pens:
        offers["A temporary basal"] = Change("basal", start, 0.0)
    return offers


def _first_offer(offers: dict[str, Change], changes: Sequence[Change], start: int, near_steps: int) -> int:
    """What was changed last, or else the bolus nearest the window's start, or else a new one."""
    last = changes[-1] if changes else Change("bolus", start, 0)
    apart = [
        (offer.kind != last.kind, near_steps if offer.replaces is None else abs(offer.step - last.step))
        for offer in offers.values()
    ]
    return apart.index(min(apart))


def _fields(world: GlucoseWorld, offer: Change, rows: range, fields: str) -> None:
    def field(name: str, width: int) -> dict:
        return {"key": f"{fields}.{name}", "persist_state": "session", "width": width}

    st.selectbox("At", rows, rows.index(offer.step), world.imputed.clock, **field("at", 100))
    amount: dict[str, Any] = {"value": offer.amount, "step": AMOUNT_STEPS[offer.kind], "format": "%g"}
    st.number_input(f"Amount ({UNITS[offer.kind]})", **amount, **field("amount", 135))
    if offer.kind == "basal":
        st.selectbox("For", BASAL_MIN, 1, duration, **field("for", 125))
