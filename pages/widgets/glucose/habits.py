"""The standing change that would have helped most across all days."""

import streamlit as st

from otherwise.engine.clinic.units import Unit
from otherwise.engine.errors import Unanswerable
from otherwise.engine.worlds.glucose.clinic.consensus import figures
from otherwise.engine.worlds.glucose.clinic.habits import Trial, habits
from otherwise.engine.worlds.glucose.clinic.notes import CLOSED_LOOP
from otherwise.engine.worlds.glucose.clinic.tables import outcome, side_by_side
from otherwise.engine.worlds.glucose.figures.days import profile_figure
from otherwise.engine.worlds.glucose.figures.habit import habit_figure
from otherwise.engine.worlds.glucose.report import parts
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.glucose.visit import GlucoseVisit

RUNNERS_UP = 3
UNTRIED = "Days whose data carries no what-if stay as recorded. The sidebar's rules do not apply here."


def habits_panel(visit: GlucoseVisit) -> None:
    world, place = visit.world(), st.empty()

    def search() -> list[Trial]:
        return habits(world, lambda done: place.progress(done, "Replaying each habit on every day"))

    try:
        found = visit.kept("habits", None, search)
    except Unanswerable as reason:
        say(str(reason), "plain")
        return
    finally:
        place.empty()
    if found:
        best = visit.habit = found[0]
        say(best.sentence, "answer" if best.holds else "plain")
        say(best.check, "good" if best.holds else "warning")
        _effects(visit, best, visit.unit)
    else:
        say("No one standing change helps across these days without adding time low.", "plain")
    if others := found[1 : 1 + RUNNERS_UP]:
        st.subheader("Next best, each by itself", anchor=False)
        st.html(
            parts.edits(
                [{"text": trial.sentence + " It fails the check." * (not trial.holds)} for trial in others]
            )
        )
    basal = "" if visit.episode.on_pens else ", and each 4 h of basal"
    tried = f"Tried: each meal's carb ratio and bolus timing{basal}."
    st.caption(" ".join([tried, UNTRIED, CLOSED_LOOP * visit.episode.closed_loop]))


def _effects(visit: GlucoseVisit, trial: Trial, unit: Unit) -> None:
    draw(profile_figure(visit.episode, unit, trial.after_mgdl), "profiles")
    days, numbers = st.columns([1.8, 1], gap="medium")
    with days:
        st.subheader("The days that it helps and harms", anchor=False)
        draw(habit_figure(trial), "days")
    arms = {"Before": trial.before_mgdl, "After": trial.after_mgdl}
    numbers.html(parts.table(side_by_side({name: outcome(figures(arm), unit) for name, arm in arms.items()})))
