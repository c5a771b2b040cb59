"""Dexcom Clarity's table of events. The words are in the account's language; the columns' order is not."""

import pandas as pd

from otherwise.engine.readers.numbers import to_numbers
from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.table import find_table
from otherwise.engine.worlds.glucose.readers.log import GLUCOSE_UNIT, NOT_THE_SENSOR, Kind, Log

TIME = ".{8,}t(hh|tt|uu)(mm|nn)ss"  # as in Timestamp (YYYY-MM-DDThh:mm:ss)
INSULIN = ".*insul.*"
CALIBRATION = "[ck]alib|talon"


def read(sheet: Sheet, day_first: bool | None) -> Log | None:
    table = find_table(sheet, TIME, GLUCOSE_UNIT)
    if table is None:
        return None
    log = Log("Dexcom Clarity")
    table = table[table.text(TIME) != ""]  # the rows above the events name the patient and set alerts
    times = table.times(TIME, day_first=day_first)
    after_time = (table.position(TIME) or 0) + 1
    event = table.words("eventtype" if table.has("eventtype") else after_time)
    subtype = table.words("eventsubtype" if table.has("eventsubtype") else after_time + 1)

    has_glucose = table.text(GLUCOSE_UNIT) != ""
    commonest = event[has_glucose & ~event.str.contains(CALIBRATION)].mode()[:1]
    reading = has_glucose & event.isin(["egv"] if (event == "egv").any() else commonest)
    log.leave_out(table, has_glucose & ~reading, NOT_THE_SENSOR)
    # Clarity sorts by the clock, which shuffles autumn's repeated hour; the transmitter's count does not.
    order = pd.DataFrame(
        {"hour": times["at"].dt.floor("h"), "count": to_numbers(table.text("transmittertime.*"))}
    )
    log.add_glucose(table.at(order[reading].sort_values(["hour", "count"]).index), times, GLUCOSE_UNIT)

    if (insulin := table.position(INSULIN)) is not None:
        log.add_injections(table, times, table.numbers(insulin).dropna(), subtype)
        log.add(
            Kind.CARBS, table, times, table.numbers("carb.*" if table.has("carb.*") else insulin + 1).dropna()
        )
    return log
