"""The plain logged table, and any other table once the user has said which column is which."""

import re

import numpy as np
import pandas as pd

from otherwise.engine.errors import InputError
from otherwise.engine.readers.columns import Columns, UnknownTable
from otherwise.engine.readers.numbers import UNITS
from otherwise.engine.readers.registration import Shared
from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.table import Table, find_table, table_under
from otherwise.engine.worlds.glucose.readers.ids import by_person
from otherwise.engine.worlds.glucose.readers.log import Kind, Log
from otherwise.engine.worlds.glucose.readers.rows import log_of_rows, on_grid

# The keys under which each field of `Columns` is known without asking.
KEYS = {
    "time": "time|timestamp|datetime",
    "glucose_mgdl": "glucosemgdl",
    "glucose_mmol": "glucosemmoll?",
    "bolus_u": f"bolus{UNITS['U']}",
    "basal_u_per_h": f"basal(rate)?{UNITS['U/h']}",
    "long_acting_u": f"longacting{UNITS['U']}",
    "carbs_g": f"carb(ohydrate)?s?{UNITS['g']}",
}
# A column that looks like one of these under another name must be asked about, not dropped.
LOOKS_LIKE = {
    ("glucose_mgdl", "glucose_mmol"): "gl[uy][ck]|cgm|sgv",
    ("bolus_u",): "bolus|^insulin",
    ("basal_u_per_h",): "basal",
    ("long_acting_u",): "longacting",
    ("carbs_g",): "carb|^cho",
}
AMOUNTS = {
    "bolus_u": (Kind.BOLUS, "U"),
    "basal_u_per_h": (Kind.RATE, "U/h"),
    "long_acting_u": (Kind.LONG_ACTING, "U"),
    "carbs_g": (Kind.CARBS, "g"),
}
WITH_DATE = r"\d[-/. ]\w+[-/. ]+\d"
PREVIEW_ROWS = 5


def read(sheet: Sheet, day_first: bool | None) -> Log | Shared | None:
    measured = "|".join(KEYS[name] for name in ("glucose_mgdl", "glucose_mmol", "bolus_u", "basal_u_per_h"))
    table = find_table(sheet, f"{KEYS['time']}|date", measured)
    if table is None:
        return None
    places = {name: place for name, keys in KEYS.items() if (place := table.position(keys)) is not None}
    others = [name for place, name in enumerate(table.keys) if place not in places.values()]
    for names, words in LOOKS_LIKE.items():
        if places.keys().isdisjoint(names) and any(re.search(words, other) for other in others):
            return None
    table.require([table.title(place) for place in places.values()])
    if (date := table.position("date")) is not None:
        if "time" not in places:
            places["time"] = date
        elif not table.text(places["time"]).str.contains(WITH_DATE).any():
            places |= {"time": date, "time_of_day": places["time"]}
    return _read("Plain table", table, places, day_first)


def read_chosen(sheet: Sheet, columns: Columns, day_first: bool | None) -> Log | Shared:
    table = _likeliest_table(sheet)
    chosen = {name: title for name, title in vars(columns).items() if title is not None}
    if missing := [title for title in chosen.values() if title not in table.header]:
        raise InputError(f"{sheet.name}: the header has no column {missing[0]}.")
    places = {name: table.header.index(title) for name, title in chosen.items()}
    return _read("Table with chosen columns", table, places, day_first)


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


def _read(format: str, table: Table, places: dict[str, int], day_first: bool | None) -> Log | Shared:
    person = places.pop("person", None)
    filled = pd.DataFrame({name: table.text(place) != "" for name, place in places.items()})
    table = table[filled.any(axis=1)]
    table.require([])
    when = [places[name] for name in ("time", "time_of_day") if name in places]
    times = table.times(*when, day_first=day_first)  # of everyone at once: one date may settle their order
    return by_person(table, lambda own: _log(format, own, places, times.loc[own.body.lines]), person)


def _log(format: str, table: Table, places: dict[str, int], times: pd.DataFrame) -> Log:
    times, step_min = on_grid(times)
    values = {
        kind: table.amounts(places[name], unit) for name, (kind, unit) in AMOUNTS.items() if name in places
    }
    log = log_of_rows(format, table, times, values, step_min)
    if offered := [name for name in ("glucose_mgdl", "glucose_mmol") if name in places]:
        name = max(
            offered, key=lambda name: (table.text(places[name]) != "").sum()
        )  # a template may have both
        table.refuse(table.text(places[name]).str.match(r"-\d"), places[name], "is negative")
        log.add_glucose(table, times, places[name], mmol=name == "glucose_mmol")
    return log


def _likeliest_table(sheet: Sheet) -> Table:
    return table_under(sheet, int(np.argmax([sum(map(bool, keys)) for keys in sheet.top])))
