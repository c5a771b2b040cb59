"""What a device's reader collects: dated entries in common units, and the rows it left out."""

from dataclasses import dataclass, field, replace
from enum import IntEnum, auto

import numpy as np
import pandas as pd

from otherwise.engine.clinic.units import MGDL_PER_MMOL
from otherwise.engine.errors import InputError
from otherwise.engine.readers.numbers import BLANK, split_units, to_numbers
from otherwise.engine.readers.table import Table
from otherwise.engine.worlds.glucose.readers.insulins import identified
from otherwise.engine.worlds.glucose.readers.schedule import Profile, Switch

LOW_MGDL, HIGH_MGDL = 40.0, 400.0
TO_MGDL = {"mg/dL": 1.0, "mmol/L": MGDL_PER_MMOL}
NOT_THE_SENSOR = "not a regular reading of the sensor"
LOW = r"lo|low|<.*|niedrig|tief|bas|basse|baj[oa]|bass[oa]|baix[oa]|laag|l.g|lavt?|matala|niski"
HIGH = r"hi|high|>.*|hoch|haute?|.lev.e?|alt[oa]|hoog|h.g|h.[jy]t?|korkea|wysoki"
GLUCOSE_UNIT = r".*(mgdl|mmoll?)"


class Kind(IntEnum):
    GLUCOSE = auto()  # mg/dL
    BOLUS = auto()  # U, over `minutes` if extended
    CARBS = auto()  # g
    LONG_ACTING = auto()  # U
    RATE = auto()  # U/h, for `minutes` or until the next one
    TEMP = auto()  # U/h in place of the rate, for `minutes` or until the next temp
    TEMP_FACTOR = auto()  # the same, as a multiple of the rate
    SUSPENDED = auto()  # 1 or 0, for `minutes` or until the next one
    BASAL_PULSE = auto()  # U of automatic basal
    BASAL_OF_DAY = auto()  # U of automatic basal, at unknown times within `minutes`
    AUTOMATED = auto()  # 1 or 0, for `minutes` or until the next one
    SCHEDULED = auto()  # U/h that the schedule held, for `minutes` or until the next one
    CARB_RATIO = auto()  # g a unit, as the bolus calculator used it
    SENSITIVITY = auto()  # mg/dL a unit, likewise
    TARGET = auto()  # mg/dL, likewise


@dataclass
class Log:
    format: str
    entries: list[pd.DataFrame] = field(default_factory=list)
    left_out: list[pd.DataFrame] = field(default_factory=list)
    units: set[str] = field(default_factory=set)
    profiles: list[Profile] = field(default_factory=list)
    switches: list[Switch] = field(default_factory=list)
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
        entries = times.loc[values.index].assign(
            kind=kind.value, value=values.astype(float), minutes=minutes, tag=tag, where=table.body.where
        )
        steps = entries["at"].diff().dt.total_seconds()
        newest_first = (steps < 0).sum() > (steps > 0).sum()
        self.entries.append((entries[::-1] if newest_first else entries).reset_index(names="line"))

    def add_glucose(
        self, table: Table, times: pd.DataFrame, column: str | int, mmol: bool | None = None
    ) -> None:
        """The column's readings. Unless a cell or `mmol` says, the unit is the one in the column's name."""
        mmol = "mmol" in table.title(column).lower() if mmol is None else mmol
        unit = "mmol/L" if mmol else "mg/dL"
        text = table.words(column)
        numbers = to_numbers(text)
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
        self.add(Kind.GLUCOSE, table, times, mgdl if self.step_min else mgdl.dropna())

    def add_injections(self, table: Table, times: pd.DataFrame, units: pd.Series, insulin: pd.Series) -> None:
        """Pen doses, told apart by the words in `insulin`."""
        known = identified(insulin[units.index])
        long, unnamed = known["long"], ~known["long"] & ~known["rapid"]
        self.insulins |= set(known["name"]) - {""}
        self.add(Kind.LONG_ACTING, table, times, units[long], tag=known["kind"])
        self.add(Kind.BOLUS, table, times, units.mask(unnamed)[~long])
        self.leave_out(table, unnamed, "a dose that is not marked as rapid or long-acting")

    def only_glucose(self) -> "Log":
        kept = [part for part in self.entries if part["kind"].iloc[0] == Kind.GLUCOSE]
        rest = [part[["where", "line"]] for part in self.entries if part["kind"].iloc[0] != Kind.GLUCOSE]
        dropped = [rows.assign(reason="from an export whose columns are not as labelled") for rows in rest]
        return replace(self, entries=kept, left_out=self.left_out + dropped)

    def leave_out(self, table: Table, rows: pd.Series, reason: str) -> None:
        if rows.any():
            lines = rows.index[rows.to_numpy(bool)]
            self.left_out.append(pd.DataFrame({"where": table.body.where, "line": lines, "reason": reason}))
