"""Nightscout's treatments, as Loop, Trio, OpenAPS, AndroidAPS, xDrip and the care portal write them."""

import numpy as np
import pandas as pd

from otherwise.engine.readers.numbers import to_numbers
from otherwise.engine.readers.table import Table
from otherwise.engine.worlds.glucose.readers.devices import LOOPS
from otherwise.engine.worlds.glucose.readers.insulins import identified
from otherwise.engine.worlds.glucose.readers.log import (
    HIGHEST_RATE,
    NOT_UNDERSTOOD,
    SHORTEST_EXTENDED_MIN,
    Kind,
    Log,
)

TREATMENT = (
    *("created_at", "date", "utcOffset", "eventType", "type", "enteredBy", "isValid", "notes", "reason"),
    *("duration", "durationInMilliseconds", "absolute", "rate", "percent", "temp", "amount", "carbs"),
    *("insulin", "insulinType", "isBasalInsulin", "insulinInjections", "square"),
    *("relative", "enteredinsulin", "splitNow", "splitExt", "mode", "bolus"),
)
INSULIN, CARBS = "insulinu?", "carbsg?"
PUMP_NOTE = r"pump ?(suspend|resume)(e?d)?\W*"  # Trio, iAPS and OpenAPS have no event type for these
TEMP, SUSPENSION = "temp basal|^basal$", "suspen[ds]"
ECHO = pd.Timedelta(seconds=30)


def valid(table: Table) -> Table:
    return table[table.words("isvalid") != "false"]


def utc_times(table: Table, column: str, day_first: bool | None) -> pd.DataFrame:
    """An offset of 0 is what most uploaders write wherever they are, so it says nothing."""
    times = table.times(column, day_first=day_first)
    lead = table.numbers("utcoffset")
    lead = (lead.where(lead.abs().between(1, 1440)) * 60).round().astype("m8[s]")
    return times.assign(
        utc=True, offset=lead.fillna(times["offset"].where(times["offset"] != pd.Timedelta(0)))
    )


def add_treatments(log: Log, table: Table, day_first: bool | None) -> None:
    table = valid(table)
    notes = table.words("notes")
    dosed = (
        sum(table.text(name) != "" for name in (INSULIN, CARBS, "insulininjections", "enteredinsulin")) > 0
    )
    mentioned = ~dosed & (identified(notes)["kind"] != "")
    log.leave_out(table, mentioned, "a note that names a long-acting insulin and logs no dose")
    pumped = table.words("eventtype").str.contains(f"{TEMP}|combo bolus|{SUSPENSION}|resume|offline")
    unread = table.words("eventtype").str.endswith("bolus") & ~pumped & (table.text(INSULIN) == "")
    unread &= table.nested("amount|bolus", "amount") > 0
    table = table[dosed | pumped | unread | notes.str.fullmatch(PUMP_NOTE)]
    times = _times(table, day_first)
    log.add_unknown(Kind.BOLUS, table, times, unread[table.body.lines], NOT_UNDERSTOOD)
    log.leave_out(table, echoes := _echoes(table, times), "repeats another uploader's record")
    table = table[~echoes]
    minutes = (table.numbers("durationinmilliseconds") / 60_000).fillna(table.numbers("duration"))
    event = table.words("eventtype")
    temp, combo = event.str.contains(TEMP), event == "combo bolus"
    _boluses(log, table[~temp & ~combo], times, minutes)
    stray = table[temp].readable(INSULIN)[0] > 0
    log.add_unknown(Kind.BOLUS, table, times, stray, "insulin in a temporary basal; taken as unknown")
    _combos(log, table[combo], times, minutes)
    _carbs(log, table, times, minutes.mask(combo))
    _temps(log, table[temp], times, minutes)
    _suspensions(log, table[~temp], times, minutes)
    log.insulins |= set(identified(table.words("insulintype"))["name"]) - {""}
    automatic = temp | (event == "smb")
    log.name_device(table.words("enteredby")[automatic].unique())
    log.closed_loop |= log.device in LOOPS or bool((event == "smb").any())


def _times(table: Table, day_first: bool | None) -> pd.DataFrame:
    if table.has("time") and not table.has("createdat"):
        return table.times("date", "time", day_first=day_first)
    counted = (table.text("createdat") == "") & (table.text("date") != "")
    parts = [utc_times(table[counted], "date", None), utc_times(table[~counted], "createdat", day_first)]
    return pd.concat(parts).sort_index()


def _echoes(table: Table, times: pd.DataFrame) -> pd.Series:
    """The same amounts, seconds later, from another app."""
    amounts = [table.readable(name)[0].fillna(0) for name in (INSULIN, CARBS)]
    rows = pd.DataFrame({"at": times["at"], "app": table.text("enteredby")}).sort_values("at")
    before = rows.groupby(amounts).shift()
    echo = (rows["at"] - before["at"] <= ECHO) & (rows["app"] != before["app"])
    return echo.sort_index() & (sum(amounts) > 0)


def _boluses(log: Log, table: Table, times: pd.DataFrame, minutes: pd.Series) -> None:
    primed = table.words("type") == "priming"
    log.leave_out(table, primed, "insulin that filled the tubing")
    table = table[~primed]
    units, unreadable = table.readable(INSULIN, "U")
    log.add_unknown(Kind.BOLUS, table, times, unreadable, NOT_UNDERSTOOD)
    units = (units - _injections(log, table, times, units)).round(6)
    units = units[units.fillna(0) != 0]

    insulin = identified(table.words("insulintype")[units.index])
    long = insulin["long"] | (table.words("isbasalinsulin")[units.index] == "true")
    long |= table.words("eventtype")[units.index].str.contains("basal insulin|long.?acting")
    log.add(Kind.LONG_ACTING, table, times, units[long], tag=insulin["kind"])
    units = log.add_noted(table, times, units[~long], table.words("notes"))
    # OpenAPS gives the sum of a dual wave's parts, and the duration of whichever it read last.
    square = table.nested("square", "amount")[units.index].dropna()
    log.add(Kind.BOLUS, table, times, square, table.nested("square", "duration"))
    spread = minutes.where((minutes >= SHORTEST_EXTENDED_MIN) & ~minutes.index.isin(square.index))
    units = units.sub(square, fill_value=0).round(6)
    log.add(Kind.BOLUS, table, times, units[units != 0], spread)


def _injections(log: Log, table: Table, times: pd.DataFrame, total: pd.Series) -> pd.Series:
    """xDrip lists each pen of a treatment. Returns how much of the treatment's `total` these account for."""
    text = table.words("insulininjections")
    pens = text[text.str.contains("{", regex=False)].str.extractall(r"(\{[^{}]*\})")[0]
    listed = pd.Series(0.0, total.index)
    for number, group in pens.groupby(level="match"):
        pen = group.droplevel("match")
        units = to_numbers(pen.str.extract(r"units\W+?(-?[\d.]+)")[0].fillna(""))
        log.add_unknown(Kind.BOLUS, table, times, units.isna(), NOT_UNDERSTOOD)
        log.add_injections(table, times, units[units.fillna(0) != 0], pen, f"pen {number}" if number else "")
        listed = listed.add(units.fillna(np.inf), fill_value=0)
    return listed.mask((listed > 0) & (listed > total), total)


def _combos(log: Log, table: Table, times: pd.DataFrame, minutes: pd.Series) -> None:
    """`insulin` is the part given at once. The rest runs at `relative` U/h, unless an empty combo ends it."""
    if not len(table):
        return
    entered, planned = table.numbers("enteredinsulin"), minutes[table.body.lines].fillna(0)
    now = table.numbers(INSULIN, "U").fillna(entered * table.numbers("splitnow") / 100)
    rate = table.numbers("relative").fillna(entered * table.numbers("splitext") / 100 * 60 / planned)
    log.add(Kind.BOLUS, table, times, now[now > 0])
    at = times["at"][table.body.lines].sort_values()
    ran = np.fmin(planned, ((at.where(planned == 0).bfill() - at).dt.total_seconds() / 60)[planned.index])
    log.add(Kind.BOLUS, table, times, (rate * ran / 60)[(ran > 0) & rate.notna()], ran)
    log.add_unknown(Kind.BOLUS, table, times, (ran > 0) & rate.isna(), NOT_UNDERSTOOD, ran)


def _carbs(log: Log, table: Table, times: pd.DataFrame, minutes: pd.Series) -> None:
    grams, unreadable = table.readable(CARBS, "g")
    log.add_unknown(Kind.CARBS, table, times, unreadable, NOT_UNDERSTOOD)
    # AndroidAPS's older upload gives this one duration in milliseconds. Beside insulin, it is the insulin's.
    spread = minutes.where(minutes < 60_000, minutes / 60_000).mask(table.readable(INSULIN, "U")[0] > 0)
    log.add(Kind.CARBS, table, times, grams[grams > 0], spread)
    log.add(Kind.WITHDRAWN, table, times, -grams[grams < 0])


def _temps(log: Log, table: Table, times: pd.DataFrame, minutes: pd.Series) -> None:
    if not table.has("duration(inmilliseconds)?"):
        log.leave_out(table, table.text("eventtype") != "", "a temporary basal without its rate and duration")
        return
    minutes = minutes[table.body.lines].fillna(0)
    absolute, rate, percent = (table.readable(name)[0] for name in ("absolute", "rate", "percent"))
    in_percent = table.words("temp").str.startswith("percent")
    # Nightscout's percent is the change: -30 leaves 70%.
    factor = (1 + percent / 100).fillna(rate.where(in_percent) / 100).where(absolute.isna())
    rate = absolute.fillna(rate.mask(in_percent)).mask(table.words("reason") == "suspend", 0)
    # Loop gives what was delivered: a pod's whole pulses fall short of rate times duration.
    at = times["at"][table.body.lines].sort_values()
    until_next = (-at.diff(-1).dt.total_seconds() / 60)[minutes.index]
    given = table.readable("amount")[0] * 60 / np.fmin(minutes, until_next.where(until_next > 0))
    known = given.between(0, HIGHEST_RATE)
    rate, factor = given.where(known, rate), factor.mask(known)
    log.add(Kind.TEMP, table, times, rate[rate.notna() | factor.isna()], minutes)
    log.add(Kind.TEMP_FACTOR, table, times, factor.dropna(), minutes)


def _suspensions(log: Log, table: Table, times: pd.DataFrame, minutes: pd.Series) -> None:
    event, notes = table.words("eventtype"), table.words("notes")
    said = notes.where(notes.str.fullmatch(PUMP_NOTE), event)
    lasts = minutes[said.index].where(minutes > 0)
    stopped = said.str.contains(SUSPENSION)
    log.add(Kind.SUSPENDED, table, times, stopped[stopped | said.str.contains("resume")], lasts)
    # AndroidAPS: the loop is also offline while the pump runs on, and then its basal is as scheduled.
    off = (table.words("reason") + table.words("mode")).str.contains("disconnect") & lasts.notna()
    log.add(Kind.SUSPENDED, table, times, off[event.str.contains("offline")], lasts)
