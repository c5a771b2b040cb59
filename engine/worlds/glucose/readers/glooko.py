"""Glooko's export: a table for each kind of record, under a line with the name and the date range.

Headers are in the account's language, so a table is known by its shape and by the units in its header.
English and German columns may also have been moved.
"""

import re
from itertools import takewhile

from otherwise.engine.readers.numbers import to_numbers
from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.table import Table, find_table, table_under
from otherwise.engine.worlds.glucose.readers.insulins import identified
from otherwise.engine.worlds.glucose.readers.log import (
    EXCHANGES,
    GLUCOSE_UNIT,
    NOT_THE_SENSOR,
    UNTIMED,
    Kind,
    Log,
)

TITLE = r"[^:]{2,40}: ?[\d./-]{8,10} - [\d./-]{8,10}"
OWN_COLUMNS = "cgmglucosevalue.*|cgmglukosewert.*|carbsinputg|kohlenhydrataufnahmeg|percentage|prozentsatz"
TIME, SERIAL, TYPE = "timestamp|zeitstempel", "serialnumber|seriennummer", "insulintype?"
GIVEN = "insulindelivered.*|abgegebenesinsulin.*"
LAYOUTS = (  # between the time and the serial number
    ("cgmgl.*",),
    (
        *(TYPE, "bloodglucoseinput.*|blutzuckereingabe.*", "carbsinput.*|kohlenhydrataufnahme.*"),
        *("carbsratio|kohlenhydratverh.*", GIVEN, "initialdel.*|anfngliche.*", "extendeddel.*|verzgerte.*"),
    ),
    (TYPE, "duration.*|dauer.*", "percentage|prozentsatz", "rate", GIVEN),
    ("totalbolus.*|bolusgesamt.*", "totalinsulin.*|insulingesamt.*", "totalbasal.*|basalgesamt.*"),
)
LEAST_GRAMS_A_UNIT = 2
UNUSED = "a kind of record that is not used"
EXTENDED_MIN = 240  # taken as unknown after an extended bolus


def read(sheet: Sheet, day_first: bool | None) -> Log | None:
    table = _table(sheet)
    if table is None:
        return None
    layouts = (table.arranged([TIME, *columns, SERIAL]) for columns in LAYOUTS)
    log, table = Log("Glooko"), next(filter(None, layouts), table)
    log.name_device(table.text("serial.*|serien.*").unique())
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
    elif len(keys) in (4, 5) and "bol" in keys[1] and "basa" in keys[3]:
        _day_totals(log, table, day_first)
    elif len(keys) == 4 and (
        "insul" in keys[1] + keys[3] or (identified(table.words(1))["name"] != "").any()
    ):
        insulin = table.words(1) + " " + table.words(3)
        dose = ("insul" in keys[1] + keys[3]) | (
            identified(insulin)["name"] != ""
        )  # and not another medicine
        log.leave_out(table, ~dose, UNUSED)
        log.add_injections(table, table.times(0, day_first=day_first), table[dose].numbers(2), insulin)
    elif grams := [place for place in (1, 2) if "(g)" in table.title(place).lower()]:
        carbs = table.numbers(grams[0])
        if grams[0] == 2 and len(keys) == 8:
            carbs *= table.numbers(7).fillna(1)  # servings of a food
        name = table.words(1) if grams[0] == 2 else ""
        log.add(Kind.CARBS, table, table.times(0, day_first=day_first), carbs.dropna(), tag=name)
    else:
        log.leave_out(table, table.text(0) != "", UNUSED)
    return log


def _table(sheet: Sheet) -> Table | None:
    above_data = list(takewhile(_has_no_time, map(sheet.row, range(len(sheet.top)))))
    if any(":" in row[0] and re.fullmatch(TITLE, cell) for row in above_data[:-1] for cell in row[1:3]):
        return table_under(sheet, max(number for number, row in enumerate(above_data) if row[0]))
    return find_table(sheet, TIME, OWN_COLUMNS, SERIAL)


def _has_no_time(row: list[str]) -> bool:
    return not row[0][:1].isdigit() and not any(re.match(r"\d.*\d:\d\d", cell) for cell in row)


def _boluses(log: Log, table: Table, day_first: bool | None, units: str | int, carbs: str | int) -> None:
    times = table.times(0, day_first=day_first)
    doses, grams = table.numbers(units), table.numbers(carbs)
    in_grams = not re.search(r"\((?!g)[^)]+\)", table.title(carbs).lower())
    meals = (grams > 0) & (doses > 0) & in_grams
    if meals.sum() >= 10 and (grams / doses)[meals].median() < LEAST_GRAMS_A_UNIT:
        reason = f"meals get under {LEAST_GRAMS_A_UNIT} g of carbs a unit, so the columns are not as labelled"
        log.leave_out(table, table.text(0) != "", reason)
        log.mislabelled = True
        return
    if isinstance(units, int):
        first, later = table.numbers(units + 1), table.numbers(units + 2).fillna(0)
        doses = doses.fillna(first.fillna(0) + later.where(later > 0)).fillna(first)
        later = (doses - first.fillna(doses - later)).clip(0).where(later > 0, 0).round(6)
        doses = (doses - later).round(6)
        log.add(Kind.BOLUS, table, times, later[later > 0], EXTENDED_MIN, UNTIMED)
        if (later > 0).any():
            log.facts["Extended boluses"] = (
                "have no duration in the export, so the 4 h after each are unknown"
            )
        log.add_settings(table, times, False, carb_ratio=to_numbers(table.text(4))[in_grams & (grams > 0)])
    log.add(Kind.BOLUS, table, times, doses.dropna())
    if in_grams:
        log.add(Kind.CARBS, table, times, grams.dropna())
    else:
        log.add_unknown(Kind.CARBS, table, times, grams > 0, EXCHANGES)


def _day_totals(log: Log, table: Table, day_first: bool | None) -> None:
    """An Omnipod 5's rates cover only manual mode. These hold all that was given up to their time."""
    times = table.times(0, day_first=day_first)
    midnight = times["at"].dt.normalize()
    minutes = ((times["at"] - midnight).dt.total_seconds() / 60).where(lambda since: since > 0, 1440)
    log.add(Kind.DAY_TOTAL, table, times.assign(at=midnight), table.numbers(3).dropna(), minutes)


def _basal(log: Log, table: Table, day_first: bool | None, rate: str | int, minutes: str | int) -> None:
    rates = table.numbers(rate)
    times, lasting, kind = table.times(0, day_first=day_first), table.numbers(minutes), table.words(1)
    if isinstance(rate, int):
        rates = rates.fillna(table.numbers(rate + 1) * 60 / lasting.where(lasting > 0))
    rates = rates.mask(kind.str.contains("susp|unterbr|onderbr|sosp|paus|stop"), 0)
    log.add(Kind.RATE, table, times, rates, lasting)
    log.leave_out(table, rates.isna(), "no rate that can be used; taken as unknown")
