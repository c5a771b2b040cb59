"""The clinician's hand on a review: switch a change off, resize it, add one, lock a setting or correct it."""

from functools import partial

import streamlit as st

from otherwise.engine.errors import InputError
from otherwise.engine.wording import capitalised
from otherwise.engine.worlds.glucose.review import words
from otherwise.engine.worlds.glucose.review.changes import (
    ALL_DAY,
    BY_HOUR,
    LIMITS,
    MEALS,
    Change,
    Kind,
    neutral,
)
from otherwise.engine.worlds.glucose.review.result import MOST_OWN_CHANGES, Review
from otherwise.engine.worlds.glucose.review.therapy import TYPED, clock, given
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.glucose.review.consultation import consultation_of, reviewer_of
from otherwise.pages.widgets.glucose.visit import GlucoseVisit

UNITS = {"basal": "U/h", "long_acting": "U", "meal_insulin": "g for 1 U"}


def _rows(visit: GlucoseVisit, proposed: Review) -> dict[Change, bool]:
    rows = consultation_of(visit).rows
    return dict.fromkeys(proposed.changes, True) if rows is None else rows


def _kinds(visit: GlucoseVisit) -> list[Kind]:
    return reviewer_of(visit, consultation_of(visit).period).kinds()


def _sizes(change: Change, proposed: Review) -> list[float]:
    """Every twentieth, as far as the device can be set to it."""
    (least, most), setting = LIMITS[change.kind], proposed.therapy.get(change.kind)
    step = 5 if change.kind == "meal_timing" else 0.05
    steps = [change.resized(least + step * n) for n in range(round((most - least) / step) + 1)]
    own = [
        other
        for other in (change, *proposed.changes)
        if (other.kind, other.span) == (change.kind, change.span)
    ]
    return sorted({each.size for each in (*own, *(map(setting.dialled, steps) if setting else steps))})


def change_rows(visit: GlucoseVisit, proposed: Review) -> None:
    state, rows = consultation_of(visit), _rows(visit, proposed)

    def switch(change: Change, on: bool) -> None:
        state.rows = rows | {change: on}

    def resize(change: Change, size: float) -> None:
        state.rows = {change.resized(size) if own == change else own: on for own, on in rows.items()}

    with st.empty():
        if state.refusal:
            say(state.refusal, "error")
    state.refusal = None
    for change, on in rows.items():
        key, options = f"change.{change.kind}.{change.span}", _sizes(change, proposed)
        name, told, size = st.columns([1.25, 2, 1.1], vertical_alignment="center", gap="medium")
        name.toggle(f"**{words.title(change)}**", **visit.bound(key, on, partial(switch, change)))
        check = proposed.checks.get(change)
        values = "; ".join(words.values(change, proposed.therapy, visit.unit)) or words.amount(change)
        support = words.support(check) if check else "Your own, and not checked on other days."
        told.markdown(f"{capitalised(values)}  \n:small[:gray[{support}]]")
        size.select_slider(
            f"Size of the change: {words.title(change)}",
            options,
            format_func=partial(_size, change),
            disabled=not on,
            label_visibility="collapsed",
            **visit.bound(f"{key}.{hash(tuple(options))}", change.size, partial(resize, change)),
        )
    if rows != dict.fromkeys(proposed.changes, True):
        st.button(
            "Back to the review's own",
            on_click=setattr,
            args=(state, "rows", None),
            icon=":material/undo:",
            type="tertiary",
        )


def _size(change: Change, size: float) -> str:
    change = change.resized(size)
    return "as now" if change.size == neutral(change.kind) else words.amount(change).removesuffix(" insulin")


def adder(visit: GlucoseVisit, proposed: Review) -> None:
    state, rows = consultation_of(visit), _rows(visit, proposed)

    def add(change: Change) -> None:
        if clash := next((other for other, on in rows.items() if on and other.overlaps(change)), None):
            state.refusal = (
                f'"{words.title(clash)}" covers some of those hours. Resize it, or switch it off first.'
            )
        else:
            state.rows = {other: on for other, on in rows.items() if not other.overlaps(change)} | {
                change: True
            }

    with st.popover(
        "Add a change", icon=":material/add:", disabled=len(rows) >= MOST_OWN_CHANGES or not _kinds(visit)
    ):
        if not (kind := st.selectbox("Setting", _kinds(visit), format_func=words.NAMES.__getitem__)):
            return
        span = ALL_DAY
        if kind == "basal":
            with st.container(horizontal=True):
                span = st.selectbox("From", range(24), 0, clock), st.selectbox("To", range(1, 25), 23, clock)
        elif kind in BY_HOUR:
            span = MEALS.get(st.selectbox("Meal", ["all meals", *MEALS], format_func=str.capitalize), ALL_DAY)
        change = Change.of(kind, 10 if kind == "meal_timing" else 0.9, span)
        change = proposed.therapy[kind].dialled(change) if kind in proposed.therapy else change
        st.button("Add it", on_click=add, args=(change,), type="primary")


def settings_in_force(visit: GlucoseVisit, review: Review) -> None:
    state, unit = consultation_of(visit), visit.unit

    def correct(name: str, text: str) -> None:
        try:
            others = {other: value for other, value in state.now.items() if other != name}
            state.now, state.rows = (
                others | ({name: given(name, text, unit).text()} if text.strip() else {}),
                None,
            )
        except InputError as error:
            state.refusal = str(error)

    def lock(kinds: list[Kind]) -> None:
        state.locked, state.rows = tuple(kinds), None

    with st.popover("Settings now", icon=":material/tune:"):
        for kind, setting in review.therapy.items():
            measure = UNITS.get(kind, f"{unit.name} for 1 U")
            st.text_input(
                f"{words.NAMES[kind]} ({measure}), {words.SOURCES[setting.source]}",
                placeholder="One number, or such as 00:00 12, 06:30 9.5",
                width=460,
                **visit.bound(f"now.{kind}", setting.text(unit), partial(correct, TYPED[kind][0])),
            )
        st.pills(
            "Lock, so that the review leaves it as it is",
            _kinds(visit),
            selection_mode="multi",
            format_func=words.NAMES.__getitem__,
            **visit.bound("locked", [kind for kind in state.locked if kind in _kinds(visit)], lock),
        )
