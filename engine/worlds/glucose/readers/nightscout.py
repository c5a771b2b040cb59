"""Nightscout's entries, treatments and profiles: as its API gives them, and as exporters' tables."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from otherwise.engine.errors import InputError
from otherwise.engine.readers.numbers import to_numbers
from otherwise.engine.readers.records import Record, Records, parse_json
from otherwise.engine.readers.sheet import TOP_ROWS, Sheet, key
from otherwise.engine.readers.table import Table, find_table
from otherwise.engine.worlds.glucose.readers.insulins import identified
from otherwise.engine.worlds.glucose.readers.log import NOT_THE_SENSOR, Kind, Log
from otherwise.engine.worlds.glucose.readers.schedule import (
    Profile,
    Switch,
    sensitivity_mgdl_per_u,
    target_mgdl,
)

FORMAT = "Nightscout"
ENTRY = ("date", "dateString", "sgv", "type", "utcOffset", "isValid")
TREATMENT = (
    *("created_at", "eventType", "insulin", "carbs", "duration", "absolute", "rate", "percent", "relative"),
    *("enteredBy", "utcOffset", "isValid", "isBasalInsulin", "insulinInjections"),
)
HEADLESS = ("dateString", "milliseconds", "sgv", "direction", "device")
EXPORTED_ENTRY = ("date", "time", "glucose(mgdl|mmoll)", "type", "trend")
LOOPS = r"loop|openaps|iaps|trio|freeaps|androidaps|aaps"
LOWEST_READING = 13  # smaller values are the sensor's error codes
MALFORMED = (AttributeError, KeyError, TypeError, ValueError, IndexError, OverflowError)


def read(sheet: Sheet, day_first: bool | None) -> Log | None:
    log = Log(FORMAT)
    if (table := _without_header(sheet)) is not None:
        _entries(log, table, day_first)
        return log
    found = False
    exported = find_table(sheet, "date", "time", "id") is not None
    day_first = _order_by_ids(sheet) if exported and day_first is None else day_first
    for section in sheet.sections("#"):
        if (table := find_table(section, "sgv", "date|datestring")) is not None:
            _entries(log, table, day_first)
        elif (table := find_table(section, *EXPORTED_ENTRY)) is not None:
            table = _sensor_rows(log, table)
            log.add_glucose(table, table.times("date", "time", day_first=day_first), "glucose.+")
        elif (table := find_table(section, "eventtype", "createdat|date", "insulinu?|carbsg?")) is not None:
            _treatments(log, table, day_first)
        found |= table is not None
    return log if found else None


def read_json(records: Records) -> Log | None:
    entries, treatments, profiles = (field in records.fields for field in ("sgv", "eventType", "store"))
    log = Log(FORMAT)
    if entries:
        _entries(log, records.table(ENTRY), None)
    if treatments:
        _treatments(log, records.table(TREATMENT), None)
    for number, record in enumerate(records.items if treatments or profiles else [], 1):
        try:
            if record.get("eventType") == "Profile Switch" and record.get("isValid") is not False:
                log.switches.append(_switch(record, records.name))
            elif record.get("store") and not record.get("eventType"):
                log.profiles += _profiles(record)
        except MALFORMED as error:
            raise InputError(f"{records.name}, record {number}: the profile cannot be read.") from error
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


def _times(table: Table, column: str, day_first: bool | None) -> pd.DataFrame:
    """In UTC. An offset of 0 is what most uploaders write wherever they are, so it says nothing."""
    times = table.times(column, day_first=day_first)
    lead = table.numbers("utcoffset")
    lead = (lead.where(lead.abs().between(1, 1440)) * 60).round().astype("m8[s]")
    return times.assign(
        utc=True, offset=lead.fillna(times["offset"].where(times["offset"] != pd.Timedelta(0)))
    )


def _sensor_rows(log: Log, table: Table) -> Table:
    sensor = table.words("type").isin(["sgv", ""]) & (table.text("sgv|glucose.+") != "")
    log.leave_out(table, ~sensor, NOT_THE_SENSOR)
    return table[sensor]


def _entries(log: Log, table: Table, day_first: bool | None) -> None:
    table = _sensor_rows(log, table[_valid(table)])
    values = to_numbers(table.text("sgv"))
    error_code = (values < LOWEST_READING) & (values.max() >= LOWEST_READING)
    log.leave_out(table, error_code, "the sensor's error code")
    table = table[~error_code]
    counted = table.text("date").str.fullmatch(r"\d{10,13}([.,]\d+)?").all() or not table.has("datestring")
    log.add_glucose(table, _times(table, "date" if counted else "datestring", day_first), "sgv", mmol=False)


def _treatments(log: Log, table: Table, day_first: bool | None) -> None:
    event = table.words("eventtype")
    dosed = (table.numbers("insulinu?") > 0) | (table.numbers("carbsg?") > 0)
    table = table[(dosed | event.str.contains("temp basal|combo bolus|suspend|resume")) & _valid(table)]
    if table.has("createdat"):
        times = _times(table, "createdat", day_first)
    else:
        times = table.times("date", "time", day_first=day_first)
    event, minutes = table.words("eventtype"), table.numbers("duration")
    insulin, carbs = table.numbers("insulinu?"), table.numbers("carbsg?")
    combo = event == "combo bolus"
    named = identified(table.words("insulininjections"))
    long = named["long"] | (table.words("isbasalinsulin") == "true")
    log.insulins |= set(named["name"]) - {""}
    log.add(Kind.LONG_ACTING, table, times, insulin[long & (insulin > 0)], tag=named["kind"])
    log.add(Kind.BOLUS, table, times, insulin[~long & (insulin > 0)], minutes.where((minutes >= 30) & ~combo))
    log.add(Kind.BOLUS, table, times, (table.numbers("relative") * minutes / 60)[combo].dropna(), minutes)
    log.add(Kind.CARBS, table, times, carbs[carbs > 0], minutes.where(minutes <= 1440))

    temp = event.str.contains("temp basal")
    rate, percent = table.numbers("absolute").fillna(table.numbers("rate")), table.numbers("percent")
    relative = temp & rate.isna() & percent.notna()  # Nightscout's percent is the change: -30 leaves 70%
    if table.has("duration"):
        log.add(Kind.TEMP, table, times, rate[temp & ~relative], minutes.fillna(0))
        log.add(Kind.TEMP_FACTOR, table, times, 1 + percent[relative] / 100, minutes.fillna(0))
    else:
        log.leave_out(table, temp, "a temporary basal without its rate and duration")
    suspended = event.str.contains("suspend")[event.str.contains("suspend|resume")]
    log.add(Kind.SUSPENDED, table, times, suspended, minutes.where(minutes > 0))
    log.closed_loop |= bool(
        (event == "smb").any() or table.words("enteredby")[temp].str.contains(LOOPS).any()
    )


def _valid(table: Table) -> pd.Series:
    return table.words("isvalid") != "false"


def _profiles(record: Record) -> Iterator[Profile]:
    start = _seconds(record.get("startDate") or record.get("created_at") or 0)
    chosen = record.get("defaultProfile")
    for name, settings in record["store"].items():
        settings = {"units": record.get("units"), **settings}
        yield _profile(settings, start, name, name == chosen or len(record["store"]) == 1)


def _switch(record: Record, name: str) -> Switch:
    start, minutes = _seconds(record["created_at"]), float(record.get("duration") or 0)
    own = record.get("profileJson")
    return Switch(
        start=start,
        end=start + minutes * 60 if minutes > 0 else np.inf,
        name=str(record.get("profile")),
        factor=_within(record.get("percentage") or 100, 1, 1000) / 100,
        profile=_profile(parse_json(own, name), start, "", True) if own else None,
    )


def _profile(settings: Record, start: float, name: str, chosen: bool) -> Profile:
    zone = None
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        zone = ZoneInfo(str(settings.get("timezone")).replace("ETC/", "Etc/"))
    mmol = "mmol" in str(settings.get("units")).lower()
    low, high = (dict(_daily(settings.get(side))) for side in ("target_low", "target_high"))
    return Profile(
        start,
        name,
        chosen,
        zone,
        basal=tuple((at, _within(rate, 0, 35)) for at, rate in _daily(settings.get("basal"))),
        carb_ratio=tuple((at, _within(grams, 0.1, 500)) for at, grams in _daily(settings.get("carbratio"))),
        sensitivity=tuple(
            (at, _within(sensitivity_mgdl_per_u(drop, mmol), 1, 1000))
            for at, drop in _daily(settings.get("sens"))
        ),
        target=tuple(
            (at, _within(target_mgdl((low[at] + high.get(at, low[at])) / 2), 40, 400)) for at in low
        ),
    )


def _daily(setting: Any) -> list[tuple[float, float]]:
    """(seconds since midnight, value), from a list of times of day or from one value for the whole day."""
    if not isinstance(setting, list):
        return [(0.0, float(setting))] if setting else []
    clocks = (item["time"].split(":") for item in setting)
    starts = (int(clock[0]) * 3600.0 + int(clock[1]) * 60 for clock in clocks)
    return sorted(zip(starts, (float(item["value"]) for item in setting), strict=True))


def _within(value: Any, least: float, most: float) -> float:
    return float(value) if least <= float(value) <= most else np.nan


def _seconds(moment: str | float) -> float:
    return moment / 1000 if isinstance(moment, int | float) else pd.Timestamp(moment).timestamp()
