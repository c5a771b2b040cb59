"""A sheet under its header: columns by name, as text, numbers or times, indexed by line number."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from otherwise.engine.errors import InputError
from otherwise.engine.readers.dates import read_times
from otherwise.engine.readers.numbers import BLANK, split_units, to_numbers, unit_in
from otherwise.engine.readers.sheet import Sheet, key
from otherwise.engine.readers.sources import Source, read_file
from otherwise.engine.readers.spreadsheets import read_sheets

TOTAL = r"(?i)(totals?|sum|summe|gesamt|mean|average|avg|median):? "
MOST_REMARKS = 5  # at each end of a table


@dataclass(frozen=True, eq=False)
class Table:
    """A column is named by its position, or by a regular expression that matches its whole `key`."""

    header: Sequence[str]
    body: Sheet
    keys: Sequence[str]

    @property
    def name(self) -> str:
        return self.body.name

    def __len__(self) -> int:
        return len(self.body)

    def __getitem__(self, rows: pd.Series) -> "Table":
        return replace(self, body=self.body[rows.to_numpy(bool)])

    def at(self, lines: pd.Index) -> "Table":
        """These lines, in this order."""
        return replace(self, body=self.body[np.searchsorted(self.body.lines, lines)])

    def arranged(self, columns: Sequence[str]) -> "Table | None":
        """These columns alone, in this order. None where one is missing."""
        places = [place for column in columns if (place := self.position(column)) is not None]
        if len(places) < len(columns):
            return None
        return Table(
            [self.header[n] for n in places], self.body.columns(places), [self.keys[n] for n in places]
        )

    def position(self, column: str | int) -> int | None:
        if isinstance(column, int):
            return column
        return next((place for place, name in enumerate(self.keys) if re.fullmatch(column, name)), None)

    def has(self, column: str) -> bool:
        return self.position(column) is not None

    def title(self, column: str | int, whole: bool = False) -> str:
        position = self.position(column)
        title = self.header[position] if position is not None and position < len(self.header) else ""
        return title if whole else title[:60]

    def text(self, column: str | int) -> pd.Series:
        """A column that the table lacks is all blank."""
        position = self.position(column)
        return pd.Series("", self.body.lines, "str") if position is None else self.body.column(position)

    def words(self, column: str | int) -> pd.Series:
        return self.text(column).str.lower()

    def numbers(self, column: str | int, unit: str | None = None, required: bool = False) -> pd.Series:
        """NaN where blank, unless `required`. A cell may add `unit`, or the one in the column's name."""
        unit = unit or unit_in(self.title(column))
        numbers, unreadable = self.readable(column, unit)
        wrong = numbers.isna() if required else unreadable
        self.refuse(wrong, column, "is not a number" + (f" in {unit}" if unit else ""))
        return numbers

    def readable(self, column: str | int, unit: str | None = None) -> tuple[pd.Series, pd.Series]:
        """The numbers, and which cells are neither a number nor blank."""
        if self.position(column) is None or not len(self):
            return pd.Series(np.nan, self.body.lines), pd.Series(False, self.body.lines)
        text = self.text(column)
        numbers = to_numbers(text)
        odd = numbers.isna() & (text != "")
        if odd.any():
            odd &= ~text.str.fullmatch(BLANK)
            amounts, units = split_units(text[odd])
            numbers = numbers.fillna(amounts[units == unit])
        return numbers, odd & numbers.isna()

    def nested(self, columns: str, field: str, alone: bool = True) -> pd.Series:
        """`field` of an object written out in one of the columns, or a number that stands `alone` there."""
        found = pd.Series(np.nan, self.body.lines)
        for place, name in enumerate(self.keys if len(self) else []):
            if re.fullmatch(columns, name):
                text = self.text(place)
                inner = text[text.str.contains(field)].str.extract(rf"""['"]{field}['"]: *['"]?([\d.]+)""")[0]
                found = found.fillna(to_numbers(inner.reindex(text.index).fillna(text if alone else "")))
        return found

    def amounts(self, column: str | int, unit: str) -> pd.Series:
        """Numbers that cannot be negative."""
        numbers = self.numbers(column, unit)
        self.refuse(numbers < 0, column, "is negative")
        return numbers

    def flags(self, column: str | int) -> pd.Series:
        """1 for true, 0 for false, NaN where blank."""
        words = self.words(column)
        flags = to_numbers(words.replace({"true": "1", "yes": "1", "false": "0", "no": "0"}))
        self.refuse((words != "") & ~flags.isin([0, 1]), column, "is neither true nor false")
        return flags

    def whole_numbers(self, column: str | int) -> pd.Series:
        """The digits as text, so that none is lost; empty where blank."""
        text = self.text(column)
        text = text.mask(text.str.fullmatch(BLANK), "").str.replace(r"[.,]00?$", "", regex=True)
        self.refuse(~text.str.fullmatch("[0-9]{0,40}"), column, "is not a whole number written out in full")
        return text

    def times(self, *columns: str | int, day_first: bool | None = None) -> pd.DataFrame:
        """See `read_times`. Date and time of day may stand in two columns."""
        text = self.text(columns[0])
        for column in columns[1:]:
            # A spreadsheet gives a date alone as its midnight.
            text = text.str.replace(" 00:00:00", "") + " " + self.text(column)
        return read_times(text, self.body.where, day_first)

    def refuse(self, wrong: pd.Series, column: str | int, cause: str) -> None:
        """Stops at the first line where `wrong` holds."""
        if wrong.any():
            line = wrong.idxmax()
            cell = self.text(column)[line]
            value = f'"{cell[:40]}"' if cell else "an empty cell"
            raise InputError(f"{self.body.where} {line}: {value} under {self.title(column)} {cause}.")

    def require(self, columns: Sequence[str]) -> None:
        if missing := [column for column in columns if not self.has(key(column))]:
            raise InputError(f"{self.name}: the header has no column {', '.join(missing)}.")
        if twice := [column for column in columns if self.keys.count(key(column)) > 1]:
            raise InputError(f"{self.name}: the header has the column {twice[0]} twice.")
        if not len(self):
            raise InputError(f"{self.name}: there are no rows under the header.")


def find_table(sheet: Sheet, *columns: str) -> Table | None:
    """The table under the first row that has all these columns."""
    for number, keys in enumerate(sheet.top):
        if all(any(re.fullmatch(column, name) for name in keys) for column in columns):
            return table_under(sheet, number)
    return None


def table_under(sheet: Sheet, number: int) -> Table:
    header, body = sheet.row(number), sheet[number + 1 :]
    first = next(place for place, name in enumerate(header) if name) if any(header) else 0
    repeats = (body.column(first) == header[first]).to_numpy()  # as in files joined end to end
    body = body[~repeats]
    for _ in range(MOST_REMARKS):
        if len(body) > 1 and _is_remark(body.row(0)):
            body = body[1:]
        if len(body) > 1 and _is_remark(body.row(len(body) - 1)):
            body = body[:-1]
    return Table(header, body, [key(name) for name in header])


def _is_remark(row: list[str]) -> bool:
    """A row of units under the header, or of totals or words under the data."""
    text = " ".join(filter(None, row))
    return not re.search(r"\d", text) or re.match(TOTAL, text) is not None


def open_table(source: Source, columns: Sequence[str]) -> Table:
    """The table with these columns in a CSV (plain or compressed) or xlsx file."""
    file = read_file(source)
    wanted = {key(column) for column in columns}
    rows = [(sheet, number) for sheet in read_sheets(file) for number in range(len(sheet.top))]
    if not rows:
        raise InputError(f"{file.name}: is empty.")
    table = table_under(*max(rows, key=lambda row: len(wanted.intersection(row[0].top[row[1]]))))
    table.require(columns)
    return table
