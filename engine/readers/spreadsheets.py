"""CSV text and xlsx workbooks as sheets."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator

from otherwise.engine.errors import InputError
from otherwise.engine.readers import limits
from otherwise.engine.readers.sheet import TOP_ROWS, Sheet, count_words, sheet_of
from otherwise.engine.readers.sources import DAMAGE, File

SEPARATORS = "\t;|,"
SAMPLE_BYTES = BLOCK_CHARACTERS = 65_536


def no_table(file: File) -> InputError | None:
    """Why the file cannot hold a table, if it is neither text nor a workbook."""
    if "\0" not in file.text(4096) or file.is_workbook:
        return None
    return InputError(f"{file.name}: is not text. If it is a table, save it as CSV or xlsx.")


def read_sheets(file: File) -> list[Sheet]:
    if error := no_table(file):
        raise error
    return _workbook(file) if file.is_workbook else [sheet_of(file.name, _rows(file))]


def _rows(file: File) -> Iterator[tuple[int, list[str]]]:
    """Each row of a text file, with the line on which it starts."""
    separator, count = _separator(file.text(SAMPLE_BYTES)), file.content.count
    if max(count(b"\n"), count(b"\r")) > limits.TABLE_ROWS or count(separator.encode()) > limits.CELLS:
        raise InputError(
            f"{file.name}: a table may have at most {limits.TABLE_ROWS:,} rows and {limits.CELLS:,} cells."
        )
    reader = csv.reader(_lines(file), delimiter=separator, skipinitialspace=True)
    line, width = 1, 0
    try:
        for row in reader:
            if reader.line_num > line and any(_holds_rows(cell, separator, width) for cell in row):
                raise csv.Error
            yield line, row
            line, width = reader.line_num + 1, len(row) or width
    except csv.Error as error:
        raise InputError(
            f"{file.name}, line {line}: a cell runs on too far. Is a quotation mark left open?"
        ) from error


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    """A note may have several lines, but not lines like the table's own: those would be lost in it."""
    later = cell.splitlines()[1:]
    return any(line.count(separator) >= width - 1 > 0 and re.search(r"\d", line) for line in later)


def _lines(file: File) -> Iterator[str]:
    """Split a block at a time, since all of a large file's lines at once take several times its memory."""
    blocks = rf"(?s).{{1,{BLOCK_CHARACTERS}}}[^\r\n]{{0,{limits.LINE_CHARACTERS}}}\r?\n?"
    for block in re.finditer(blocks, file.text()):
        lines = io.StringIO(block[0], newline="").readlines()
        if max(map(len, lines)) >= limits.LINE_CHARACTERS:
            raise InputError(
                f"{file.name}: a line of a table may have at most {limits.LINE_CHARACTERS:,} characters."
            )
        yield from lines


def _separator(sample: str) -> str:
    """The one that gives the most rows of equal length under the longest header."""
    lines = [line for line in sample.splitlines() if line.strip(SEPARATORS + ' "')][: 2 * TOP_ROWS]

    def fit(separator: str) -> int:
        rows = [row for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if len(row) > 1]
        if not rows:
            return 0
        width, count = Counter(map(len, rows)).most_common(1)[0]
        return count * max(1, *(count_words(row) for row in rows if len(row) == width))

    return max((separator for separator in SEPARATORS if separator in sample), key=fit, default=",")


def _workbook(file: File) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    room, sheets = limits.PARSED_CELLS, []
    try:
        archive = file.archive()
        if any(_too_wide(archive.read(member), room) for member in archive.namelist()):
            raise _too_many_cells(file.name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.content))
        for title in book.sheet_names:
            cells = book.get_sheet_by_name(title, load_merged_cells=False)
            room -= math.prod(last + 1 for last in cells.end or ())
            if room < 0:
                raise _too_many_cells(file.name)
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


def _too_many_cells(name: str) -> InputError:
    return InputError(f"{name}: a workbook may have at most {limits.PARSED_CELLS:,} cells.")
