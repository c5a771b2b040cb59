"""Apple Health's export. It can take gigabytes, so its few useful records are sieved out as it streams by."""

import re
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from otherwise.engine.readers.sheet import key, sheet_of
from otherwise.engine.readers.sources import File, Sieve
from otherwise.engine.readers.table import Table
from otherwise.engine.worlds.glucose.readers.log import (
    EXCHANGES,
    HIGHEST_RATE,
    SHORTEST_EXTENDED_MIN,
    Kind,
    Log,
)

RECORD = re.compile(rb'type="HKQuantityTypeIdentifier(BloodGlucose|InsulinDelivery|DietaryCarbohydrates)"')
ATTRIBUTE = re.compile(rb' (sourceName|unit|startDate|endDate|value)="([^"\t\r\n]{0,200})"')
NOTE = re.compile(rb'key="(HKInsulinDeliveryReason|HKWasUserEntered)" value="(\w+)"')
COLUMNS = (
    "sourceName",
    "unit",
    "startDate",
    "endDate",
    "value",
    "HKInsulinDeliveryReason",
    "HKWasUserEntered",
)
OPENING, KEPT = b"<Record ", b"Records of Apple Health\n"
LONGEST_RECORD = 100_000
BASAL, BOLUS = "1|.*basal", "2|.*bolus"
SENSOR_MINUTES = 20  # a source whose readings lie further apart is a meter
LEAST_LONG_ACTING_U = 1


def _kept(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A line of tab-separated `COLUMNS` for each record."""
    yield KEPT
    rest = b""
    for chunk in chunks:
        whole, opening, rest = (rest + chunk).rpartition(
            OPENING
        )  # the last record may go on in the next chunk
        yield from _lines(whole)
        rest = opening + rest
        if len(rest) > LONGEST_RECORD:
            yield from _lines(rest)
            rest = rest[-len(OPENING) :]
    yield from _lines(rest)


def _lines(block: bytes) -> Iterator[bytes]:
    for record in block.split(OPENING)[1:] if RECORD.search(block) else []:
        if found := RECORD.search(record):
            tag, _, inside = record.partition(b'">')
            tag, closed, _ = tag.partition(b'"/>')
            notes = [] if closed else NOTE.findall(inside.partition(b"</Record>")[0])
            cells = dict(ATTRIBUTE.findall(b" " + tag + b'"') + notes)
            yield b"\t".join([found[1], *(cells.get(name.encode(), b"") for name in COLUMNS)]) + b"\n"


SIEVES = (
    Sieve(rb"<!DOCTYPE HealthData|<HealthData", _kept, whole_export=True),
    # The export's other large files: the same data as a clinical document, and the routes of workouts.
    Sieve(rb'<ClinicalDocument|creator="Apple Health Export"', lambda chunks: iter([KEPT])),
)


def read(file: File) -> Log | None:
    if not file.content.startswith(KEPT):
        return None
    rows = (line.split("\t") for line in file.text().split("\n")[1:])
    sheet = replace(sheet_of(file.name, enumerate(rows, 1)), row_word="diabetes record")
    header = ("type", *COLUMNS)
    table, log = Table(header, sheet, [key(name) for name in header]), Log("Apple Health")
    if not len(table):
        return log
    times, kind = table.times("startdate"), table.text("type")
    _glucose(log, table[kind == "BloodGlucose"], times)
    _insulin(log, table[kind == "InsulinDelivery"], times)
    meals = table[kind == "DietaryCarbohydrates"]
    in_grams = meals.words("unit") == "g"
    log.add(Kind.CARBS, meals, times, meals[in_grams].numbers("value"))
    log.add_unknown(Kind.CARBS, meals, times, ~in_grams, EXCHANGES)
    return log


def _glucose(log: Log, table: Table, times: pd.DataFrame) -> None:
    source, at = table.text("sourcename"), times["at"][table.body.lines].sort_values()
    rhythm = at.groupby(source).diff().groupby(source).transform("median").sort_index()
    sensor = (rhythm <= pd.Timedelta(minutes=SENSOR_MINUTES)) & (table.text("hkwasuserentered") != "1")
    mmol = table.words("unit").str.startswith("mmol")
    for kind, rows in ((Kind.GLUCOSE, sensor), (Kind.METER, ~sensor)):
        for unit in (True, False):
            log.add_glucose(table[rows & (mmol == unit)], times, "value", unit, source, kind)


def _insulin(log: Log, table: Table, times: pd.DataFrame) -> None:
    """Basal is a stretch of a pump's delivery or, if given at once, a pulse or a pen's dose."""
    if not len(table):
        return
    units, reason = table.numbers("value"), table.words("hkinsulindeliveryreason")
    minutes = (table.times("enddate")["at"] - times["at"][units.index]).dt.total_seconds() / 60
    basal, bolus = reason.str.fullmatch(BASAL), reason.str.fullmatch(BOLUS)
    rate = units * 60 / minutes
    pumped = basal & (rate <= HIGHEST_RATE)
    injected = basal & ~pumped & (units >= LEAST_LONG_ACTING_U)
    log.add(Kind.RATE, table, times, rate[pumped], minutes)
    log.add(Kind.LONG_ACTING, table, times, units[injected])
    log.add(Kind.BASAL_PULSE, table, times, units[basal & ~pumped & ~injected & (units > 0)])
    log.add(Kind.BOLUS, table, times, units[bolus], minutes.where(minutes >= SHORTEST_EXTENDED_MIN))
    log.add_unknown(
        Kind.BOLUS, table, times, ~basal & ~bolus, "insulin that is marked as neither basal nor bolus"
    )
    log.name_device(table.text("sourcename")[pumped].unique())
