"""Tandem Source and t:connect: a table for each kind of record, as files or one under another."""

import re

import numpy as np
import pandas as pd

from otherwise.engine.readers.dates import local_times, read_times
from otherwise.engine.readers.numbers import to_numbers
from otherwise.engine.readers.sheet import Sheet, key
from otherwise.engine.readers.table import Table, find_table, table_under
from otherwise.engine.worlds.glucose.readers.log import NOT_THE_SENSOR, Kind, Log

OPENING, OWN = r"(device ?)?type$|serial ?number$", "(device)?type|serialnumber"
TIME, DOSE, HOUR = "eventdatetime", "commandedbasaldose.*", r"(\d\d?)([ap]m)?"
LONGEST_DOSE_MIN = 7.5  # a dose is for five minutes, give or take the pump's jitter


def read(sheet: Sheet, day_first: bool | None) -> Log | None:
    if _table(sheet) is None:
        return None
    log = Log("Tandem")
    for table in filter(None, map(_table, sheet.sections(OPENING))):
        log.name_device(table.text("devicetype").unique())
        if table.has("insulindelivered"):
            _boluses(log, table, day_first)
        elif table.has("eventdate"):
            _hours(log, table, day_first)
        elif table.has("readings.*"):
            sensor = ~table.words("description").str.contains("bg|calib|meter")
            log.leave_out(table, ~sensor, NOT_THE_SENSOR)
            log.add_glucose(table[sensor], table.times(TIME, day_first=day_first), "readings.*")
        elif table.has(f"{DOSE}|basalrate.*"):
            _basal(log, table, table.times(TIME, day_first=day_first))
        else:
            log.leave_out(table, table.text("bg.*") != "", NOT_THE_SENSOR)
    return log


def _table(sheet: Sheet) -> Table | None:
    if (table := find_table(sheet, OWN, f"{TIME}|completiondatetime")) is not None:
        return table
    for number in range(len(sheet.top)):  # most of the hourly table's header is numbers
        if {"serialnumber", "eventdate"} <= set(map(key, sheet.row(number))):
            return table_under(sheet, number)
    return None


def _boluses(log: Log, table: Table, day_first: bool | None) -> None:
    first, later = table.numbers("insulindelivered", "U"), table.numbers("bolexinsulindelivered", "U")
    if not table.has("actualtotalbolusrequested"):
        # t:connect gives the part given at once. Source gives the whole, unless its own split says otherwise.
        percent = to_numbers(table.text("standardpercent").str.rstrip(" %"))
        apart = np.isclose(100 * first / (first + later), percent, atol=2)
        first = first.where(apart | ~(first >= later), first - later).round(6)
    dates = ("requestdatetime", "completiondatetime", "bolexstartdatetime", TIME)
    stamps = pd.concat([_at(table, column, day_first) for column in dates], axis=1).bfill(axis=1).iloc[:, 0]
    table.refuse(stamps.isna(), "completiondatetime", "is not a date with a time of day")
    start, end = (_at(table, f"bolex{side}datetime", day_first) for side in ("start", "completion"))
    planned = table.numbers("duration(mins)?")
    minutes = ((end - start).dt.total_seconds() / 60).fillna(planned)
    times = local_times(stamps.mask(start < stamps, start))
    log.add(Kind.BOLUS, table, times, first[first.notna() | (later.isna() & ~(planned > 0))])
    extended = later[later.notna() | (planned > 0)]
    log.add(Kind.BOLUS, table, local_times(start.fillna(stamps)), extended, minutes, tag="extended")
    grams = table.numbers("carbsize", "g")
    log.add(Kind.CARBS, table, times, grams.dropna())
    log.add_settings(
        table,
        times,
        "mmol" in table.title("targetbg.*").lower(),
        carb_ratio=table.numbers("carbratio"),
        sensitivity=table.numbers("correctionfactor"),
        target=table.numbers("targetbg.*"),
    )
    kind = table.words("bolustype") + table.words("bolusdeliverymethod") + table.words("description")
    log.closed_loop |= bool(kind.str.contains("auto").any())


def _at(table: Table, column: str, day_first: bool | None) -> pd.Series:
    return table[table.text(column) != ""].times(column, day_first=day_first)["at"].reindex(table.body.lines)


def _basal(log: Log, table: Table, times: pd.DataFrame) -> None:
    if not table.has(DOSE):
        log.add(Kind.RATE, table, times, table.numbers("basalrate.*"))
        return
    gaps = -times["at"].sort_values().diff(-1).dt.total_seconds() / 60
    minutes = gaps.where(gaps.between(1, LONGEST_DOSE_MIN), 5).sort_index()
    log.add(Kind.RATE, table, times, table.numbers(DOSE, "U") * 60 / minutes, minutes)


def _hours(log: Log, table: Table, day_first: bool | None) -> None:
    dates = table.text("eventdate").str.replace(r"[ T]\d\d?:\d\d.*", "", regex=True)
    days = read_times(
        dates.where(dates.str.fullmatch(r"\d{5}"), dates + " 00:00"), table.body.where, day_first
    )["at"]
    for place, name in enumerate(table.keys):
        if found := re.fullmatch(HOUR, name):
            hour = int(found[1]) % 12 + 12 * (found[2] == "pm") if found[2] else int(found[1])
            # On the day on which a pump is replaced, each has a row.
            units = table.numbers(place, "U").groupby(days).transform("sum", min_count=1).dropna()
            log.add(Kind.HOURLY_RATE, table, local_times(days + pd.Timedelta(hours=hour)), units, 60)
