"""JSON files as lists of records, and records as a table, so that one reader serves JSON and CSV."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from otherwise.engine.errors import InputError
from otherwise.engine.readers import limits
from otherwise.engine.readers.sheet import key, sheet_of
from otherwise.engine.readers.sources import File
from otherwise.engine.readers.table import Table

Record = dict[str, Any]
CONTENT = re.compile(r"\S")


@dataclass(frozen=True)
class Records:
    name: str
    items: list[Record]

    @cached_property
    def fields(self) -> set[str]:
        return set().union(*self.items)

    def table(self, fields: Sequence[str]) -> Table:
        fields = [field for field in fields if field in self.fields]
        rows = (["" if v is None else _text(v) for v in map(record.get, fields)] for record in self.items)
        sheet = replace(sheet_of(self.name, enumerate(rows, 1)), row_word="record")
        return Table(fields, sheet, [key(field) for field in fields])


def is_json(file: File) -> bool:
    return re.match(r'\s*(\[\s*[\[{\]]|\{\s*["}])', file.text(4096)) is not None


def read_records(file: File) -> Records:
    """Arrays of objects, objects one after another, or the arrays that a single object wraps."""
    count = file.content.count
    if count(b"{") + count(b"[") > limits.ROWS or count(b",") > limits.PARSED_CELLS:
        raise InputError(
            f"{file.name}: JSON may have at most {limits.ROWS:,} objects and {limits.PARSED_CELLS:,} values."
        )
    items = []
    documents = parse_json(file.text(), file.name)
    for top in documents:
        if isinstance(top, dict) and len(documents) == 1:
            items += [item for value in top.values() if isinstance(value, list) for item in value]
        items += top if isinstance(top, list) else [top]
    return Records(file.name, [item for item in items if isinstance(item, dict)])


def parse_json(text: str, name: str) -> list[Any]:
    """Each document: a database writes one a line, and pages of an API's answers get saved end to end."""
    decoder = json.JSONDecoder(object_hook=_untyped if '"$' in text else None)
    documents, end = [], 0
    try:
        while start := CONTENT.search(text, end):
            document, end = decoder.raw_decode(text, start.start())
            documents.append(document)
        return documents
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {error.lineno}, column {error.colno}: the JSON is broken or cut short."
        ) from error
    except (RecursionError, ValueError) as error:
        raise InputError(
            f"{name}: the JSON is nested too deeply, or has a number that cannot be read."
        ) from error


def _untyped(record: Record) -> Any:
    """MongoDB wraps a value in its type, as in {"$numberLong": "1747213200000"}."""
    if len(record) != 1 or not (kind := next(iter(record))).startswith(("$number", "$date", "$oid")):
        return record
    return float(str(record[kind])) if kind.startswith("$number") else record[kind]


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else repr(value)
    return text if text.isascii() else text.encode(errors="replace").decode()  # JSON can hold half an emoji
