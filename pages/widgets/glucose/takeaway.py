"""Taking an answer away, and checking it in the stock simulator. Files are made only when asked for."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from otherwise.engine import report, verify
from otherwise.engine.clinic.units import Unit
from otherwise.engine.errors import InputError
from otherwise.engine.explanation import Explanation
from otherwise.engine.saved import to_bytes
from otherwise.engine.worlds.glucose.clinic.tables import to_csv
from otherwise.engine.worlds.glucose.virtual import VirtualPatient
from otherwise.engine.worlds.glucose.world import GlucoseWorld
from otherwise.pages.widgets.frame import say
from otherwise.pages.widgets.glucose.choices import VIEW, chosen
from otherwise.pages.widgets.glucose.visit import Visit


def take_away(visit: Visit, world: GlucoseWorld, explanation: Explanation, unit: Unit) -> None:
    view = chosen().model_dump(include=set(VIEW))
    files: list[tuple[str, str, str, Callable[[], str | bytes]]] = [
        ("Report to print", "print", "html", lambda: report(explanation, unit, visit.habit)),
        ("CSV", "table", "csv", lambda: to_csv(explanation, unit)),
        ("Save, to reopen", "save", "json", lambda: to_bytes(replace(explanation, view=view))),
    ]
    with st.container(horizontal=True):
        for label, icon, ending, make in files:
            st.download_button(
                label,
                make,
                f"what-if.{ending}",
                on_click="ignore",
                icon=f":material/{icon}:",
                type="primary" if ending == "html" else "secondary",
            )
        asked = isinstance(world.patient, VirtualPatient) and st.button(
            "Verify in simglucose", icon=":material/verified:"
        )
    if asked:
        try:
            with st.spinner("Replaying both arms in simglucose...", show_time=True):
                difference = verify(explanation) / unit.mgdl
        except InputError as error:
            say(str(error), "error")
        else:
            say(
                f"The largest difference from stock simglucose is {difference:.2g} {unit.name}.",
                "good",
            )
