"""What a device's reader collects: dated entries in common units, and the rows it left out."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto

import numpy as np
import pandas as pd

from otherwise.engine.clinic.units import MGDL_PER_MMOL
from otherwise.engine.errors import InputError
from otherwise.engine.readers.numbers import BLANK, split_units, to_numbers
from otherwise.engine.readers.table import Table
from otherwise.engine.worlds.glucose.readers.devices import device_in
from otherwise.engine.worlds.glucose.readers.insulins import identified
from otherwise.engine.worlds.glucose.readers.schedule import (
    Profile,
    Switch,
    sensitivity_mgdl_per_u,
    target_mgdl,
)

LOW_MGDL, HIGH_MGDL = 40.0, 400.0
TO_MGDL = {"mg/dL": 1.0, "mmol/L": MGDL_PER_MMOL}
NOT_THE_SENSOR = "not a regular reading of the sensor"
LOW = r"lo|low|<.*|niedrig|tief|bas|basse|baj[oa]|bass[oa]|baix[oa]|laag|l.g|lavt?|matala|niski"
HIGH = r"hi|high|>.*|hoch|haute?|.lev.e?|alt[oa]|hoog|h.g|h.[jy]t?|korkea|wysoki"
GLUCOSE_UNIT = r".*(mgdl|mmoll?)"
NOT_UNDERSTOOD = "an amount that cannot be read; taken as unknown"
EXCHANGES = "carbs in exchanges or servings, whose size the file does not give; taken as unknown"
# Tags: of an amount that the file holds and no total can include, and of one given at some time in `minutes`.
UNREAD, UNTIMED = "(unread)", "(untimed)"
HIGHEST_MMOL, HIGHEST_RATE = 35, 35
SHORTEST_EXTENDED_MIN = 15  # below this, a bolus's duration is how long the pump took


class Kind(IntEnum):
    GLUCOSE = auto()  # mg/dL
    BOLUS = auto()  # U, over `minutes` if extended
    CARBS = auto()  # g, over `minutes` if extended
    WITHDRAWN = auto()  # g of earlier carbs that were not eaten after all
    METER = auto()  # mg/dL from a finger stick, which counts only where there is no sensor
    LONG_ACTING = auto()  # U
    RATE = auto()  # U/h, for `minutes` or until the next one
    TEMP = auto()  # U/h in place of the rate, for `minutes` or until the next temp
    TEMP_FACTOR = auto()  # the same, as a multiple of the rate
    SUSPENDED = auto()  # 1 or 0, for `minutes` or until the next one
    BASAL_PULSE = auto()  # U of automatic basal
    BASAL_OF_DAY = auto()  # U of automatic basal, at unknown times within `minutes`
    DAY_TOTAL = auto()  # U of all the basal in the `minutes` from midnight on, rates included
    HOURLY_RATE = auto()  # U/h over an hour, which counts only where there are no finer rates
    AUTOMATED = auto()  # 1 or 0, for `minutes` or until the next one
    SCHEDULED = auto()  # U/h that the schedule held, for `minutes` or until the next one
    CARB_RATIO = auto()  # g a unit, as the bolus calculator used it
    SENSITIVITY = auto()  # mg/dL a unit, likewise
    TARGET = auto()  # mg/dL, likewise


PUMP = (Kind.RATE, Kind.TEMP, Kind.TEMP_FACTOR, Kind.BASAL_PULSE, Kind.BASAL_OF_DAY, Kind.DAY_TOTAL)


@dataclass(frozen=True)
class ClockChange:
    """From one time to another, in seconds. A change that a device logged has a place in its file."""

    old: float
    new: float
    where: str = field(default="", compare=False)
    later_lines: range = field(default=range(0), compare=False)


@dataclass
class Log:
    format: str
    entries: list[pd.DataFrame] = field(default_factory=list)
    left_out: list[pd.DataFrame] = field(default_factory=list)
    units: set[str] = field(default_factory=set)
    profiles: list[Profile] = field(default_factory=list)
    switches: list[Switch] = field(default_factory=list)
    settings: list[Profile] = field(default_factory=list)  # of a pump whose rates are all logged
    clock_changes: list[ClockChange] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)  # for the receipt
    step_min: int | None = None  # where the rows already are a grid
    weight_kg: float | None = None
    off_scale: int = 0  # readings that say only Low or High
    device: str | None = None
    insulins: set[str] = field(default_factory=set)
    closed_loop: bool = False
    mislabelled: bool = False  # its columns hold other things than they say

    def add(
        self,
        kind: Kind,
        table: Table,
        times: pd.DataFrame,
        values: pd.Series,
        minutes: pd.Series | float = np.nan,
        tag: pd.Series | str = "",
    ) -> None:
        """An entry for each line in `values`; NaN there is an amount that is unknown.

        Entries that agree in time, value and `tag` are repeats of each other.
        """
        if values.empty:
            return
        steps = np.diff(times["at"].reindex(values.index).to_numpy()).astype(float)
        lines = values.index[::-1] if (steps < 0).sum() > (steps > 0).sum() else values.index  # oldest first
        columns = {**times, "value": values.astype(float), "minutes": minutes, "tag": tag}
        own = {name: c.reindex(lines).array if isinstance(c, pd.Series) else c for name, c in columns.items()}
        self.entries.append(
            pd.DataFrame({"line": lines, **own, "kind": kind.value, "where": table.body.where})
        )

    def add_glucose(
        self,
        table: Table,
        times: pd.DataFrame,
        column: str | int,
        mmol: bool | None = None,
        source: pd.Series | str = "",
        kind: Kind = Kind.GLUCOSE,
    ) -> None:
        """The column's readings, in the unit that a cell, `mmol`, the title or else their size tells."""
        text, title = table.words(column), table.title(column, whole=True).lower()
        numbers = to_numbers(text)
        if mmol is None:
            mmol = "mmol" in title or ("mg" not in title and numbers.dropna().median() < HIGHEST_MMOL)
        unit = "mmol/L" if mmol else "mg/dL"
        mgdl = numbers * TO_MGDL[unit]
        if numbers.nunique() > 2 and not 25 < mgdl.median() < 700:
            raise InputError(
                f"{table.name}: the values under {table.title(column)} are around "
                f"{numbers.median():.3g}, which is not glucose in {unit}."
            )
        if numbers.count():
            self.units.add(unit)
        # Glooko, and studies made from it, write 0.1 mmol/L for Low and 111.1 for High.
        low, high = mgdl.between(1, 2), mgdl.between(2000, 2002)
        if (odd := numbers.isna() & ~text.str.fullmatch(BLANK)).any():
            low, high = low | text.str.fullmatch(LOW), high | text.str.fullmatch(HIGH)
            amounts, units = split_units(text[odd])
            mgdl = mgdl.fillna(amounts * units.map(TO_MGDL).astype(float))
            table.refuse(odd & mgdl.isna() & ~low & ~high, column, "is not a glucose value")
            self.units |= set(units.dropna())
        mgdl = mgdl.mask(low, LOW_MGDL).mask(high, HIGH_MGDL)
        self.off_scale += int((low | high).sum())
        self.add(kind, table, times, mgdl if self.step_min else mgdl.dropna(), tag=source)

    def add_injections(
        self, table: Table, times: pd.DataFrame, units: pd.Series, insulin: pd.Series, tag: str = ""
    ) -> None:
        """Pen doses, told apart by the words in `insulin`."""
        if units.empty:
            return
        known = identified(insulin[units.index])
        long, unnamed = known["long"], ~known["long"] & ~known["rapid"]
        self.insulins |= set(known["name"]) - {""}
        self.add(Kind.LONG_ACTING, table, times, units[long], tag=known["kind"])
        self.add(Kind.BOLUS, table, times, units[known["rapid"]], tag=tag)
        reason = "a dose that is not marked as rapid or long-acting"
        self.add_unknown(Kind.BOLUS, table, times, unnamed & (units > 0), reason)

    def add_noted(self, table: Table, times: pd.DataFrame, units: pd.Series, notes: pd.Series) -> pd.Series:
        """Takes the doses whose note names a long-acting insulin, and returns the others."""
        notes = notes[units.index]
        named = identified(notes)["kind"] != ""
        # A longer note may speak of another dose: "forgot the Lantus last night".
        plain = notes.str.count(r"[^\W\d]{2,}") <= 2
        self.add_injections(table, times, units[named], notes.where(plain, ""))
        return units[~named]

    def add_unknown(
        self,
        kind: Kind,
        table: Table,
        times: pd.DataFrame,
        rows: pd.Series,
        reason: str,
        minutes: pd.Series | float = np.nan,
    ) -> None:
        """Rows that carry insulin or carbs and are not understood."""
        self.add(kind, table, times, pd.Series(np.nan, rows.index[rows.to_numpy(bool)]), minutes, UNREAD)
        self.leave_out(table, rows, reason)

    def add_settings(self, table: Table, times: pd.DataFrame, mmol: bool, **used: pd.Series) -> None:
        """The `carb_ratio`, `sensitivity` and `target` that the bolus calculator used. 0 is none."""
        in_mgdl = {"sensitivity": lambda drop: sensitivity_mgdl_per_u(drop, mmol), "target": target_mgdl}
        for name, values in used.items():
            self.add(Kind[name.upper()], table, times, values[values > 0].map(in_mgdl.get(name, float)))

    def name_device(self, words: Iterable[str]) -> None:
        self.device = self.device or device_in(words)

    def has(self, kind: Kind) -> bool:
        return any(part["kind"].iloc[0] == kind and part["value"].count() for part in self.entries)

    def only_glucose(self) -> "Log":
        kept = [part for part in self.entries if part["kind"].iloc[0] == Kind.GLUCOSE]
        rest = [part[["where", "line"]] for part in self.entries if part["kind"].iloc[0] != Kind.GLUCOSE]
        dropped = [rows.assign(reason="from an export whose columns are not as labelled") for rows in rest]
        return replace(self, entries=kept, left_out=self.left_out + dropped)

    def leave_out(self, table: Table, rows: pd.Series, reason: str) -> None:
        if rows.any():
            lines = rows.index[rows.to_numpy(bool)]
            self.left_out.append(pd.DataFrame({"where": table.body.where, "line": lines, "reason": reason}))
