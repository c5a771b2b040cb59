"""xDrip's CSV, in the layout of the SiDiary program: readings in mg/dL, then treatments."""

from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.table import find_table
from otherwise.engine.worlds.glucose.readers.log import NOT_THE_SENSOR, Kind, Log


def read(sheet: Sheet, day_first: bool | None) -> Log | None:
    table = find_table(sheet, "day", "time", "udtcgms")
    if table is None:
        return None
    log = Log("xDrip")
    as_written = table.text("day").str.fullmatch(r"\d\d\.\d\d\.\d{4}").all()
    times = table.times("day", "time", day_first=True if as_written and day_first is None else day_first)
    log.add_glucose(table, times, "udtcgms", mmol=False)
    log.leave_out(table, table.text("bglevel") != "", NOT_THE_SENSOR)
    doses = log.add_noted(table, times, table.numbers("bolus", "U").dropna(), table.words("remark"))
    log.add(Kind.BOLUS, table, times, doses)
    log.add(Kind.CARBS, table, times, table.numbers("chgr", "g").dropna())
    return log
