"""Medtronic CareLink: sections for the pump and the sensor, or the older single table."""

import pandas as pd

from otherwise.engine.readers.numbers import to_numbers
from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.table import Table
from otherwise.engine.worlds.glucose.readers.carelink_columns import DELIVERED, SENSOR, english_table
from otherwise.engine.worlds.glucose.readers.devices import device_in
from otherwise.engine.worlds.glucose.readers.log import EXCHANGES, NOT_THE_SENSOR, ClockChange, Kind, Log

SENSITIVITY = "bwzinsulinsensitivity.*"
PULSE, DAY_TOTAL = "micro_bolus|auto_basal", "closed_loop_auto_insulin"
PERCENT, RESUMED = "p(?:e|ou?)rcent|pro[cz]ent|%", "normal|resum|fort|wieder|repri|reanud|ripre|hervat|retom"
LEFT_AUTOMATIC = "(?:smartguard|auto mode) (?:.*exit|open loop|off)"
LONGEST_PAUSE = pd.Timedelta(minutes=160)  # of SmartGuard's pulses; after 2.5 h without any it gives way
LONGEST_BOLUS, ENTERED_AGAIN = pd.Timedelta(hours=9), pd.Timedelta(minutes=15)
CLOCK_CHANGES = (5 * 60, 26 * 3600)  # a smaller one is drift, and a larger one sets a new pump's date
LEAST_SHARE_OF_SCHEDULE = 1 / 3  # that SmartGuard gives in a whole day


def read(sheet: Sheet, day_first: bool | None) -> Log | None:
    first = english_table(sheet)
    if first is None or not first.has(f"{SENSOR}|{DELIVERED}"):
        return None
    log, modes = Log("Medtronic CareLink"), []
    for section in sheet.sections("-----"):
        if (table := english_table(section)) is None:
            continue
        device = [*section.row(0), *table.text("rawdevicetype").unique()]
        log.name_device(device)
        table = table[table.text("date") != ""]
        times = table.times("date", "time", day_first=day_first)
        log.add_glucose(table, times, SENSOR)
        log.leave_out(table, table.text("bgreading.*") != "", NOT_THE_SENSOR)
        if ((table.text(SENSOR) != "") & (table.text(DELIVERED) == "")).all():
            continue
        _boluses(
            log,
            table,
            times,
            dates_start=table.has("rawtype|timestamp|programmedbolus.*")
            or device_in(device) == "MiniMed Paradigm",
        )
        _meals(log, table, times)
        _clock(log, table, times)
        modes.append((table, times, _modes(log, table, times, _basal(log, table, times))))
    if modes:
        _day_totals(log, modes)
    return log


def _boluses(log: Log, table: Table, times: pd.DataFrame, dates_start: bool) -> None:
    """Since the 600 series a bolus has a row where it starts, and one with its amount where it ends."""
    rows = pd.DataFrame(
        {
            "at": times["at"],
            "units": table.numbers(DELIVERED),
            "selected": table.numbers("bolusvolumeselected.*"),
            "minutes": _minutes(table, "(programmed)?bolusduration.*").where(lambda minutes: minutes > 0),
            "number": table.text("bolusnumber"),
        }
    )[~table.words("bolussource").str.contains(f"{PULSE}|{DAY_TOTAL}")]
    alike = [rows["number"], rows["selected"], rows["minutes"].isna()]
    rows = rows.assign(name=rows.groupby(alike, dropna=False).ngroup())
    rows = rows.sort_values("at").reset_index(names="line")
    starts = rows[rows["units"].isna() & rows["selected"].notna()]
    given = pd.merge_asof(
        rows[rows["units"].notna()],
        starts[["at", "name"]].assign(began=starts["at"], opening=starts["line"]),
        on="at",
        by="name",
        tolerance=LONGEST_BOLUS,
    ).set_index("line")
    if dates_start:
        began, minutes = (
            given["at"],
            given["minutes"] * (given["units"] / given["selected"]).fillna(1).clip(0, 1),
        )
    else:
        planned = given["at"] - (given["minutes"] * 60).round().astype("m8[s]")
        opened = given["began"].where((given["number"] != "") | planned.notna())
        began = pd.concat([opened, planned], axis=1).max(axis=1).fillna(given["at"])
        minutes = ((given["at"] - began).dt.total_seconds() / 60).where(given["minutes"].notna())
    log.add(Kind.BOLUS, table, times.assign(at=began), given["units"].sort_index(), minutes)
    unfinished = starts[(starts["number"] != "") & ~starts["line"].isin(given["opening"])].set_index("line")
    log.add(Kind.BOLUS, table, times, unfinished["units"].sort_index(), unfinished["minutes"])


def _basal(log: Log, table: Table, times: pd.DataFrame) -> pd.Series:
    """Returns the listed rates, which SmartGuard goes on listing while it gives its own."""
    raw = table.words("rawvalues")
    older = raw[table.words("rawtype") == "basalprofilestart"]
    rates = table.numbers("basalrate.*").fillna(
        to_numbers(older.str.extract(r"\brate=([\d.,]*\d)")[0].fillna(""))
    )
    pulses = table.numbers(DELIVERED)[_is_pulse(table, times)].dropna()
    if rates.count():
        # The last rate runs until the pump's last record.
        listed = rates.notna() | (rates.index == times["at"].idxmax())
        log.add(Kind.RATE, table, times, rates[listed & ~_between_pulses(table, times, pulses.index)])
        log.add(Kind.SCHEDULED, table, times, rates[rates > 0])
    log.add(Kind.BASAL_PULSE, table, times, pulses)
    log.add(Kind.RATE, table, times, pulses * 0, tag="pulse")  # pulses replace the schedule
    amount, minutes = table.numbers("tempbasalamount.*").dropna(), _minutes(table, "tempbasalduration.*")
    percent = (table.words("tempbasaltype") + table.words("rawtype"))[amount.index].str.contains(PERCENT)
    log.add(Kind.TEMP_FACTOR, table, times, amount[percent] / 100, minutes)
    log.add(Kind.TEMP, table, times, amount[~percent], minutes)
    state = table.words("suspend")
    state = raw[state != ""].str.extract(r"^enable=(\w+)")[0].fillna(state)
    log.add(Kind.SUSPENDED, table, times, ~state.str.contains(RESUMED))
    return rates


def _between_pulses(table: Table, times: pd.DataFrame, pulses: pd.Index) -> pd.Series:
    """The rows at which SmartGuard was only pausing, so that the schedule did not run."""
    at = times["at"].sort_values()
    pulsed, left = at.where(at.index.isin(pulses)), at.where(_left_automatic(table))
    exited = left.ffill() >= pulsed.ffill() - pd.Timedelta(minutes=1)
    return ((pulsed.bfill() - pulsed.ffill() <= LONGEST_PAUSE) & ~exited).sort_index()


def _left_automatic(table: Table) -> pd.Series:
    return table.words("alert|alarm").str.contains(LEFT_AUTOMATIC)


def _is_pulse(table: Table, times: pd.DataFrame) -> pd.Series:
    source = table.words("bolussource")
    at = times["at"][source == DAY_TOTAL]
    return source.str.contains(PULSE) | ((source == DAY_TOTAL) & (at != at.dt.normalize()).any())


def _modes(log: Log, table: Table, times: pd.DataFrame, rates: pd.Series) -> pd.DataFrame:
    """What each row tells of who set the basal on its day."""
    source, pulse = table.words("bolussource"), _is_pulse(table, times)
    total = table.numbers(DELIVERED).where((source == DAY_TOTAL) & ~pulse)
    automatic = source.str.startswith("closed_loop") & total.isna()
    manual = (
        ((source != "") & ~source.str.startswith("closed_loop"))
        | (table.text("tempbasalamount.*") != "")
        | table.words("suspend").str.contains("plgm|lowsg|predicted")
        | _left_automatic(table)
    )
    log.closed_loop |= bool(automatic.any() or (total > 0).any())
    if automatic.any():
        log.add(Kind.AUTOMATED, table, times, automatic[automatic | manual])
    columns = {
        "total": total,
        "automatic": automatic,
        "manual": manual,
        "pulse": pulse,
        "rate": rates.where(rates > 0),
    }
    return pd.DataFrame({"day": times["at"].dt.normalize(), **columns})


def _day_totals(log: Log, sections: list[tuple[Table, pd.DataFrame, pd.DataFrame]]) -> None:
    """SmartGuard's total leaves out the hours in manual mode, and nothing says which hours those were."""
    rows = pd.concat([modes for _, _, modes in sections])
    days = rows.groupby("day").agg(
        {"total": "max", "automatic": "any", "manual": "any", "pulse": "any", "rate": "median"}
    )
    totalled = days["total"] > 0
    by_hand = days.index[days["manual"] & ~totalled]
    beside = days.index.isin(by_hand.shift(1, "D")) | days.index.isin(by_hand.shift(-1, "D"))
    small = days["total"] < LEAST_SHARE_OF_SCHEDULE * 24 * days["rate"]
    partial = days.index[totalled & (days["manual"] | beside | small)]
    missing = days.index[days["automatic"] & ~totalled & ~days["pulse"]]
    for table, times, modes in sections:
        midnight, total, in_part = times.assign(at=modes["day"]), modes["total"], modes["day"].isin(partial)
        log.add(Kind.BASAL_OF_DAY, table, midnight, total[(total > 0) & ~in_part], 1440)
        reason = "SmartGuard's total for only part of a day; that day's basal is unknown"
        log.add_unknown(Kind.BASAL_OF_DAY, table, midnight, (total > 0) & in_part, reason, 1440)
        untold = modes["day"].where(modes["automatic"] & modes["day"].isin(missing))
        reason = "SmartGuard ran on this day, and the export lacks its basal"
        log.add_unknown(
            Kind.BASAL_OF_DAY, table, midnight, untold.notna() & ~untold.duplicated(), reason, 1440
        )


def _meals(log: Log, table: Table, times: pd.DataFrame) -> None:
    grams = table.numbers("bwzcarbinputg.*").dropna()
    at = times["at"][grams.index].sort_values()
    again = (grams[at.index].diff(-1) == 0) & (-at.diff(-1) <= ENTERED_AGAIN)
    given_up = (again & (table.words("bwzstatus")[at.index] == "not delivered")).sort_index()
    log.leave_out(table, given_up, "carbs that were entered again, for the bolus that was then given")
    log.add(Kind.CARBS, table, times, grams[~given_up])
    log.add_unknown(Kind.CARBS, table, times, table.numbers("bwzcarbinput([^g].*)?") > 0, EXCHANGES)
    markers = table.words("eventmarker")
    meals, doses = (
        to_numbers(markers[markers != ""].str.extract(pattern)[0].dropna())
        for pattern in (r"^meal: ?([\d.,]+) ?g", r"^insulin: ?([\d.,]+)")
    )
    log.add(Kind.CARBS, table, times, meals)
    other = markers.str.match(r"meal: ?[\d.,]*[1-9]") & ~markers.index.isin(meals.index)
    log.add_unknown(Kind.CARBS, table, times, other, EXCHANGES)
    log.add_injections(table, times, doses, markers)
    log.add_settings(
        table,
        times,
        "mmol" in table.title(SENSITIVITY).lower(),
        carb_ratio=table.numbers("bwzcarbratiog.*"),
        sensitivity=table.numbers(SENSITIVITY),
        target=(table.numbers("bwztargethigh.*") + table.numbers("bwztargetlow.*")) / 2,
    )


def _clock(log: Log, table: Table, times: pd.DataFrame) -> None:
    written = table.text("newdevicetime")
    if not (written != "").any():
        return
    changes, dated = table[written != ""], written.str.contains(r"\d[-/.]\d+[-/.]\d").any()
    old = times["at"][changes.body.lines]
    # Alone, its date may not tell day from month. It is the one that lies nearer.
    columns = ["newdevicetime"] if dated else ["date", "newdevicetime"]
    readings = [changes.times(*columns, day_first=first)["at"] for first in (True, False)]
    new = min(readings, key=lambda at: (at - old).abs().median())
    steps = times["at"].diff().dt.total_seconds()
    newest_first = (steps < 0).sum() >= (steps > 0).sum() if len(table) > 2 else True
    lines = table.body.lines
    for line in old.index[:: -1 if newest_first else 1]:
        later = range(lines[0], line) if newest_first else range(line + 1, lines[-1] + 1)
        change = ClockChange(old[line].timestamp(), new[line].timestamp(), table.body.where, later)
        if CLOCK_CHANGES[0] <= abs(change.new - change.old) <= CLOCK_CHANGES[1]:
            log.clock_changes.append(change)


def _minutes(table: Table, column: str) -> pd.Series:
    text = table.text(column)
    parts = text[text != ""].str.extract(r"^([0-9]{1,3}):([0-9]{2})(?::([0-9]{2}))?$").astype(float)
    table.refuse(parts[0].isna(), column, "is not a duration")
    return (parts[0] * 60 + parts[1] + parts[2].fillna(0) / 60).reindex(text.index)
