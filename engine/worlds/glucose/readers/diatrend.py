"""The DiaTrend study's workbook a participant, with sheets of readings, boluses and, for some, basal."""

from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.table import find_table
from otherwise.engine.worlds.glucose.readers.log import Kind, Log

SHEETS = (("mgdl",), ("normal", "carbinput"), ("rate", "duration"))


def read(sheet: Sheet, day_first: bool | None) -> Log | None:
    table = next(filter(None, (find_table(sheet, "date", *columns) for columns in SHEETS)), None)
    named = sheet.name.endswith(("sheet CGM", "sheet Basal")) or (table is not None and table.has("normal"))
    if (
        table is None
        or table.has("time")
        or (not named and sum(map(bool, table.keys)) > 2 + table.has("rate"))
    ):
        return None
    log = Log("DiaTrend")
    times = table.times("date", day_first=day_first)
    log.add_glucose(table, times, "mgdl")
    log.add(Kind.BOLUS, table, times, table.numbers("normal", "U").dropna())
    log.add(Kind.CARBS, table, times, table.numbers("carbinput", "g").dropna())
    log.add_settings(
        table,
        times,
        False,
        carb_ratio=table.numbers("insulincarbratio"),
        sensitivity=table.numbers("insulinsensitivity(factor)?"),
        target=table.numbers("targetbloodglucose"),
    )
    if table.has("rate"):
        log.add(Kind.RATE, table, times, table.numbers("rate", "U/h"), table.numbers("duration") / 60_000)
    return log
