"""An audit's folder: the journal that lets it resume, and the table of results."""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout
from pydantic import ValidationError

from otherwise.engine.auditing.cases import Row
from otherwise.engine.auditing.verdicts import Diagnosis
from otherwise.engine.errors import InputError
from otherwise.engine.explanation import Explanation
from otherwise.engine.files import write_atomically
from otherwise.engine.saved import save

TABLE, OVERVIEW, JOURNAL, LOCK = "results.parquet", "overview.html", "journal.sqlite", ".audit.lock"
PEOPLE = "people.parquet"
DIAGNOSIS = "diagnosis"  # a folder
OWN_FILES = (TABLE, OVERVIEW, PEOPLE, DIAGNOSIS, JOURNAL, LOCK, f"{JOURNAL}-wal", f"{JOURNAL}-shm")
SCHEMA = pa.schema(
    {
        "label": pa.string(),
        "file": pa.string(),
        "world": pa.string(),
        "episode": pa.int64(),
        "day": pa.int64(),
        "date": pa.string(),
        "examined": pa.bool_(),
        "found": pa.bool_(),
        "better": pa.bool_(),
        "gain": pa.float64(),
        "distance": pa.float64(),
        "error": pa.string(),
        "better_with": pa.string(),
        "ending_before": pa.string(),
        "ending_after": pa.string(),
        "return_before": pa.float64(),
        "return_after": pa.float64(),
        "summary": pa.string(),
        "change": pa.string(),
        "situation": pa.string(),
        "time": pa.string(),
        "window_start": pa.int64(),
        "window_stop": pa.int64(),
        "files": pa.list_(pa.string()),
        "rules": pa.list_(pa.string()),
        "day_first": pa.bool_(),
        "agent": pa.string(),
        "normalisation": pa.string(),
        "digest": pa.string(),
        "part": pa.string(),
    }
)


class Journal:
    """Each finished row, committed as it comes, so that a kill loses only what was being worked on."""

    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._lock = FileLock(folder / LOCK)
            self._lock.acquire(blocking=False)
            self._database = sqlite3.connect(folder / JOURNAL, isolation_level=None)
            self._database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS rows (key TEXT PRIMARY KEY, row TEXT NOT NULL)"
            )
        except Timeout:
            raise InputError(f"{folder}: another audit is running into this folder.") from None
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"{folder}: cannot hold the audit's journal ({error}); choose another folder."
            ) from None

    def get(self, key: str) -> Row | None:
        found = self._database.execute("SELECT row FROM rows WHERE key = ?", [key]).fetchone()
        return json.loads(found[0]) if found else None

    def put(self, key: str, row: Row) -> None:
        self._database.execute("INSERT OR REPLACE INTO rows VALUES (?, ?)", [key, json.dumps(row)])

    def close(self) -> None:
        self._database.close()
        self._lock.release()


def check_reusable(folder: Path, sources: Iterable[Path]) -> None:
    """Results are replaced only by those of the same sources, and other files never."""
    if not (folder / JOURNAL).exists() and (
        taken := [name for name in (TABLE, OVERVIEW, PEOPLE, DIAGNOSIS) if (folder / name).exists()]
    ):
        raise InputError(f"{folder}: holds a {taken[0]} that no audit here wrote; choose another folder.")
    if (folder / TABLE).exists():
        roots = [Path(os.path.realpath(source)) for source in sources]
        for files in [*read_table(folder)["files"].to_pylist(), *read_people(folder).get("files", ())]:
            if not any(Path(file).is_relative_to(root) for file in files for root in roots):
                raise InputError(
                    f"{folder}: holds the audit of other files, such as {files[0]}; choose another folder."
                )


def write_table(folder: Path, rows: Iterator[Row]) -> pa.Table:
    batches = iter(lambda: list(islice(rows, 500)), [])
    table = pa.Table.from_batches((pa.RecordBatch.from_pylist(batch, SCHEMA) for batch in batches), SCHEMA)
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    write_atomically(folder / TABLE, sink.getvalue().to_pybytes())
    return table


def read_table(folder: Path) -> pa.Table:
    with suppress(OSError, pa.ArrowException):
        table = pq.read_table(folder / TABLE, schema=SCHEMA)  # a column that an older table lacks is empty
        if not table["files"].null_count:
            return table
    raise InputError(f"{folder}: holds no finished audit.")


def write_people(folder: Path, rows: Sequence[Row]) -> None:
    kept = ("label", "world", "files", "part", "episode", "rules", "day_first", "digest")
    (folder / PEOPLE).unlink(missing_ok=True)
    if rows:
        people = pd.DataFrame([{name: row[name] for name in kept} | row["figures"] for row in rows])
        write_atomically(folder / PEOPLE, people.to_parquet())


def read_people(folder: Path) -> pd.DataFrame:
    """Empty where nobody was ranked."""
    with suppress(OSError, pa.ArrowException):
        return pd.read_parquet(folder / PEOPLE)
    return pd.DataFrame()


def write_diagnosis(folder: Path, diagnosis: Diagnosis | None, typical: Sequence[Explanation | None]) -> None:
    """In place of any earlier one, which would not be of the table beside it."""
    shutil.rmtree(folder / DIAGNOSIS, ignore_errors=True)
    for group, explanation in enumerate(typical):
        if explanation:
            save(explanation, typical_path(folder, group))
    if diagnosis:
        write_atomically(folder / DIAGNOSIS / "groups.json", diagnosis.model_dump_json(indent=1).encode())


def read_diagnosis(folder: Path) -> Diagnosis | None:
    with suppress(OSError, ValidationError):
        return Diagnosis.model_validate_json((folder / DIAGNOSIS / "groups.json").read_bytes())
    return None


def typical_path(folder: Path, group: int) -> Path:
    return folder / DIAGNOSIS / f"typical-{group + 1}.json"
