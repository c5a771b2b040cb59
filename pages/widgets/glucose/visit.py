"""A person's recording in one browser tab, with its twin."""

from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import streamlit as st

from otherwise.engine.clinic.units import MMOL, UNITS, Unit
from otherwise.engine.episode import UNIT_FACT, Episode, Receipt
from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Question, Window
from otherwise.engine.survey import best_window, survey
from otherwise.engine.worlds.glucose.clinic.sides import LEAD_MIN
from otherwise.engine.worlds.glucose.clinic.windows import is_long, window_at
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.world import GlucoseWorld
from otherwise.pages.widgets.frame import working
from otherwise.pages.widgets.glucose.form import GlucoseForm
from otherwise.pages.widgets.visit import Visit

LONGEST_WINDOW_MIN = 24 * 60
# Where a sample's title happens. The others open where the engine finds most to gain.
WINDOWS = {"Sample: A missed bolus": (250, 270), "Sample: A late bolus": (370, 390)}


class Fitting:
    """A world being opened in a thread of its own, so that a click does not start the fit again."""

    def __init__(self, episode: GlucoseEpisode) -> None:
        self.done = 0.0
        pool = ThreadPoolExecutor(1)
        self.future = pool.submit(GlucoseWorld, episode, lambda done: setattr(self, "done", done))
        pool.shutdown(wait=False)


@dataclass(eq=False)
class GlucoseVisit(Visit[GlucoseForm]):
    scrolled: bool = False  # whether the next run starts at the top

    @property
    def unit(self) -> Unit:
        return UNITS[self.form.unit]

    @property
    def tab(self) -> str:
        overview = (is_long(self.episode) and not self.form.window) or np.isnan(self.episode.bolus_u).all()
        return self.form.tab or ("Overview" if overview else "What if")

    def world(self) -> GlucoseWorld:
        """Shows the fit's progress in the current container until it ends."""
        fitting = self.kept("fitting", None, lambda: Fitting(self.episode))
        if wait([fitting.future], timeout=0.15).not_done:
            place = st.empty()
            while wait([fitting.future], timeout=0.15).not_done:
                place.progress(float(np.clip(fitting.done, 0, 1)), "Fitting a twin to this recording")
            place.empty()
        return fitting.future.result()

    def weigh(self, weight_kg: float | None) -> None:
        self.episode = replace(self.episode, weight_kg=weight_kg)
        self.forget()

    def window(self) -> Window:
        """The chosen window, brought inside the recording."""
        world, plain = self.world(), Question(settings={"practical": True})
        start, stop = (
            self.form.window
            or WINDOWS.get(self.title)
            or self.kept("best", None, lambda: best_window(survey(world, plain)))
        )
        return window_at(world, start, min((stop - start) * self.episode.step_min, LONGEST_WINDOW_MIN))

    def question(self, own: bool | None = None) -> Question:
        """The engine's or the user's own; by default, that of the open tab."""
        question = self.form.asked().but(window=self.window())
        if not (self.tab == "Your own" if own is None else own):
            return question
        rows = self.rows()
        near = [
            edit
            for edit in self.form.changes
            if edit.start < rows.stop and rows.start < edit.stop + max(edit.shift, 0)
        ]
        settings = {
            name: value
            for name, value in question.settings.items()
            if name not in ("practical", "only", "low")
        }
        return Question(
            kind="whatif",
            window=question.window,
            edits=tuple(near),
            rules=question.rules,
            settings=settings,
            after=question.after,
        )

    def steering(self) -> Question:
        """What a search for the window goes by: the goal, the body and the limits."""
        return Question(settings=self.form.asked().settings | {"practical": True, "low": None})

    def rows(self) -> range:
        """Those on the chart, at which the user's own changes can be made."""
        (start, stop), world = self.window(), self.world()
        return range(
            max(start - LEAD_MIN // self.episode.step_min, 0),
            min(stop + world.imputed.tail_steps, world.steps),
        )

    def adopt(self, question: Question) -> None:
        """Only its rules, settings and options: the window and the user's own changes stay."""
        kept = {"window", "changes"} | (
            {"size", "edits", "policy", "policy_only", "max_distance", "only", "low"}
            if question.kind == "whatif"
            else set()
        )
        self.form = self.form.asking(question).but(**{name: getattr(self.form, name) for name in kept})

    def reopen(self, saved: Explanation) -> None:
        own = saved.question.kind == "whatif"
        self.choose(tab="Your own" if own else "What if")
        super().reopen(saved)
        if own and "edits" not in saved.view:
            self.choose(edits=self.usual.edits)

    def go_to(self, window: Window | None, **more: Any) -> None:
        """A low is named only with its own window."""
        self.choose(**{"window": window, "low": None, "tab": "What if", **more})

    def answer(self, question: Question, progress: Any = None) -> Explanation:
        with working():
            return super().answer(question)


def new_visit(episode: Episode, receipt: Receipt | None, title: str) -> GlucoseVisit:
    """A recording in mmol/L opens in it, and a pen has no basal for a rule to cut."""
    assert isinstance(episode, GlucoseEpisode)
    in_mmol = receipt and receipt.facts.get(UNIT_FACT) == MMOL.name
    form = GlucoseForm(unit="mmol/L" if in_mmol else "mg/dL", rule="none" if episode.on_pens else "suspend")
    return GlucoseVisit(episode, receipt, title, form)
