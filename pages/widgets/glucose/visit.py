"""One recording in one browser tab: its twin, what was worked out for it, and the user's own changes."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import streamlit as st

from otherwise.engine.clinic.units import MMOL
from otherwise.engine.counterfactual.survey import best_window
from otherwise.engine.episode import UNIT_FACT, Receipt, Recording
from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Window
from otherwise.engine.worlds.glucose.clinic.habits import Trial
from otherwise.engine.worlds.glucose.clinic.scenario import Change, saved_changes
from otherwise.engine.worlds.glucose.clinic.windows import gains_in, is_long, window_at
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.world import GlucoseWorld
from otherwise.pages.widgets.frame import working
from otherwise.pages.widgets.glucose.choices import (
    UNCHOSEN,
    VIEW,
    Choices,
    choose,
    chosen,
    key,
    question_choices,
    relabelled,
    settings_choices,
)
from otherwise.pages.widgets.memory import Value, kept
from otherwise.pages.widgets.talk import checked

LONGEST_WINDOW_MIN = 24 * 60


class Fitting:
    """A world being opened in a thread of its own, so that a click does not start the fit again."""

    def __init__(self, episode: GlucoseEpisode) -> None:
        self.done = 0.0
        pool = ThreadPoolExecutor(1)
        self.future = pool.submit(GlucoseWorld, episode, lambda done: setattr(self, "done", done))
        pool.shutdown(wait=False)


@dataclass(eq=False)
class Visit:
    episode: GlucoseEpisode
    receipt: Receipt | None
    opening_window: Window | None = None  # by default, the engine finds it
    changes: list[Change] = field(default_factory=list)  # the user's own, oldest first
    pins: dict[str, Explanation] = field(default_factory=dict)
    habit: Trial | None = None  # once it was looked at, the report holds it
    saved: Explanation | None = None  # reopened, and still to be shown
    _fitting: Fitting | None = None
    _kept: dict[str, tuple[Any, Any]] = field(default_factory=dict)

    def world(self) -> GlucoseWorld:
        """Shows the fit's progress in the current container until it ends."""
        fitting = self._fitting = self._fitting or Fitting(self.episode)
        place = st.empty()
        while wait([fitting.future], timeout=0.15).not_done:
            place.progress(float(np.clip(fitting.done, 0, 1)), "Fitting a twin to this recording")
        place.empty()
        with working():
            return fitting.future.result()

    def weigh(self, weight_kg: float | None) -> None:
        self.episode, self.habit, self._fitting = replace(self.episode, weight_kg=weight_kg), None, None
        self._kept.clear()

    def kept(self, name: str, depends_on: Any, make: Callable[[], Value]) -> Value:
        return kept(name, depends_on, make, self._kept)

    def window(self, world: GlucoseWorld) -> Window:
        """The chosen window, brought inside the recording."""
        start, stop = chosen().window
        if start >= stop:
            start, stop = self.opening_window or self.kept(
                "best", None, lambda: best_window(gains_in(world, None))
            )
        return window_at(world, start, min((stop - start) * self.episode.step_min, LONGEST_WINDOW_MIN))


def open_visit(source: Recording | Explanation, opening_window: Window | None) -> Visit:
    """The same visit for as long as the source is loaded. A new source starts on its own window and tab."""
    number = 0
    if isinstance(source, Recording) and len(source.episodes) > 1:
        count = len(source.episodes)
        number = st.selectbox("Episode", range(count), format_func=lambda n: f"{n + 1} of {count}", width=200)
    episode = source.episode(number) if isinstance(source, Recording) else source.episode
    assert isinstance(episode, GlucoseEpisode)
    visits = st.session_state.setdefault(key("visits"), WeakKeyDictionary()).setdefault(source, {})
    if new := number not in visits:
        visits[number] = Visit(episode, getattr(source, "receipt", None), opening_window)
        if isinstance(source, Explanation):
            _reopen(visits[number], source)
    visit = visits[number]

    last_visit, last_window = st.session_state.get(key("last"), (None, UNCHOSEN))
    if visit is not last_visit:
        if chosen().window == last_window:  # else a story or an address has just set it
            choose(window=UNCHOSEN)
        overview = is_long(episode) and chosen().window == UNCHOSEN
        choose(tab="Overview" if overview or np.isnan(episode.bolus_u).all() else "What if")
    choose(last=(visit, chosen().window))
    if new and (suited := _suited(visit)):
        choose(pending=relabelled() | suited)
        st.rerun()
    return visit


def _suited(visit: Visit) -> dict[str, Any]:
    """A recording in mmol/L opens in it, and a pen has no basal for a rule to cut."""
    suited = {}
    if visit.receipt and visit.receipt.facts.get(UNIT_FACT) == MMOL.name and chosen().unit != MMOL.name:
        suited["unit"] = MMOL.name
    if visit.episode.on_pens and chosen().rule == "suspend":
        suited["rule"] = "none"
    return suited


def _reopen(visit: Visit, saved: Explanation) -> None:
    """Runs the page again, with the sidebar set as it was for the saved question."""
    visit.changes = saved_changes(saved)
    if visit.changes:
        pending = settings_choices(dict(saved.question.settings)) | {"tab": "Your own"}
    else:
        visit.saved = replace(saved)  # a copy, or the visit would keep its own key alive
        pending = question_choices(saved.question) | {"tab": "What if"}
    pending |= {name: checked(Choices, name, saved.view[name]) for name in VIEW if name in saved.view}
    choose(last=(visit, saved.window), pending=relabelled() | pending | {"window": saved.window})
    st.rerun()


def go_to(window: Window | None) -> None:
    choose(window=window or UNCHOSEN, tab="What if", scroll=True)
