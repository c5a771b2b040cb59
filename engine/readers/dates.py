"""Dates and times as people and devices spell them."""

from contextlib import suppress
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from otherwise.engine.errors import InputError

MOMENT = (
    r"(?i)^(?P<date>.{6,40}?)(?:,? +(?:at |- )?|T|_)(?P<hour>\d{1,2})[:.h](?P<minute>\d\d)"
    r"(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)? *(?:(?P<half>[ap])\.? ?m\.?)? *"
    r"(?P<zone>Z|UTC|GMT)? *(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?$"
)
HALVES = {"am": r"上午|午前|오전|π\.?μ\.?|ص|ÖÖ", "pm": r"下午|午後|오후|μ\.?μ\.?|م|ÖS"}
YEAR_LAST = r"^([0-9]{1,2})[-/.] ?([0-9]{1,2})[-/.] ?([0-9]{4}|[0-9]{2})\.?$"
EARLIEST, LATEST = pd.Timestamp("1900-01-01"), pd.Timestamp("2200-01-01")
MOST_DATES = 20_000


class AmbiguousDates(InputError):
    """Nothing in the file tells day from month. Ask, and pass the answer to `load` as `day_first`."""

    def __init__(self, message: str, example: str = "", day_first: str = "", month_first: str = "") -> None:
        super().__init__(message)
        self.example, self.day_first, self.month_first = example, day_first, month_first


def read_times(text: pd.Series, where: str, day_first: bool | None = None) -> pd.DataFrame:
    """`at` is in UTC where the text gives a zone, as `utc` says; `offset` is the zone's lead, if written."""
    times = _plain_iso(text) if len(text) else _frame(pd.Series([], text.index, "M8[s]"))
    if times is None:
        counted = len(text) and text.str.fullmatch(r"[0-9]{5,13}([.,][0-9]+)?").all()
        times = _counted(text) if counted else _spelled(text, where, day_first)
    wrong = ~times["at"].between(EARLIEST, LATEST)
    if wrong.any():
        line = wrong.idxmax()
        raise InputError(f'{where} {line}: "{text[line].strip()[:40]}" is not a date with a time of day.')
    return times


def local_times(at: pd.Series) -> pd.DataFrame:
    """As `read_times` gives them, for times that a reader has worked out."""
    return _frame(at)


def _frame(at: pd.Series, utc: bool = False, offset: pd.Series | None = None) -> pd.DataFrame:
    lead = np.full(len(at), "NaT", "m8[s]") if offset is None else offset.astype("m8[s]")
    return pd.DataFrame({"at": at.dt.round("s").astype("M8[s]"), "utc": utc, "offset": lead})


def _plain_iso(text: pd.Series) -> pd.DataFrame | None:
    """The quick way, for what most programs write."""
    if len(text) > 1 and text.str.len().max() <= len("2025-05-12"):
        return None  # dates alone would pass for midnights
    utc = bool(len(text) and text.str.endswith("Z").all())
    try:
        at = pa.array(text.str.replace("/", "-")).cast(pa.timestamp("us", "UTC" if utc else None))
    except pa.ArrowInvalid:
        return None
    return _frame(pd.Series(at.to_numpy(zero_copy_only=False), text.index), utc)


def _counted(text: pd.Series) -> pd.DataFrame:
    """A spreadsheet's days since 1900, or Unix time in seconds or milliseconds."""
    count = text.str.replace(",", ".").astype(float)
    if count.max() < 1e5:
        count = count if len(count) == 1 or (count % 1).any() else count * np.nan  # dates alone
        return _frame(pd.Timestamp("1899-12-30") + _seconds(count * 86_400))
    seconds = count.where(count < 1e10, count / 1000).where(count > 1e8)
    return _frame(pd.Timestamp(0, unit="s") + _seconds(seconds), utc=True)


def _seconds(count: pd.Series) -> pd.Series:
    return count.round().astype("m8[s]")


def _spelled(text: pd.Series, where: str, day_first: bool | None) -> pd.DataFrame:
    if not text.str.isascii().all():
        for half, words in HALVES.items():
            text = text.str.replace(rf"({words}) ?([\d:]+)$", rf"\2 {half}", regex=True)
            text = text.str.replace(rf"({words})$", half, regex=True)
    # Spreadsheets write midnight as the date alone.
    timed = text.str.contains(r":|\d[ T]\d\d?[.h]\d\d")
    parts = pc.extract_regex(pa.array(text.where(timed, text + " 0:00") if timed.any() else text), MOMENT)

    def part(field: str) -> pd.Series:
        return pd.Series(pd.array(pc.struct_field(parts, field).fill_null(""), dtype="str"), text.index)

    def number(field: str) -> pd.Series:
        return ("0" + part(field)).astype("float64[pyarrow]").astype(float)

    hour, minute, second, half = number("hour"), number("minute"), number("second"), part("half").str.lower()
    possible = (hour <= np.where(half == "", 24, 12)) & (minute < 60) & (second <= 60)
    hour = hour.where(half == "", hour % 12 + 12 * (half == "p"))
    second += ("0." + part("fraction")).astype("float64[pyarrow]").astype(float)
    clock = _dates(part("date"), where, day_first) + _seconds(
        (hour * 3600 + minute * 60 + second).where(possible)
    )
    lead = (number("zone_hour") * 3600 + number("zone_minute") * 60) * np.where(part("sign") == "-", -1, 1)
    zoned = (part("zone") != "") | (part("sign") != "")
    if zoned.any() and (bare := ~zoned & clock.notna()).any():
        raise InputError(f"{where} {bare.idxmax()}: this time has no time zone, though others have one.")
    return _frame(clock - _seconds(lead), zoned.any(), _seconds(lead.where(part("sign") != "")))


def _dates(text: pd.Series, where: str, day_first: bool | None) -> pd.Series:
    spellings = text.drop_duplicates()
    if len(spellings) > MOST_DATES:
        raise InputError(f"{where} {spellings.index[MOST_DATES]}: more than {MOST_DATES:,} different dates.")
    numeric = spellings.str.extract(YEAR_LAST).dropna().astype(int)
    dates = spellings.drop(numeric.index).map(_named_date).astype("M8[s]")
    if len(numeric):
        dates = pd.concat([dates, _ordered(numeric, spellings, where, day_first)])
    return pd.Series(dates[spellings.index].to_numpy()[pd.Index(spellings).get_indexer(text)], text.index)


def _named_date(spelling: str) -> datetime | None:
    """A date with the year first or the month in letters. Two defaults expose one with a part missing."""
    with suppress(ValueError, ArithmeticError):
        one, other = (parser.parse(spelling, default=datetime(n, n, n), ignoretz=True) for n in (1, 3))
        return one if one == other else None
    return None


def _ordered(numeric: pd.DataFrame, spellings: pd.Series, where: str, day_first: bool | None) -> pd.Series:
    """Day or month first: whichever is possible, else as told, else the one with days in a row."""
    first, second, year = numeric[0], numeric[1], numeric[2]
    year = year.where(year >= 100, year + np.where(year > 60, 1900, 2000))
    by_day, by_month = (
        pd.to_datetime({"year": year, "month": month, "day": day}, errors="coerce").astype("M8[s]")
        for day, month in ((first, second), (second, first))
    )
    if by_day.count() != by_month.count():
        return max(by_day, by_month, key=pd.Series.count)
    if day_first is not None or by_day.hasnans or by_day.equals(by_month):
        return by_day if day_first else by_month
    runs = [(dates.sort_values().diff() == pd.Timedelta(days=1)).any() for dates in (by_day, by_month)]
    if runs[0] != runs[1]:
        return by_day if runs[0] else by_month
    line = (by_day != by_month).idxmax()
    one, other = (f"{dates[line].day} {dates[line]:%B %Y}" for dates in (by_day, by_month))
    raise AmbiguousDates(
        f'{where} {line}: "{spellings[line]}" could be {one} or {other}. '
        "Say which with --day-first or --month-first.",
        spellings[line],
        one,
        other,
    )
