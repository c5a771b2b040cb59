"""The standing change that would have helped most across all days."""

import streamlit as st

from otherwise.engine.clinic.units import Unit
from otherwise.engine.errors import Unanswerable
from otherwise.engine.reports.templates import parts
from otherwise.engine.worlds.glucose.clinic.consensus import figures
from otherwise.engine.worlds.glucose.clinic.habits import Habits, Trial, habits
from otherwise.engine.worlds.glucose.clinic.notes import CLOSED_LOOP
from otherwise.engine.worlds.glucose.clinic.tables import outcome, side_by_side
from otherwise.engine.worlds.glucose.figures.days import profile_figure
from otherwise.engine.worlds.glucose.figures.habit import habit_figure
from otherwise.engine.worlds.glucose.words import duration
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.glucose.visit import Visit

RUNNERS_UP = 3
UNTRIED = "Days whose data carries no what-if stay as recorded. The sidebar's rules do not apply here."


def habits_panel(visit: Visit, unit: Unit) -> None:
    world, place = visit.world(), st.empty()

    def search() -> Habits:
        return habits(world, lambda done: place.progress(done, "Replaying each habit on every day"))

    try:
        found = visit.kept("habits", None, search)
    except Unanswerable as reason:
        found = None
        say(unit.restate(str(reason)), "plain")
    place.empty()
    if found is None:
        return
    if found.safe:
        best = visit.habit = found.safe[0]
        say(best.sentence, "answer" if best.holds else "plain")
        say(best.check, "good" if best.holds else "warning")
        _effects(visit, best, unit)
    else:
        say("No one standing change helps across these days without adding time low.", "plain")
    if others := found.safe[1 : 1 + RUNNERS_UP]:
        st.subheader("Next best, each by itself", anchor=False)
        st.html(
            parts.edits(
                [{"text": trial.sentence + " It fails the check." * (not trial.holds)} for trial in others]
            )
        )
    if refused := found.refused:
        danger = f"may add {duration(refused.searched_low_min)} of lows on the days searched"
        if found.safe:
            say(f"{refused.habit.text} would gain more, but {danger}, so it is not offered.")
        else:
            say(f"The nearest is shown, but it {danger}. {refused.sentence}", "warning")
            _effects(visit, refused, unit)
    basal = "" if visit.episode.on_pens else ", and each 4 h of basal"
    tried = f"Tried: each meal's carb ratio and bolus timing{basal}."
    st.caption(" ".join([tried, UNTRIED, CLOSED_LOOP * visit.episode.closed_loop]))


def _effects(visit: Visit, trial: Trial, unit: Unit) -> None:
    draw(profile_figure(visit.episode, unit, trial.after_mgdl), "profiles")
    days, numbers = st.columns([1.8, 1], gap="medium")
    with days:
        st.subheader("The days that it helps and harms", anchor=False)
        draw(habit_figure(trial), "days")
    arms = {"Before": trial.before_mgdl, "After": trial.after_mgdl}
    numbers.html(parts.table(side_by_side({name: outcome(figures(arm), unit) for name, arm in arms.items()})))
