"""Rows of text, before anything is known of its header."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from otherwise.engine.readers import limits

TOP_ROWS = 50  # a header is looked for this far down
BATCH_CELLS = 50_000


@dataclass(frozen=True, eq=False)
class Sheet:
    """Rows of any length, none of them empty. The cells lie end to end, which keeps large files small."""

    name: str
    cells: pa.Array
    starts: NDArray[np.int64]
    widths: NDArray[np.int64]
    lines: NDArray[np.int64]
    row_word: str = "line"

    @property
    def where(self) -> str:
        """The start of a place in a message; the row's number follows."""
        return f"{self.name}, {self.row_word}"

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | np.ndarray) -> "Sheet":
        return replace(self, starts=self.starts[rows], widths=self.widths[rows], lines=self.lines[rows])

    def row(self, number: int) -> list[str]:
        return self.cells.slice(self.starts[number], min(self.widths[number], limits.COLUMNS)).to_pylist()

    def column(self, position: int) -> pd.Series:
        """A column's text by line number; empty where a row is shorter."""
        cells = self.cells.take(pa.array(self.starts + position, mask=self.widths <= position))
        return pd.Series(pd.array(cells.fill_null(""), dtype="str"), index=self.lines)

    @cached_property
    def top(self) -> list[list[str]]:
        """The keys of the first rows that could be a header: those that mostly hold words."""
        rows = (self.row(number) for number in range(min(len(self), TOP_ROWS)))
        return [
            [key(cell) for cell in row] if 2 * count_words(row) > sum(map(bool, row)) else [] for row in rows
        ]

    def columns(self, positions: Sequence[int]) -> "Sheet":
        """These alone, in this order."""
        places, count = np.array(positions), len(positions)
        beyond = self.widths[:, None] <= places
        cells = self.cells.take(pa.array((self.starts[:, None] + places).ravel(), mask=beyond.ravel()))
        starts = count * np.arange(len(self))
        return replace(self, cells=cells.fill_null(""), starts=starts, widths=np.full(len(self), count))

    def sections(self, opening: str, anywhere: bool = True) -> list["Sheet"]:
        """The parts that begin at each row in which a cell, or else the first, starts with `opening`."""
        found = np.flatnonzero(pc.match_substring_regex(self.cells, f"(?i)^({opening})"))
        before, through = np.searchsorted(
            found, [self.starts, self.starts + (self.widths if anywhere else 1)]
        )
        cuts = np.flatnonzero(before < through).tolist()
        return [self[start:end] for start, end in zip([0, *cuts], [*cuts, len(self)], strict=True)]


def key(header: str) -> str:
    """A column's name without case, spaces, punctuation and accented letters."""
    return re.sub("[^a-z0-9]", "", header[:200].lower())


def sheet_of(name: str, numbered_rows: Iterable[tuple[int, Sequence[str]]]) -> Sheet:
    lines, lengths, packed = [], [], []
    cells: list[str] = []
    for line, row in numbered_rows:
        if "".join(row).strip():
            lines.append(line)
            lengths.append(len(row))
            cells += row
        if len(cells) > BATCH_CELLS:
            packed.append(_tidied(cells))
            cells = []
    packed.append(_tidied(cells))
    widths = np.array(lengths, np.int64)
    return Sheet(name, pa.concat_arrays(packed), widths.cumsum() - widths, widths, np.array(lines, np.int64))


def _tidied(cells: list[str]) -> pa.Array:
    """Trimmed, and with no-break spaces, full-width digits and loose accents in their plain forms."""
    if not "".join(cells).isascii():
        cells = [cell if cell.isascii() else unicodedata.normalize("NFKC", cell) for cell in cells]
    return pc.utf8_trim_whitespace(pa.array(cells, pa.string()))


def count_words(row: Sequence[str]) -> int:
    return sum(cell[:1].isalpha() for cell in row)
