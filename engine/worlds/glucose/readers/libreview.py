"""LibreView's table of records. The words are in the account's language; the columns' order is not."""

import re

import pandas as pd

from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.table import Table, find_table
from otherwise.engine.worlds.glucose.readers.insulins import LONG_WORDS
from otherwise.engine.worlds.glucose.readers.log import GLUCOSE_UNIT, NOT_THE_SENSOR, Kind, Log

# Each column's English name, and how far it stands from the sensor's history.
COLUMNS = {
    "time": ("(device|meter)timestamp|time", -2),
    "type": ("recordtype", -1),
    "history": ("historicglucose.*", 0),
    "some_rapid": ("nonnumericrapid.*", 2),
    "rapid": ("rapidactinginsulin.*", 3),
    "some_food": ("nonnumericfood", 4),
    "carbs": ("carbohydratesgrams", 5),
    "servings": ("carbohydratesservings", 6),
    "some_long": ("nonnumericlong.*", 7),
    "long": ("longactinginsulin.*", 8),
}
CALCULATOR = ("mealinsulin.*|mahlzeit.*", "correctioninsulin.*|korrektur.*", "userchange.*|insulinnderung.*")


def read(sheet: Sheet, day_first: bool | None) -> Log | None:
    found = _table(sheet)
    if found is None:
        return None
    table, column = found
    log = Log("LibreView")
    table = table[table.text(column["type"]) != ""]
    kind = table.numbers(column["type"])
    log.leave_out(table, kind.isin([1, 2]), NOT_THE_SENSOR)
    times = table.times(column["time"], day_first=day_first)
    log.add_glucose(table[kind == 0], times, column["history"])

    calculated = pd.concat([table.numbers(name) for name in CALCULATOR], axis=1).sum(axis=1, min_count=1)
    amounts = {
        Kind.BOLUS: (table.numbers(column["rapid"]).fillna(calculated), ["some_rapid"]),
        Kind.CARBS: (table.numbers(column["carbs"]), ["some_food", "servings"]),
        Kind.LONG_ACTING: (table.numbers(column["long"]), ["some_long"]),
    }
    for what, (values, marks) in amounts.items():
        marked = sum(~table.text(column[mark]).isin(["", "0", "0.0"]) for mark in marks) > 0
        log.add(what, table, times, values[values.notna() | marked])
    return log


def _table(sheet: Sheet) -> tuple[Table, dict[str, str | int]] | None:
    if (table := find_table(sheet, "recordtype", "historicglucose.*")) is not None:
        return table, {name: english for name, (english, _) in COLUMNS.items()}
    table = find_table(sheet, GLUCOSE_UNIT, ".*insul.*", "ket.*|cet.*|chet.*")
    history = None if table is None else table.position(GLUCOSE_UNIT)
    if table is None or history not in (3, 4) or len(table.keys) < history + 9:
        return None
    if not re.fullmatch(GLUCOSE_UNIT, table.keys[history + 1]):
        return None
    places: dict[str, str | int] = {name: history + distance for name, (_, distance) in COLUMNS.items()}
    if re.search(LONG_WORDS, table.keys[history + 6]):  # the desktop program's layout has no servings
        places |= {"servings": "servings", "some_long": history + 6, "long": history + 7}
    return table, places
