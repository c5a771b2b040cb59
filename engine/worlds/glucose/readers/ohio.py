"""The OhioT1DM study's XML: a file for each participant's training days, and one for the test days."""

import re
from xml.etree import ElementTree

import pandas as pd

from otherwise.engine.errors import InputError
from otherwise.engine.readers import limits
from otherwise.engine.readers.records import Records
from otherwise.engine.readers.sources import File
from otherwise.engine.worlds.glucose.readers.insulins import identified
from otherwise.engine.worlds.glucose.readers.log import NOT_THE_SENSOR, SHORTEST_EXTENDED_MIN, Kind, Log
from otherwise.engine.worlds.glucose.readers.screening import LONGEST_MINUTES

OPENING = r"\s*(<\?xml[^>]*>\s*)?<patient\s"  # which leaves no room for a DOCTYPE and its entities
TIME = "ts(begin)?"


def read(file: File) -> Log | None:
    if not re.match(OPENING, file.text(4096)):
        return None
    if file.content.count(b"<") > limits.ROWS:
        raise InputError(f"{file.name}: XML may have at most {limits.ROWS:,} elements.")
    try:
        patient = ElementTree.fromstring(file.text().lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"{file.name}, line {error.position[0]}: the XML is broken or cut short.") from error
    log = Log("OhioT1DM")  # the weight is 99 for everyone
    insulin = patient.get("insulin_type", "").replace("Novalog", "Novolog")
    log.insulins |= set(identified(pd.Series([insulin]))["name"]) - {""}
    last = pd.NaT
    for name in ("glucose_level", "finger_stick", "basal", "temp_basal", "bolus", "meal"):
        events = Records(
            f"{file.name}, {name}", [event.attrib for event in patient.iterfind(f"{name}/event")]
        )
        if not events.items:
            continue
        table = events.table(["ts", "ts_begin", "ts_end", "value", "dose", "carbs"])
        times = table.times(TIME, day_first=True)
        ends = (
            table.times("tsend", day_first=True)["at"]
            if table.has("tsend")
            else times["at"].sort_values().shift(-1).fillna(last)
        )
        minutes = (ends - times["at"]).dt.total_seconds() / 60
        if name == "glucose_level":
            log.add_glucose(table, times, "value", mmol=False)
            last = times["at"].max() + pd.Timedelta(minutes=5)
        elif name == "finger_stick":
            log.leave_out(table, table.text("value") != "", NOT_THE_SENSOR)
        elif name == "basal":  # a rate is listed only when it changes
            log.add(Kind.RATE, table, times, table.numbers("value"), minutes.clip(0, LONGEST_MINUTES))
            log.add(Kind.SCHEDULED, table, times, table.numbers("value"), minutes.clip(0, LONGEST_MINUTES))
        elif name == "temp_basal":
            log.add(Kind.TEMP, table, times, table.numbers("value"), minutes)
        elif name == "bolus":
            log.add(
                Kind.BOLUS,
                table,
                times,
                table.numbers("dose"),
                minutes.where(minutes >= SHORTEST_EXTENDED_MIN),
            )
        else:
            log.add(Kind.CARBS, table, times, table.numbers("carbs"))
    return log
