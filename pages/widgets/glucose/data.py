"""What was read, and the patient behind the what-ifs: a virtual one, or a twin with its fit."""

import numpy as np
import streamlit as st

from otherwise.engine.clinic.units import Unit
from otherwise.engine.worlds.glucose.clinic.consensus import dates
from otherwise.engine.worlds.glucose.clinic.tables import restated
from otherwise.engine.worlds.glucose.clinic.windows import day_span, first_row, is_long
from otherwise.engine.worlds.glucose.figures.days import readings_figure
from otherwise.engine.worlds.glucose.twin import Twin
from otherwise.pages.widgets.drawing import draw
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.glucose.visit import GlucoseVisit
from otherwise.pages.widgets.loader import show_receipt

AGREEING = (0.25, 1.5)  # the fitted sensitivity over the reference


def data_panel(visit: GlucoseVisit) -> None:
    patient, unit = st.container(), visit.unit
    if visit.receipt:
        st.subheader("Receipt", anchor=False)
        show_receipt(restated(visit.receipt, unit))
    with patient:
        world = visit.world()
        if world.patient is None:
            say(world.obstacle or "", "warning")
        elif isinstance(world.patient, Twin):
            _twin(visit, world.patient, visit.window()[0], unit)
        else:
            say(
                f"This is simglucose's virtual patient {world.patient.label}, who is replayed exactly.",
                "good",
            )


def _twin(visit: GlucoseVisit, twin: Twin, step: int, unit: Unit) -> None:
    episode, weight_key = visit.episode, f"glucose.weight.{id(visit)}"
    with st.container(horizontal=True, gap="medium", vertical_alignment="bottom"):
        st.metric("The fit's error", unit.text(twin.rmse_mgdl), help="Root mean square, over all readings.")
        st.metric("Drop from 1 U, fitted", unit.text(twin.sensitivity_mgdl_per_u))
        st.metric(f"By {twin.reference_source}", unit.text(twin.reference_mgdl_per_u))
        st.metric(
            "Insulin a day", f"{twin.daily_insulin_u:.0f} U", help="An answer adds at most a fifth of it."
        )
        if pump := twin.reactions and twin.reactions.pump:
            st.metric(
                "Closed loop predicted",
                f"{max(pump.explained, 0):.0%}",
                help="The share of the variance of its hourly insulin, on days that were held out. "
                f"The time of day alone predicts {max(pump.explained_by_clock, 0):.0%}.",
            )
    if not AGREEING[0] <= twin.sensitivity_mgdl_per_u / twin.reference_mgdl_per_u <= AGREEING[1]:
        say(
            f"The twin and {twin.reference_source} disagree on insulin's strength: doubt a change's size.",
            "warning",
        )
    with st.container(horizontal=True):
        if is_long(episode):
            days = dates(episode.times)
            shown = int(np.searchsorted(days, episode.times[step].astype("datetime64[D]")))
            day = st.selectbox(
                "The fit on", days.tolist(), shown, lambda day: day.strftime("%a %d %b %Y"), width=220
            )
            step = first_row(episode, np.datetime64(day))
        st.number_input(
            "Body weight (kg), if known",
            5.0,
            350.0,
            episode.weight_kg and float(np.clip(episode.weight_kg, 5, 350)),
            1.0,
            "%g",
            key=weight_key,
            on_change=lambda: visit.weigh(st.session_state[weight_key]),
            width=220,
        )
    draw(readings_figure(episode, day_span(episode, step), unit, twin.fitted_mgdl), "fit")
    st.caption(
        "The twin follows the readings by finding miscounted and unlogged meals, so a small error "
        "does not prove its sensitivity. The band around a what-if shows the doubt about that."
    )
