"""The one engine call, with progress and a way out while it takes long."""

from collections.abc import Callable
from functools import cache

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from otherwise import engine
from otherwise.engine.explanation import Explanation
from otherwise.engine.files import ASSETS
from otherwise.pages.widgets.lander.choices import choose
from otherwise.pages.widgets.lander.question import Ask
from otherwise.pages.widgets.loader import uploaded

CANCELLED = "The search was cancelled."
REMEMBERED = 8  # so that a talk steps back at once, and a rescue outlasts a look at something else


def known(ask: Ask) -> Explanation | None:
    remembered = (answer for asked, answer in st.session_state.get("lander.answers", []) if asked == ask)
    return next(remembered, None) or _prepared(ask)


def _prepared(ask: Ask) -> Explanation | None:
    """The rescues of the talk's stories were searched for in advance. They are flown anew all the same."""
    if ask.kind != "rescue" or ask.rules or uploaded("lander"):
        return None
    for rescue in _showcase():
        same_flight = np.array_equal(rescue.original["actions"], ask.world.record.flight.actions)
        if same_flight and rescue.question.settings == ask.settings:
            return rescue
    return None


@cache
def _showcase() -> list[Explanation]:
    return [engine.reopen(path) for path in (ASSETS / "showcase").glob("*.json")]


def remember(ask: Ask, explanation: Explanation) -> None:
    choose("answers", [(ask, explanation), *st.session_state.get("lander.answers", [])][:REMEMBERED])


def setback(ask: Ask) -> str | None:
    """Why this has no answer: it was cancelled, or the engine refused it."""
    asked, why = st.session_state.get("lander.setback", (None, None))
    return why if asked == ask else None


def attempt(ask: Ask, place: DeltaGenerator) -> Explanation | None:
    """Any click, on Cancel or elsewhere, starts a new run and ends this one when it next shows progress."""
    if setback(ask):
        return None
    doing = "Searching for the least that would have saved it" if ask.kind == "rescue" else "Searching"
    with place.container(key="waiting", horizontal=True, vertical_alignment="center", wrap=False):
        bar = st.progress(0.0, doing)
        st.button("Cancel", on_click=choose, args=("setback", (ask, CANCELLED)))

    def progress(share: float) -> None:
        bar.progress(min(share, 1.0), doing)

    try:
        remember(ask, _solve(ask, progress))
    except engine.InputError as error:
        choose("setback", (ask, str(error)))
    place.empty()
    return known(ask)


def _solve(ask: Ask, progress: Callable[[float], None]) -> Explanation:
    if ask.kind == "rescue":
        return engine.rescue(ask.world, rules=ask.rules, agent=ask.agent, progress=progress, **ask.settings)
    if ask.kind == "own" and ask.window:
        return engine.override(ask.world, ask.window, main=ask.main, side=ask.side, **ask.settings)
    return engine.explain(
        ask.world,
        ask.window,
        ask.rules,
        policy_only=ask.policy_only,
        policy=ask.policy,
        agent=ask.agent,
        **ask.settings,
    )
