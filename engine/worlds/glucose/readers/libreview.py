"""LibreView's table of records. The words are in the account's language; the columns' order is not."""

import re

import pandas as pd

from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.table import Table, find_table, table_under
from otherwise.engine.worlds.glucose.readers.insulins import LONG_WORDS
from otherwise.engine.worlds.glucose.readers.log import EXCHANGES, NOT_THE_SENSOR, Kind, Log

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
CALCULATOR = {
    "meal": ("mealinsulin.*", 12),
    "correction": ("correctioninsulin.*", 13),
    "change": ("userchange.*", 14),
}
NAMED = {  # whose columns may then stand in any order: as in COLUMNS and CALCULATOR
    "French": "horodatage.* typedenreg.* historique.* .*rapidesans.* .*rapideunit.* alimentationsans.* "
    "glucidesgram.* glucidesport.* .*longuesans.* .*longueunit.* insulinerepas.* correction.* "
    "insulinemodif.*",
    "German": ".*zeitstempel aufzeichnungstyp glukosewertverlauf.* nichtnum.*schnell.* schnellwirk.* "
    "nichtnum.*nahrung.* kohlenhydrategramm kohlenhydrateport.* nichtnum.*depot.* depotinsulin.* "
    "mahlzeiteninsulin.* korrekturinsulin.* insulinnderung.*",
}
SAMPLE_ROWS = 20


def read(sheet: Sheet, day_first: bool | None) -> Log | None:
    found = _table(sheet)
    if found is None:
        return None
    table, column = found
    log = Log("LibreView")
    table = table[table.text(column["type"]) != ""]
    kind = table.numbers(column["type"])
    history = (kind <= 1) & (table.text(column["history"]) != "")  # the older clinic report files it under 1
    log.leave_out(table, kind.isin([1, 2]) & ~history, NOT_THE_SENSOR)
    times = table.times(column["time"], day_first=day_first)
    log.add_glucose(table[history], times, column["history"])

    calculated = pd.concat([table.numbers(column[name]) for name in CALCULATOR], axis=1).sum(
        axis=1, min_count=1
    )
    servings = table.numbers(column["servings"])
    grams = table.numbers(column["carbs"]).fillna(servings * table.numbers("gramsofcarbsperserving"))
    log.add_unknown(Kind.CARBS, table, times, grams.isna() & (servings > 0), EXCHANGES)
    amounts = {
        Kind.BOLUS: (table.numbers(column["rapid"]).fillna(calculated), "some_rapid"),
        Kind.CARBS: (grams, "some_food"),
        Kind.LONG_ACTING: (table.numbers(column["long"]), "some_long"),
    }
    for what, (values, mark) in amounts.items():
        marked = ~table.text(column[mark]).isin(["", "0", "0.0"])
        log.add(what, table, times, values[values.notna() | marked])
    return log


def _table(sheet: Sheet) -> tuple[Table, dict[str, str | int]] | None:
    english: dict[str, str | int] = {name: keys for name, (keys, _) in (COLUMNS | CALCULATOR).items()}
    if (table := find_table(sheet, "recordtype", "historicglucose.*")) is not None:
        return table, english
    for names in map(str.split, NAMED.values()):
        if (table := find_table(sheet, *names)) is not None:
            return table, dict(zip(english, names, strict=True))
    for number, keys in enumerate(sheet.top):
        for history in (4, 3, 2, 5):
            if len(keys) >= history + 9 and _fits(sheet[number : number + SAMPLE_ROWS], history):
                table = table_under(sheet, number)
                places = english | {name: history + far for name, (_, far) in COLUMNS.items()}
                if history >= 4 and len(keys) >= history + 15:
                    places |= {name: history + far for name, (_, far) in CALCULATOR.items()}
                if re.search(
                    LONG_WORDS, table.title(history + 6).lower()
                ):  # the desktop program has no servings
                    places |= {"servings": "servings", "some_long": history + 6, "long": history + 7}
                if history == 2:  # the older clinic report has the grams of a serving
                    places |= {"some_long": history + 8, "long": history + 9}
                return table, places
    return None


def _fits(top: Sheet, history: int) -> bool:
    """In any script: a time, a one-digit type, and two columns whose titles end in the same unit."""
    one, other = top.row(0)[history : history + 2]
    if "/" not in one or "/" not in other or one[-3:] != other[-3:] or len(top) < 2:
        return False
    units = ["(" in title for title in top.row(0)[history + 2 : history + 9]]
    if any(units) and not (units[1] and units[3]):  # a column was added or removed: insulin is elsewhere
        return False
    time, kind = (top[1:].column(history - distance) for distance in (2, 1))
    return bool((time.str.contains(r"\d[:.]\d\d") & kind.str.fullmatch(r"\d([.,]0+)?")).mean() > 0.5)
