"""One training run: how it ended, and its curves."""

import streamlit as st

from otherwise.engine.counterfactual.figures import learning_figure
from otherwise.engine.counterfactual.library import saved_policies
from otherwise.engine.counterfactual.training_job import HELD_OUT_WINDOWS, Run, run_of
from otherwise.engine.jobs import Job, State
from otherwise.pages.widgets.desk import use_policy
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frame import say

MEASURES = {
    "success_rate": ("Success rate", ".0%", "The share of windows where it finds a safe, better answer."),
    "gain": ("Gain", ".2f", "The mean over all windows, with 0 where it finds none."),
    "distance": ("Distance", ".2f", "The mean size of those changes."),
}
UNHARMED = "Policies saved earlier are unharmed."


def show_training(job: Job | None) -> None:
    if job is None:
        st.write(
            "A counterfactual policy proposes the first answers, which a search then refines. Glucose and "
            "the lander come with one. Train your own to study the paper's method, or to fit it to your "
            "patients, rules or Gymnasium environment.\n\nPress Train: the curves appear here as it learns."
        )
    else:
        st.fragment(_show, run_every=1 if job.state == "running" else None)(job)


def _show(job: Job) -> None:
    state = job.state
    run = run_of(job)
    if run is None:
        say(f"The record of this training is damaged. {UNHARMED}", "error")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        _status(job, state, run)
    if state != "running" and not run.curve:
        return
    latest = run.curve.get(max(run.curve, default=0))
    for column, (measure, (title, form, meaning)) in zip(st.columns(3), MEASURES.items(), strict=True):
        with column:
            st.metric(title, format(getattr(latest, measure), form) if latest else None, help=meaning)
            draw(learning_figure(run, measure, form), f"train.{job.id}.{measure}")
    source = "your episodes" if run.own_episodes else "new simulated episodes"
    st.caption(f"The policy alone, on {HELD_OUT_WINDOWS} windows of {source} that it does not train on.")


def _status(job: Job, state: State, run: Run) -> None:
    what, rounds = f'the {run.world} policy "{run.name}"', run.recipe.rounds
    reached = f"at round {run.done:,} of {rounds:,}"
    if state == "running":
        say(f"Now training {what}, {reached}." if run.done else f"Getting ready to train {what}.")
    elif state == "done":
        say(f"Saved {what}, after {rounds:,} rounds in {run.seconds:.0f} s.", "good")
        if run.name in saved_policies(run.world) and st.button("Use this policy"):
            use_policy(run.world, run.name)
    elif state == "cancelled":
        say(f"Cancelled {what} {reached}. {UNHARMED}")
    elif state == "killed":
        say(f"The training of {what} was killed {reached}, and saved nothing. {UNHARMED}", "error")
