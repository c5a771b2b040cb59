"""Glooko's export: a table for each kind of record, under a line with the name and the date range.

Headers are in the account's language, so a table is known by its shape and by the units in its header.
"""

import re
from itertools import takewhile

from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.table import Table, find_table, table_under
from otherwise.engine.worlds.glucose.readers.log import GLUCOSE_UNIT, NOT_THE_SENSOR, Kind, Log

TITLE = r"[^:]{2,40}: ?[\d./-]{8,10} - [\d./-]{8,10}"
OWN_COLUMNS = "cgmglucosevalue.*|cgmglukosewert.*|carbsinputg|kohlenhydrataufnahmeg|percentage|prozentsatz"
LEAST_GRAMS_A_UNIT = 2


def read(sheet: Sheet, day_first: bool | None) -> Log | None:
    table = _table(sheet)
    if table is None:
        return None
    log = Log("Glooko")
    keys = [name for name in table.keys if name]
    if len(keys) < 2 or not len(table):
        return log
    if re.fullmatch(GLUCOSE_UNIT, keys[1]):
        if len(keys) == 3 or table.has(".*(cgm|trend).*"):
            log.add_glucose(table, table.times(0, day_first=day_first), 1)
        else:
            log.leave_out(table, table.text(1) != "", NOT_THE_SENSOR)
    elif len(keys) >= 8 and re.fullmatch(GLUCOSE_UNIT, keys[2]):
        _boluses(log, table, day_first, units=5, carbs=3)
    elif table.has("bolustype"):
        _boluses(log, table, day_first, units="dose.*", carbs="carbs.*")
    elif len(keys) >= 6 and "%" in table.title(3):
        _basal(log, table, day_first, rate=4, minutes=2)
    elif table.has("basalrate.*"):
        _basal(log, table, day_first, rate="basalrate.*", minutes="duration.*")
    elif len(keys) == 4 and "insul" in keys[1] + keys[3] and not table.has(".*(bolus|basal).*"):
        insulin = table.words(1) + " " + table.words(3)
        log.add_injections(table, table.times(0, day_first=day_first), table.numbers(2), insulin)
    elif grams := [place for place in (1, 2) if "(g)" in table.title(place).lower()]:
        carbs = table.numbers(grams[0])
        if grams[0] == 2 and len(keys) == 8:
            carbs *= table.numbers(7).fillna(1)  # servings of a food
        name = table.words(1) if grams[0] == 2 else ""
        log.add(Kind.CARBS, table, table.times(0, day_first=day_first), carbs.dropna(), tag=name)
    else:
        log.leave_out(table, table.text(0) != "", "a kind of record that is not used")
    return log


def _table(sheet: Sheet) -> Table | None:
    above_data = list(takewhile(lambda row: not row[0][:1].isdigit(), map(sheet.row, range(len(sheet.top)))))
    if any(":" in row[0] and re.fullmatch(TITLE, cell) for row in above_data[:-1] for cell in row[1:3]):
        return table_under(sheet, max(number for number, row in enumerate(above_data) if row[0]))
    return find_table(sheet, "timestamp|zeitstempel", OWN_COLUMNS, "serialnumber|seriennummer")


def _boluses(log: Log, table: Table, day_first: bool | None, units: str | int, carbs: str | int) -> None:
    times = table.times(0, day_first=day_first)
    doses, grams = table.numbers(units), table.numbers(carbs)
    meals = (grams > 0) & (doses > 0)
    if meals.sum() >= 10 and (grams / doses)[meals].median() < LEAST_GRAMS_A_UNIT:
        reason = f"meals get under {LEAST_GRAMS_A_UNIT} g of carbs a unit, so the columns are not as labelled"
        log.leave_out(table, table.text(0) != "", reason)
        log.mislabelled = True
        return
    log.add(Kind.BOLUS, table, times, doses.dropna())
    log.add(Kind.CARBS, table, times, grams.dropna())


def _basal(log: Log, table: Table, day_first: bool | None, rate: str | int, minutes: str | int) -> None:
    rates = table.numbers(rate)
    rates = rates.mask(rates.isna() & table.words(1).str.contains("susp|unterbr"), 0)
    log.add(Kind.RATE, table, table.times(0, day_first=day_first), rates, table.numbers(minutes))
