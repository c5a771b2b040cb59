"""Taking an answer away, and checking it in the stock simulator. Files are made only when asked for."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from otherwise.engine.explanation import Explanation
from otherwise.engine.saved import to_bytes
from otherwise.engine.showing import verdict
from otherwise.engine.worlds.glucose.clinic.tables import to_csv
from otherwise.engine.worlds.glucose.report import report
from otherwise.engine.worlds.glucose.virtual import VirtualPatient
from otherwise.pages.widgets.frame import say, working
from otherwise.pages.widgets.glucose.visit import GlucoseVisit

VIEW = {"unit", "overlay", "changes", "edits"}  # of the form, what a question may not hold


def take_away(visit: GlucoseVisit, explanation: Explanation) -> None:
    unit, view = visit.unit, visit.form.model_dump(mode="json", include=VIEW)
    files: list[tuple[str, str, str, Callable[[], str | bytes]]] = [
        ("Report to print", "print", "html", lambda: report(explanation, unit)),
        ("CSV", "table", "csv", lambda: to_csv(explanation, unit)),
        (
            "Save, to reopen",
            "save",
            "json",
            lambda: to_bytes(replace(explanation, view=view, pins=tuple(visit.pins))),
        ),
    ]
    stock = isinstance(visit.world().patient, VirtualPatient) and not visit.form.other_body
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
        asked = stock and st.button("Verify in simglucose", icon=":material/verified:")
    if asked:
        with working("Replaying both arms in simglucose"):
            difference, passed = verdict(explanation)
        told = f"The largest difference from stock simglucose is {difference / unit.mgdl:.2g} {unit.name}."
        say(told, "good" if passed else "error")
