"""mySugr's logbook. The words are in the app's language; the columns' order is not."""

import re

import pandas as pd

from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.table import find_table
from otherwise.engine.worlds.glucose.readers.log import GLUCOSE_UNIT, Kind, Log

PEN, CARBS = ".+(pen|stylo|pluma|penna|caneta)", r".+fa[ck]?t+[a-z]{2,3}\d+"
# Each column's English name, and how far it stands from the pen's doses.
COLUMNS = {
    "date": ("date", -4),
    "time": ("time", -3),
    "pen": ("insulininjectionunitspen", 0),
    "long": ("basalinjectionunits", 1),
    "pump": ("insulininjectionunitspump", 2),
    "meal": ("insulinmeal", 3),
    "correction": ("insulincorrection", 4),
    "temp": ("temporarybasalpercentage", 5),
}


def read(sheet: Sheet, day_first: bool | None) -> Log | None:
    table = find_table(sheet, PEN, CARBS, GLUCOSE_UNIT)
    if table is None:
        return None
    pen, english = table.position(PEN) or 0, table.has(COLUMNS["pen"][0])
    if not english and pen != 4:
        return None
    column = {name: keys if english else pen + distance for name, (keys, distance) in COLUMNS.items()}
    log = Log("mySugr")
    times = table.times(column["date"], column["time"], day_first=day_first)
    log.add_glucose(table, times, GLUCOSE_UNIT, kind=Kind.METER)
    # A dose is given twice: by what it was given with, and by what it was for.
    given, meant = (
        pd.concat([table.numbers(column[name], "U") for name in names], axis=1).sum(axis=1, min_count=1)
        for names in (("pen", "pump"), ("meal", "correction"))
    )
    log.add(Kind.BOLUS, table, times, given.where(given > 0).fillna(meant).dropna())
    log.add(Kind.LONG_ACTING, table, times, table.numbers(column["long"], "U").dropna())
    grams_a_unit = float(re.findall(r"\d+(?:[.,]\d+)?", table.title(CARBS, whole=True))[-1].replace(",", "."))
    log.add(Kind.CARBS, table, times, table.numbers(CARBS, "g").dropna() * grams_a_unit)
    log.leave_out(
        table, table.text(column["temp"]) != "", "a temporary basal, of a rate that the export lacks"
    )
    return log
