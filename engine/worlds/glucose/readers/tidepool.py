"""Tidepool's records, as JSON, one wide CSV or a workbook with a sheet a type."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pandas as pd

from otherwise.engine.readers.records import Records
from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.table import Table, find_table
from otherwise.engine.worlds.glucose.readers.insulins import identified
from otherwise.engine.worlds.glucose.readers.log import (
    EXCHANGES,
    HIGHEST_RATE,
    NOT_THE_SENSOR,
    NOT_UNDERSTOOD,
    Kind,
    Log,
)
from otherwise.engine.worlds.glucose.readers.schedule import MALFORMED, Profile, profile_of

TYPE, TIME, DURATION = "type|tidepool.*type", "time|zulutime", "duration(mins)?"
SETTINGS = (
    "basalSchedules",
    "carbRatio",
    "carbRatios",
    "insulinSensitivity",
    "insulinSensitivities",
    "bgTarget",
    "bgTargets",
)
FIELDS = (
    *("type", "subType", "time", "timezoneOffset", "units", "value", "deviceId", "status", "activeSchedule"),
    *("normal", "extended", "duration", "rate", "percent", "suppressed", "deliveryType", "payload", "bolus"),
    *("carbInput", "carbUnits", "nutrition", "nutrition.carbohydrate", "insulinCarbRatio", *SETTINGS),
    *(
        "insulinSensitivity.amount",
        "dose",
        "dose.total",
        "formulation",
        "formulation.simple",
        "insulinFormulation",
    ),
)
SCHEDULES = {
    "basal": "basalschedule",
    "ratio": "carbratio",
    "drop": "insulinsensitivit(y|ie)",
    "aim": "bgtarget",
}
SIDES = ["target", "low", "high"]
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
    used = table.words(TYPE).str.fullmatch(USED) | (table.words("status") == "suspended")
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
    boluses, basals, wizards = (table[kind == name] for name in ("bolus", "basal", "wizard"))
    _boluses(log, boluses, wizards, times)
    _basal(log, basals, times)
    stops = table[kind == "deviceevent"]
    log.add(Kind.SUSPENDED, stops, times, (_minutes(stops) > 0)[lambda lasts: lasts], _minutes(stops))
    _carbs(log, wizards, table[kind == "food"], times)
    pens = table[kind == "insulin"]
    acting = sum(
        (pens.words(place) for place, name in enumerate(pens.keys) if "formulation" in name),
        pens.words("actingtype"),
    )
    log.add_injections(pens, times, pens.nested("dose(total)?", "total"), acting)

    log.settings += _profiles(table[kind == "pumpsettings"], times)
    calculator = wizards if log.settings else table[kind.str.match("wizard|pumpsettings")]
    log.add_settings(
        calculator,
        times,
        not (calculator.words("units") == "mg/dl").all(),
        carb_ratio=wizards.numbers("insulincarbratio")[~wizards.words("carbunits").str.startswith("exch")],
        sensitivity=calculator.nested("insulinsensitivit(y|ies)(amount)?", "amount"),
        target=_target(pd.DataFrame({side: wizards.nested(f"bgtarget({side})?", side) for side in SIDES})),
    )
    log.insulins |= set(identified(boluses.words("insulinformulation"))["name"]) - {""}
    log.name_device(pd.concat([boluses.text("deviceid"), basals.text("deviceid")]).unique())
    return log


def _boluses(log: Log, table: Table, wizards: Table, times: pd.DataFrame) -> None:
    normal, extended = table.numbers("normal"), table.numbers("extended")
    log.add(Kind.BOLUS, table, times, normal.dropna())
    log.add(Kind.BOLUS, table, times, extended.dropna(), _minutes(table))
    log.add_unknown(Kind.BOLUS, table, times, normal.isna() & extended.isna(), NOT_UNDERSTOOD)
    log.closed_loop |= bool((table.words("subtype") == "automated").any())
    # A calculation names its bolus by an id or, as uploaded, holds it whole.
    wizards = wizards[~times["at"][wizards.body.lines].isin(times["at"][table.body.lines])]
    normal, extended, lasts = (
        wizards.nested("bolus", part, False) for part in ("normal", "extended", "duration")
    )
    log.add(Kind.BOLUS, wizards, times, normal.dropna())
    log.add(Kind.BOLUS, wizards, times, extended.dropna(), lasts / 60_000)


def _basal(log: Log, table: Table, times: pd.DataFrame) -> None:
    delivery, minutes = table.words("deliverytype"), _minutes(table)
    replaced = table.nested("suppressed(rate)?", "rate")
    rate = table.numbers("rate").fillna(table.numbers("percent") * replaced).mask(delivery == "suspend", 0)
    given = table.nested("payload", "deliveredUnits", False) * 60 / minutes  # Loop's, in whole pulses
    rate = given.where(given.between(0, HIGHEST_RATE), rate)
    log.add(Kind.RATE, table, times, rate, minutes)
    log.leave_out(table, rate.isna(), "no rate that can be used; taken as unknown")
    schedule = replaced.mask(table.words("suppressed").str.contains("temp|automated"))
    log.add(
        Kind.SCHEDULED,
        table,
        times,
        schedule.mask(delivery == "scheduled", table.numbers("rate")).dropna(),
        minutes,
    )
    if (delivery == "automated").any():
        log.closed_loop = True
        log.add(Kind.AUTOMATED, table, times, (delivery == "automated")[delivery != "suspend"])


def _carbs(log: Log, wizards: Table, foods: Table, times: pd.DataFrame) -> None:
    entered = wizards.numbers("carbinput").dropna()
    exchanges = wizards.words("carbunits")[entered.index].str.startswith("exch") & (entered > 0)
    log.add(Kind.CARBS, wizards, times, entered[~exchanges])
    log.add_unknown(Kind.CARBS, wizards, times, exchanges, EXCHANGES)
    eaten = foods.nested("nutrition(carbohydrate)?(net)?", "net").fillna(
        foods.nested("nutrition.*", "total", False)
    )
    exchanges = (foods.words("nutrition") + foods.words("nutrition.+units")).str.contains("exchange")
    log.add(Kind.CARBS, foods, times, eaten[~exchanges].dropna())
    log.add_unknown(Kind.CARBS, foods, times, exchanges, EXCHANGES)


def _minutes(table: Table) -> pd.Series:
    """The data model counts milliseconds, but the export of Tidepool's web app turns them into minutes."""
    duration = table.numbers(DURATION)
    return duration / 60_000 if duration[duration > 0].median() > 2 * 1440 else duration


def _target(sides: pd.DataFrame) -> pd.Series:
    return sides["target"].fillna(sides[["low", "high"]].mean(axis=1))


def _profiles(table: Table, times: pd.DataFrame) -> Iterator[Profile]:
    """Settings that cannot be read are passed over: what was delivered does not depend on them."""
    cells = pd.DataFrame({name: table.text(f"{keys}s?") for name, keys in SCHEDULES.items()})
    for (line, row), active, units in zip(
        cells.iterrows(), table.text("activeschedule"), table.words("units"), strict=True
    ):
        with suppress(*MALFORMED):
            basal, ratio, drop, aims = (_segments(row[name], active) for name in SCHEDULES)
            sides = pd.DataFrame(list(aims.values()), list(aims), SIDES, float)
            yield profile_of(
                times["at"][line].timestamp(),
                active,
                True,
                None,
                {at: float(each["rate"]) for at, each in basal.items()},
                {at: float(each["amount"]) for at, each in ratio.items() if "exchange" not in units},
                {at: float(each["amount"]) for at, each in drop.items()},
                _target(sides).to_dict(),
                "mmol" in units,
            )


def _segments(text: str, active: str) -> dict[float, Any]:
    """By seconds since midnight, from one schedule or from several by name. Exports quote as Python does."""
    schedule = json.loads(text.replace("'", '"') or "[]")
    return {
        float(each["start"]) / 1000: each
        for each in (schedule[active] if isinstance(schedule, dict) else schedule)
    }
