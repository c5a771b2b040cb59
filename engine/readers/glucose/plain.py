"""The plain logged table, and any other table once the user has said which column is which."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from otherwise.engine.errors import InputError
from otherwise.engine.readers.glucose.log import Kind, Log
from otherwise.engine.readers.sheet import Sheet, key
from otherwise.engine.readers.table import Table, find_table, table_under

LONGEST_STEP_MIN = 15
PREVIEW_ROWS = 5


@dataclass(frozen=True)
class Columns:
    """Which column holds what, by its name in the header."""

    time: str
    time_of_day: str | None = None  # where `time` holds the date alone
    glucose_mgdl: str | None = None
    glucose_mmol: str | None = None
    bolus_u: str | None = None
    basal_u_per_h: str | None = None
    long_acting_u: str | None = None
    carbs_g: str | None = None


class UnknownTable(InputError):
    """A table in no known format. Ask, and pass the answer to `load` as `columns={name: Columns(...)}`."""

    def __init__(self, message: str, name: str = "", preview: dict[str, list[str]] | None = None) -> None:
        super().__init__(message)
        self.name, self.preview = name, preview or {}


def read(sheet: Sheet, day_first: bool | None) -> Log | None:
    table = find_table(sheet, "time|timestamp|datetime", "glucosemgdl|glucosemmoll?|bolusu|basaluperh")
    if table is None:
        return None
    names = {"time": "timestamp|datetime", "glucose_mmol": "glucosemmoll?"}
    places = {
        name: table.position(f"{key(name)}|{names.get(name, key(name))}") for name in Columns.__annotations__
    }
    # A column that looks like insulin or carbs under another name must be asked about, not dropped.
    others = [name for place, name in enumerate(table.keys) if place not in places.values()]
    for name, word in {"bolus_u": "bolus|^insulin", "basal_u_per_h": "basal", "carbs_g": "carb|^cho"}.items():
        if places[name] is None and pd.Series(others, dtype="str").str.contains(word).any():
            return None
    table.require([name for name in places if table.has(key(name))])
    if table.has("date") and not table.text("time").str.contains(r"\d[-/. ]\w+[-/. ]+\d").any():
        places |= {"time": table.position("date"), "time_of_day": places["time"]}
    return _read("Plain table", table, places, day_first)


def read_chosen(sheet: Sheet, columns: Columns, day_first: bool | None) -> Log:
    table = _likeliest_table(sheet)
    chosen = {name: title for name, title in vars(columns).items() if title is not None}
    if missing := [title for title in chosen.values() if title not in table.header]:
        raise InputError(f"{sheet.name}: the header has no column {missing[0]}.")
    places = {name: table.header.index(title) for name, title in chosen.items()}
    return _read("Table with chosen columns", table, dict.fromkeys(vars(columns)) | places, day_first)


def unknown(sheet: Sheet) -> InputError:
    """The error for a sheet that no reader took: a question if it could be a log, else a refusal."""
    table = _likeliest_table(sheet)
    titles = list(dict.fromkeys(filter(None, table.header)))
    top = Table(table.header, table.body[:PREVIEW_ROWS], table.keys)
    preview = {title: top.text(table.header.index(title)).tolist() for title in titles}
    if len(titles) < 2 or not any(char.isdigit() for cells in preview.values() for char in "".join(cells)):
        return InputError(f"{sheet.name}: is not a table or an export that Otherwise reads.")
    shown = ", ".join(title[:30] for title in titles[:8]) + ", ..." * (len(titles) > 8)
    return UnknownTable(
        f"{sheet.name}: the columns ({shown}) are those of no known format. Choose them on the glucose page, "
        "or name them time, glucose_mgdl (or glucose_mmol), bolus_u, basal_u_per_h and carbs_g.",
        sheet.name,
        preview,
    )


def log_of_rows(
    format: str, table: Table, times: pd.DataFrame, values: dict[Kind, pd.Series], step_min: int | None
) -> Log:
    """Rows that each hold a step's insulin and carbs."""
    log = Log(format, step_min=step_min)
    for kind, numbers in values.items():
        if not numbers.count():
            continue
        if kind == Kind.RATE and step_min:
            log.add(kind, table, times, numbers, minutes=step_min)
        elif kind == Kind.RATE:
            log.add(kind, table, times, numbers[numbers.notna() | (times["at"] == times["at"].max())])
        else:
            # Where nothing is mostly written as 0, a blank is unknown. Elsewhere a blank is nothing.
            writes_zeros = (numbers == 0).sum() > numbers.isna().sum()
            log.add(kind, table, times, numbers if writes_zeros else numbers.fillna(0))
    return log


def on_grid(times: pd.DataFrame) -> tuple[pd.DataFrame, int | None]:
    """The times without their jitter and the step, if the rows are a grid, perhaps with holes."""
    first = times["at"].min()
    minutes = (times["at"] - first).dt.total_seconds() / 60
    gaps = np.diff(np.unique(minutes))
    step = round(np.median(gaps)) if len(gaps) else 5
    if not 1 <= step <= LONGEST_STEP_MIN:
        return times, None
    snapped = (minutes / step).round() * step
    if (snapped - minutes).abs().max() > step / 4 or (step < 3 and np.ptp(gaps) > 0):
        return times, None
    return times.assign(at=first + (snapped * 60).astype("m8[s]")), step


def amounts(table: Table, column: str | int) -> pd.Series:
    numbers = table.numbers(column)
    table.refuse(numbers < 0, column, "is negative")
    return numbers


def _read(format: str, table: Table, places: dict[str, int | None], day_first: bool | None) -> Log:
    used = {name: place for name, place in places.items() if place is not None}
    table = table[pd.concat([table.text(place) != "" for place in used.values()], axis=1).any(axis=1)]
    table.require([])
    when = [used[name] for name in ("time", "time_of_day") if name in used]
    times, step_min = on_grid(table.times(*when, day_first=day_first))
    kinds = {
        "bolus_u": Kind.BOLUS,
        "basal_u_per_h": Kind.RATE,
        "long_acting_u": Kind.LONG_ACTING,
        "carbs_g": Kind.CARBS,
    }
    values = {kind: amounts(table, used[name]) for name, kind in kinds.items() if name in used}
    log = log_of_rows(format, table, times, values, step_min)
    if unit := next((name for name in ("glucose_mgdl", "glucose_mmol") if name in used), None):
        table.refuse(table.text(used[unit]).str.match(r"-\d"), used[unit], "is negative")
        log.add_glucose(table, times, used[unit], mmol=unit == "glucose_mmol")
    return log


def _likeliest_table(sheet: Sheet) -> Table:
    return table_under(sheet, int(np.argmax([sum(map(bool, keys)) for keys in sheet.top])))
