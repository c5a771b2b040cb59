"""A text file or a workbook's sheet as rows of text, before anything is known of its header."""

import csv
import io
import math
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from otherwise.engine.errors import InputError
from otherwise.engine.readers import limits
from otherwise.engine.readers.sources import DAMAGE, File, is_workbook

SEPARATORS = "\t;|,"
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
        return [[key(cell) for cell in row] if 2 * _words(row) > sum(map(bool, row)) else [] for row in rows]

    def sections(self, opening: str) -> list["Sheet"]:
        """The parts that begin at each row whose first cell matches `opening`."""
        cuts = np.flatnonzero(self.column(0).str.match(opening, case=False)).tolist()
        return [self[start:end] for start, end in zip([0, *cuts], [*cuts, len(self)], strict=True)]


def key(header: str) -> str:
    """A column's name without case, spaces, punctuation and accented letters."""
    return re.sub("[^a-z0-9]", "", header[:200].lower())


def no_table(file: File) -> InputError | None:
    """Why the file cannot hold a table, if it is neither text nor a workbook."""
    if b"\0" not in file.content[:4096] or is_workbook(file):
        return None
    return InputError(f"{file.name}: is not UTF-8 text. If it is a table, save it as CSV UTF-8 or xlsx.")


def read_sheets(file: File) -> list[Sheet]:
    if is_workbook(file):
        return _workbook(file)
    if error := no_table(file):
        raise error
    separator = _separator(File(file.name, file.content[:65_536]).text)
    count = file.content.count
    if max(count(b"\n"), count(b"\r")) > limits.ROWS or count(separator.encode()) > limits.CELLS:
        raise _too_large(file.name)
    text = io.TextIOWrapper(io.BytesIO(file.content), encoding="utf-8-sig", errors="replace", newline="")
    reader = csv.reader(_lines(text, file.name), delimiter=separator, skipinitialspace=True)
    try:
        return [sheet_of(file.name, ((reader.line_num, row) for row in reader))]
    except csv.Error as error:
        raise InputError(
            f"{file.name}, line {reader.line_num}: a cell is too long. Is a quotation mark left open?"
        ) from error


def sheet_of(name: str, numbered_rows: Iterable[tuple[int, Sequence[str]]]) -> Sheet:
    lines, lengths, packed = [], [], []
    cells: list[str] = []
    for line, row in numbered_rows:
        if "".join(row).strip():
            lines.append(line)
            lengths.append(len(row))
            cells += row
        if len(cells) > BATCH_CELLS:
            packed.append(pc.utf8_trim_whitespace(pa.array(cells, pa.string())))
            cells = []
    packed.append(pc.utf8_trim_whitespace(pa.array(cells, pa.string())))
    widths = np.array(lengths, np.int64)
    return Sheet(name, pa.concat_arrays(packed), widths.cumsum() - widths, widths, np.array(lines, np.int64))


def _lines(text: io.TextIOWrapper, name: str) -> Iterator[str]:
    while line := text.readline(limits.LINE_CHARACTERS):
        if len(line) == limits.LINE_CHARACTERS:
            raise InputError(
                f"{name}: a line of a table may have at most {limits.LINE_CHARACTERS:,} characters."
            )
        yield line


def _separator(sample: str) -> str:
    """The one that gives the most rows of equal length under the longest header."""
    lines = [line for line in sample.splitlines() if line.strip(SEPARATORS + ' "')][: 2 * TOP_ROWS]

    def fit(separator: str) -> int:
        rows = [row for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if len(row) > 1]
        if not rows:
            return 0
        width, count = Counter(map(len, rows)).most_common(1)[0]
        return count * max(1, *(_words(row) for row in rows if len(row) == width))

    return max((separator for separator in SEPARATORS if separator in sample), key=fit, default=",")


def _words(row: Sequence[str]) -> int:
    return sum(cell[:1].isalpha() for cell in row)


def _workbook(file: File) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    room, sheets = limits.CELLS // 4, []
    try:
        archive = zipfile.ZipFile(io.BytesIO(file.content))
        if any(_too_wide(archive.read(member), room) for member in archive.namelist()):
            raise _too_large(file.name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.content))
        for title in book.sheet_names:
            cells = book.get_sheet_by_name(title, load_merged_cells=False)
            room -= math.prod(last + 1 for last in cells.end or ())
            if room < 0:
                raise _too_large(file.name)
            name = f"{file.name}, sheet {title}" if len(book.sheet_names) > 1 else file.name
            rows = (list(map(str, row)) for row in cells.to_python(skip_empty_area=False))
            sheets.append(sheet_of(name, enumerate(rows, 1)))
    except InputError:
        raise
    except (CalamineError, *DAMAGE) as error:
        raise InputError(f"{file.name}: the workbook is damaged or locked.") from error
    return sheets


def _too_wide(xml: bytes, room: int) -> bool:
    """The workbook library sets aside memory for every cell up to the farthest, filled or not."""
    if not re.search(rb' r="(?:[D-Z][A-Z]|[A-Z]{3}|[A-Z][A-Z]?[0-9]{6})', xml):
        return False  # all within CZ99999
    letters = max(set(re.findall(rb' r="([A-Z]{1,4})', xml)), key=lambda name: (len(name), name))
    columns = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
    return columns * max(map(int, set(re.findall(rb' r="[A-Z]+([0-9]{1,12})', xml))), default=0) > room


def _too_large(name: str) -> InputError:
    return InputError(
        f"{name}: a table may have at most {limits.ROWS:,} rows and {limits.CELLS:,} cells "
        "(a workbook, a quarter of those cells)."
    )
