"""Tidepool's records, as JSON, one wide CSV or a workbook with a sheet a type."""

import re

import pandas as pd

from otherwise.engine.readers.numbers import to_numbers
from otherwise.engine.readers.records import Records
from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.table import Table, find_table
from otherwise.engine.worlds.glucose.readers.log import NOT_THE_SENSOR, Kind, Log
from otherwise.engine.worlds.glucose.readers.schedule import sensitivity_mgdl_per_u

TYPE, TIME, DURATION = "type|tidepool.*type", "time|zulutime", "duration(mins)?"
FIELDS = (
    *("type", "subType", "time", "timezoneOffset", "units", "value"),
    *("normal", "extended", "duration", "rate"),
    *("deliveryType", "carbInput", "nutrition", "nutrition.carbohydrate", "insulinSensitivity", "dose"),
    *("insulinSensitivities", "insulinSensitivity.amount", "dose.total", "formulation", "formulation.simple"),
)
USED = r"cbg|bolus|basal|wizard|food|insulin|pumpsettings.*"


def read(sheet: Sheet, day_first: bool | None) -> Log | None:
    table = find_table(sheet, TYPE, TIME, "uploadid|devicetime|timezoneoffset|deliverytype")
    return None if table is None else _read(table, day_first)


def read_json(records: Records) -> Log | None:
    kinds = ("cbg", "bolus", "basal", "wizard")
    if not any(record.get("type") in kinds and "time" in record for record in records.items):
        return None
    return _read(records.table(FIELDS), None)


def _read(table: Table, day_first: bool | None) -> Log:
    log = Log("Tidepool")
    used = table.words(TYPE).str.fullmatch(USED)
    log.leave_out(table, ~used & (table.text("value") != ""), NOT_THE_SENSOR)
    table = table[used]
    if not len(table):
        return log
    times = table.times(TIME, day_first=day_first)
    lead = table.numbers("timezoneoffset")
    times = times.assign(utc=True, offset=(lead.where(lead.abs() < 1440) * 60).round().astype("m8[s]"))
    kind = table.words(TYPE)
    for unit in ("mmol", "mg"):
        readings = table[(kind == "cbg") & (table.words("units").str.startswith("mg") == (unit == "mg"))]
        log.add_glucose(readings, times, "value", mmol=unit == "mmol")
    _pump(log, table[kind == "bolus"], table[kind == "basal"], times)

    log.add(Kind.CARBS, table, times, table[kind == "wizard"].numbers("carbinput").dropna())
    log.add(Kind.CARBS, table, times, _nested(table[kind == "food"], "nutrition.*", "net").dropna())
    pens = table[kind == "insulin"]
    acting = pens.words("formulation") + pens.words("formulationsimple")
    log.add_injections(pens, times, _nested(pens, "dose(total)?", "total"), acting.replace("", "rapid"))
    settings = table[kind.str.match("wizard|pumpsettings")]
    amounts = _nested(settings, "insulinsensitivit(y|ies)(amount)?", "amount").dropna()
    mmol = settings.words("units")[amounts.index] != "mg/dl"
    log.add(Kind.SENSITIVITY, table, times, amounts.combine(mmol, sensitivity_mgdl_per_u))
    return log


def _pump(log: Log, boluses: Table, basals: Table, times: pd.DataFrame) -> None:
    log.add(Kind.BOLUS, boluses, times, boluses.numbers("normal").dropna())
    log.add(Kind.BOLUS, boluses, times, boluses.numbers("extended").dropna(), _minutes(boluses))
    delivery = basals.words("deliverytype")
    log.add(Kind.RATE, basals, times, basals.numbers("rate").mask(delivery == "suspend", 0), _minutes(basals))
    log.closed_loop = bool((delivery == "automated").any() or (boluses.words("subtype") == "automated").any())


def _minutes(table: Table) -> pd.Series:
    """The data model counts milliseconds, but the export of Tidepool's web app turns them into minutes."""
    duration = table.numbers(DURATION)
    return duration / 60_000 if duration[duration > 0].median() > 2 * 1440 else duration


def _nested(table: Table, columns: str, field: str) -> pd.Series:
    """A number that stands alone in one of the columns, or as `field` in an object written out there."""
    found = pd.Series(float("nan"), table.body.lines)
    for place, name in enumerate(table.keys if len(table) else []):
        if re.fullmatch(columns, name):
            text = table.text(place)
            inner = text.str.extract(rf"""{field}['"]: *['"]?([\d.]+)""")[0]
            found = found.fillna(to_numbers(inner.fillna(text)))
    return found
