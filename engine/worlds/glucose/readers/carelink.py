"""Medtronic CareLink: sections for the pump and the sensor, or the older single table."""

import numpy as np
import pandas as pd

from otherwise.engine.readers.numbers import to_numbers
from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.table import Table, find_table
from otherwise.engine.worlds.glucose.readers.log import NOT_THE_SENSOR, Kind, Log
from otherwise.engine.worlds.glucose.readers.schedule import sensitivity_mgdl_per_u

SENSOR, DELIVERED, SENSITIVITY = "sensorglucose.*", "bolusvolumedelivered.*", "bwzinsulinsensitivity.*"
PULSE = "micro_bolus|auto_basal"
DAY_TOTAL = "closed_loop_auto_insulin"


def read(sheet: Sheet, day_first: bool | None) -> Log | None:
    if find_table(sheet, "index", "date", "time", f"{SENSOR}|{DELIVERED}") is None:
        return None
    log = Log("Medtronic CareLink")
    for section in sheet.sections("-----"):
        table = find_table(section, "index", "date", "time")
        if table is None:
            continue
        table = table[table.text("date") != ""]
        times = table.times("date", "time", day_first=day_first)
        log.add_glucose(table, times, SENSOR)
        log.leave_out(table, table.text("bgreading.*") != "", NOT_THE_SENSOR)
        _boluses(log, table, times)
        _basal(log, table, times)
        _meals(log, table, times)
    return log


def _boluses(log: Log, table: Table, times: pd.DataFrame) -> None:
    units = table.numbers(DELIVERED).dropna()
    source = table.words("bolussource")[units.index]
    at = times["at"][units.index][source == DAY_TOTAL]
    daily = (source == DAY_TOTAL) & (at == at.dt.normalize()).all()  # else it is listed pulse by pulse
    pulse = source.str.contains(f"{PULSE}|{DAY_TOTAL}") & ~daily
    extended = _minutes(table, "(programmed)?bolusduration.*").where(
        table.words("bolustype").str.contains("square")
    )
    log.add(Kind.BOLUS, table, times, units[~daily & ~pulse], extended)
    log.add(Kind.BASAL_PULSE, table, times, units[pulse])
    log.add(Kind.RATE, table, times, units[pulse] * 0, tag="pulse")  # pulses replace the schedule
    log.add(Kind.BASAL_OF_DAY, table, times, units[daily & (units > 0)], minutes=1440)
    log.closed_loop |= bool(source.str.startswith("closed_loop").any())
    mmol = "mmol" in table.title(SENSITIVITY).lower()
    settings = table.numbers(SENSITIVITY).dropna()
    log.add(Kind.SENSITIVITY, table, times, settings.apply(sensitivity_mgdl_per_u, says_mmol=mmol))


def _basal(log: Log, table: Table, times: pd.DataFrame) -> None:
    older = table[table.words("rawtype") == "basalprofilestart"].words("rawvalues")
    rates = table.numbers("basalrate.*").fillna(
        to_numbers(older.str.extract(r"\brate=([\d.,]*\d)")[0].fillna(""))
    )
    if rates.count():
        # The last rate runs until the pump's last record.
        log.add(Kind.RATE, table, times, rates[rates.notna() | (rates.index == times["at"].idxmax())])
    amount, minutes = table.numbers("tempbasalamount.*").dropna(), _minutes(table, "tempbasalduration.*")
    percent = table.words("tempbasaltype")[amount.index].str.contains("percent")
    log.add(Kind.TEMP_FACTOR, table, times, amount[percent] / 100, minutes)
    log.add(Kind.TEMP, table, times, amount[~percent], minutes)
    state = table.words("suspend")
    log.add(Kind.SUSPENDED, table, times, ~state[state != ""].str.contains("normal|resum"))


def _meals(log: Log, table: Table, times: pd.DataFrame) -> None:
    log.add(Kind.CARBS, table, times, table.numbers("bwzcarbinputg.*").dropna())
    exchanges = table.numbers("bwzcarbinputex.*") > 0  # the size of an exchange is not in the file
    log.add(Kind.CARBS, table, times, pd.Series(np.nan, exchanges.index[exchanges]))
    markers = table.words("eventmarker")
    meals, doses = (
        to_numbers(markers[markers != ""].str.extract(pattern)[0].dropna())
        for pattern in (r"^meal: ?([\d.,]+) ?g", r"^insulin: ?([\d.,]+)")
    )
    log.add(Kind.CARBS, table, times, meals)
    log.add_injections(table, times, doses, markers)


def _minutes(table: Table, column: str) -> pd.Series:
    text = table.text(column)
    parts = text[text != ""].str.extract(r"^([0-9]{1,3}):([0-9]{2})(?::([0-9]{2}))?$").astype(float)
    table.refuse(parts[0].isna(), column, "is not a duration")
    return (parts[0] * 60 + parts[1] + parts[2].fillna(0) / 60).reindex(text.index)
