"""Nightscout's entries, treatments and profiles: as its API gives them, and as exporters' tables."""

import re

import pandas as pd

from otherwise.engine.readers.numbers import to_numbers
from otherwise.engine.readers.records import Records
from otherwise.engine.readers.sheet import TOP_ROWS, Sheet, key
from otherwise.engine.readers.table import Table, find_table
from otherwise.engine.worlds.glucose.readers.log import NOT_THE_SENSOR, Log
from otherwise.engine.worlds.glucose.readers.nightscout_profiles import add_profiles
from otherwise.engine.worlds.glucose.readers.nightscout_treatments import (
    TREATMENT,
    add_treatments,
    utc_times,
    valid,
)

FORMAT = "Nightscout"
ENTRY = ("date", "dateString", "sgv", "type", "utcOffset", "isValid", "device")
HEADLESS = ("dateString", "milliseconds", "sgv", "direction", "device")
EXPORTED_ENTRY = ("date", "time", "glucose(mgdl|mmoll)", "type", "trend")
LOWEST_READING = 13  # smaller values are the sensor's error codes


def read(sheet: Sheet, day_first: bool | None) -> Log | None:
    log = Log(FORMAT)
    if (table := _without_header(sheet)) is not None:
        _entries(log, table, day_first)
        return log
    found = False
    exported = find_table(sheet, "date", "time", "id") is not None
    day_first = _order_by_ids(sheet) if exported and day_first is None else day_first
    for section in sheet.sections("#", anywhere=False):
        if (table := find_table(section, "sgv", "date|datestring")) is not None:
            _entries(log, table, day_first)
        elif (table := find_table(section, *EXPORTED_ENTRY)) is not None:
            table = _sensor_rows(log, table)
            log.add_glucose(table, table.times("date", "time", day_first=day_first), "glucose.+")
        elif (table := find_table(section, "eventtype", "createdat|date", "insulinu?|carbsg?")) is not None:
            add_treatments(log, table, day_first)
        found |= table is not None
    return log if found else None


def read_json(records: Records) -> Log | None:
    entries, profiles = (field in records.fields for field in ("sgv", "store"))
    treatments = "eventType" in records.fields or (
        "created_at" in records.fields and not records.fields.isdisjoint(["insulin", "carbs"])
    )
    log = Log(FORMAT)
    if entries:
        _entries(log, records.table(ENTRY), None)
    if treatments:
        add_treatments(log, records.table(TREATMENT), None)
    if treatments or profiles:
        add_profiles(log, records)
    return log if entries or treatments or profiles else None


def _without_header(sheet: Sheet) -> Table | None:
    """The API's own CSV: a date, the same in Unix milliseconds, the reading."""
    top = sheet[:TOP_ROWS]
    data = top.column(0).str.match(r"\d.*\d:\d\d").to_numpy()
    has_header = data.any() and any(sum(map(bool, keys)) >= 3 for keys in sheet.top[: data.argmax()][-1:])
    if has_header or not to_numbers(top.column(1))[data].between(1e12, 4e12).any():
        return None
    return Table(HEADLESS, sheet[data.argmax() :], [key(name) for name in HEADLESS])


def _order_by_ids(sheet: Sheet) -> bool | None:
    """Exporters spell dates as their computer does, but a database id begins with its record's Unix time."""
    rows = sheet[sheet.column(6).str.fullmatch("(?i)[0-9a-f]{24}").to_numpy()][:20]
    orders = set()
    for row in map(rows.row, range(len(rows))):
        made = pd.Timestamp(int(row[6][:8], 16), unit="s")
        written = [int(number) for number in re.findall("[0-9]{1,4}", row[0])[:2]]
        orders |= {
            first for first, order in ((True, 1), (False, -1)) if written == [made.day, made.month][::order]
        }
    return orders.pop() if len(orders) == 1 else None


def _sensor_rows(log: Log, table: Table) -> Table:
    sensor = table.words("type").isin(["sgv", ""]) & (table.text("sgv|glucose.+") != "")
    log.leave_out(table, ~sensor, NOT_THE_SENSOR)
    return table[sensor]


def _entries(log: Log, table: Table, day_first: bool | None) -> None:
    table = _sensor_rows(log, valid(table))
    values = to_numbers(table.text("sgv"))
    error_code = (values < LOWEST_READING) & (values.max() >= LOWEST_READING)
    log.leave_out(table, error_code, "the sensor's error code")
    table = table[~error_code]
    counted = table.text("date").str.fullmatch(r"\d{10,13}([.,]\d+)?").all() or not table.has("datestring")
    times = utc_times(table, "date" if counted else "datestring", day_first)
    log.add_glucose(table, times, "sgv", mmol=False, source=table.text("device"))
