"""Who a table's rows are of, and whether two logs' readings can be one person's."""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
import pandas as pd

from otherwise.engine.arrays import Array
from otherwise.engine.episode import Recording
from otherwise.engine.errors import InputError, printable
from otherwise.engine.readers import limits
from otherwise.engine.readers.registration import Part, Shared, Sketch
from otherwise.engine.readers.table import Table
from otherwise.engine.worlds.glucose.readers.log import Kind, Log
from otherwise.engine.worlds.glucose.readers.screening import SAME_SENSOR_MGDL

WHO = "patient|pat|pt|subject|subj|usubj|participant|person|user|individual|proband|deident"
NAMED_ID = f"({WHO})(id|no|nr|num|number|code|name)?|pid|mrn"
BARE_ID = "(record|s|sub|case|study|client)?id"  # may also number the rows
LEAST_PAIRS, MOST_PAIRS = 12, 300
COPY_MGDL = 2  # two exports of one sensor differ by no more than their rounding


def by_person(table: Table, read: Callable[[Table], Part], column: int | None = None) -> Part:
    """What `read` makes of the table or, if it has an id column, of each id's rows."""
    named = table.position(NAMED_ID) if column is None else column
    place = table.position(BARE_ID) if named is None else named
    if place is None:
        return read(table)
    ids = table.text(place).str.replace(r"^(\d+)[.,]0$", r"\1", regex=True)
    blank = ids == ""
    if blank.all() or (named is None and (blank.any() or ids.value_counts().median() < 3)):
        return read(table)
    ids = ids.mask(blank).ffill()  # people write an id once, above its rows
    if ids.nunique() > 1:
        table.refuse(ids.isna(), place, "does not say whose row this is")
    codes, names = pd.factorize(ids.bfill())
    if len(names) > limits.PEOPLE:
        raise InputError(f"{table.name}: a table may hold at most {limits.PEOPLE:,} people.")
    rows = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    # A name is not shown. Its digest is the same in every file, so that they can still be joined.
    hidden = table.keys[place].endswith("name")
    labels = [f"Person {sha256(id.encode()).hexdigest()[:8]}" if hidden else printable(id) for id in names]
    parts = {}
    for label, own in zip(labels, rows, strict=True):
        try:
            parts[label] = read(table.at(ids.index[own]))
        except InputError as error:
            parts[label] = error
    return Shared(parts)


@dataclass(frozen=True, eq=False)
class Readings(Sketch):
    seconds: Array
    mgdl: Array

    def agrees(self, other: Sketch) -> bool | None:
        if not isinstance(other, Readings) or not self.span or not other.span:
            return None
        first, last = np.searchsorted(self.seconds, other.span)
        if last - first < LEAST_PAIRS:
            return None
        own = slice(first, last, max(1, (last - first) // MOST_PAIRS))
        following = np.searchsorted(other.seconds, self.seconds[own] - 150).clip(max=len(other.seconds) - 1)
        near = np.abs(other.seconds[following] - self.seconds[own]) <= 450
        if near.sum() < LEAST_PAIRS:
            return None
        apart = np.median(np.abs(other.mgdl[following] - self.mgdl[own])[near])
        return True if apart <= COPY_MGDL else False if apart > SAME_SENSOR_MGDL else None


def sketch(part: Log | Recording) -> Sketch | None:
    if isinstance(part, Recording):
        return None
    own = [rows[["at", "value"]] for rows in part.entries if rows["kind"].iloc[0] == Kind.GLUCOSE]
    if not part.has(Kind.GLUCOSE):
        return Sketch(
            part.format, None, settings_only=not part.entries and bool(part.profiles or part.weight_kg)
        )
    readings = pd.concat(own).dropna().sort_values("at")
    seconds = readings["at"].to_numpy("M8[s]").astype(float)
    return Readings(part.format, (seconds[0], seconds[-1]), False, seconds, readings["value"].to_numpy())
