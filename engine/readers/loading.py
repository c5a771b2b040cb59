"""`load`: offers each file to the readers, and joins what they return."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

from otherwise.engine.episode import Receipt, Recording
from otherwise.engine.errors import InputError
from otherwise.engine.readers import limits
from otherwise.engine.readers.columns import Columns, UnknownTable
from otherwise.engine.readers.records import is_json, read_records
from otherwise.engine.readers.sources import File, Source, gather, name_of
from otherwise.engine.readers.spreadsheets import no_table, read_sheets
from otherwise.engine.worlds.glucose.readers import (
    carelink,
    clarity,
    glooko,
    libreview,
    nightscout,
    plain,
    replaybg,
    simglucose,
    t1d_uom,
    tidepool,
)
from otherwise.engine.worlds.glucose.readers.assembly import assemble
from otherwise.engine.worlds.glucose.readers.log import Log
from otherwise.engine.worlds.lander.readers import flights, minari, numpy_archive
from otherwise.engine.worlds.lander.readers import table as lander_table

# In the order they are asked: each returns None for a sheet that is not its own.
TABLE_READERS = (
    simglucose,
    lander_table,
    replaybg,
    t1d_uom,
    carelink,
    clarity,
    libreview,
    tidepool,
    glooko,
    nightscout,
    plain,
)


@dataclass(frozen=True)
class _Settings:
    """A Minari dataset's metadata, waiting for its episodes."""

    name: str
    world: dict[str, Any]


@dataclass(frozen=True)
class _Unread:
    name: str
    error: InputError
    empty: bool = False  # a whole export that holds nothing, which may stand beside others


_Part = Recording | Log | File | _Settings | _Unread


def load(
    *sources: Source, day_first: bool | None = None, columns: Mapping[str, Columns] | None = None
) -> Recording:
    """Read files, folders, archives or uploads as one recording.

    `day_first` answers an `AmbiguousDates` error, and `columns` an `UnknownTable` error, by the table's name.
    Files in a folder or an archive that are in no known format are listed on the receipt.
    """
    if not sources:
        raise InputError("No file was given.")
    name = PurePath(name_of(sources[0])).name + (f" and {len(sources) - 1} more" if sources[1:] else "")
    parts: list[_Part] = []
    for file, named in gather(sources):
        found = list(_read(file, day_first, columns or {}))
        unread = [part for part in found if isinstance(part, _Unread)]
        if named and len(unread) == len(found) and not (sources[1:] and unread[0].empty):
            raise _nothing_read(file.name, unread)
        parts += found
    unread = [part for part in parts if isinstance(part, _Unread)]
    recordings = [part for part in parts if isinstance(part, Recording)] + list(_datasets(parts))
    if logs := [part for part in parts if isinstance(part, Log)]:
        recordings.append(assemble(logs, name))
    if not recordings:
        raise _nothing_read(name, unread)
    recording = _joined(recordings)
    skipped = tuple((part.name, "empty" if part.empty else "in no known format") for part in unread)
    return replace(
        recording, receipt=replace(recording.receipt, left_out=skipped + recording.receipt.left_out)
    )


def _read(file: File, day_first: bool | None, columns: Mapping[str, Columns]) -> Iterator[_Part]:
    if file.content.startswith(minari.HDF5):
        yield file
    elif file.content.startswith(numpy_archive.NPY) or file.is_numpy_archive:
        yield numpy_archive.read(file)
    elif is_json(file):
        yield _read_json(file)
    elif error := no_table(file):
        yield _Unread(file.name, error)
    elif sheets := [sheet for sheet in read_sheets(file) if len(sheet)]:
        for sheet in sheets:
            if sheet.name in columns:
                yield plain.read_chosen(sheet, columns[sheet.name], day_first)
            else:
                readings = (reader.read(sheet, day_first) for reader in TABLE_READERS)
                yield next(filter(None, readings), None) or _Unread(sheet.name, plain.unknown(sheet))
    else:
        yield _Unread(file.name, InputError(f"{file.name}: is empty."))


def _read_json(file: File) -> _Part:
    records = read_records(file)
    if (world := minari.read_settings(records)) is not None:
        return _Settings(file.name, world)
    if not any(records.items):  # as Nightscout answers for a period without treatments
        return _Unread(file.name, InputError(f"{file.name}: holds no records."), empty=True)
    error = InputError(f"{file.name}: this JSON is not from Nightscout, Tidepool or Minari.")
    return tidepool.read_json(records) or nightscout.read_json(records) or _Unread(file.name, error)


def _nothing_read(name: str, unread: Sequence[_Unread]) -> InputError:
    if any(part.name.endswith("policy.pth") for part in unread):
        return flights.no_trajectory(name, "is a trained agent")
    tables = [part for part in unread if isinstance(part.error, UnknownTable)]
    if tables or len(unread) == 1:
        return (tables or unread)[0].error
    return InputError(f"{name}: holds no file in a format that Otherwise reads.")


def _datasets(parts: Sequence[_Part]) -> Iterator[Recording]:
    """Each HDF5 file with the metadata beside it, or with the only one there is."""
    files = [part for part in parts if isinstance(part, File)]
    settings = [part for part in parts if isinstance(part, _Settings)]
    if settings and not files:
        raise InputError(f"{settings[0].name}: describes a Minari dataset; add its main_data.hdf5 too.")
    steps = 0
    for file in files:
        beside = [part for part in settings if PurePath(part.name).parent == PurePath(file.name).parent]
        own = settings if len(settings) == len(files) == 1 else beside
        if len(own) > 1:
            raise InputError(
                f"{file.name}: several metadata files could be its own. Load one dataset at a time."
            )
        dataset = minari.read(file, own[0].world if own else None)
        steps += sum(episode.steps for episode in dataset.episodes)
        if steps > limits.ROWS:  # HDF5 compresses by itself, so the limit of bytes does not bound this
            raise flights.too_long(file.name)
        yield dataset


def _joined(recordings: Sequence[Recording]) -> Recording:
    """Recordings that are whole in themselves become the episodes of one."""
    first = recordings[0]
    if len(recordings) == 1:
        return first
    if other := next((recording for recording in recordings if recording.world != first.world), None):
        raise InputError(
            f"{first.episodes[0].name} is a {first.world} recording and {other.episodes[0].name} "
            f"a {other.world} one. Load them apart."
        )
    receipts = [recording.receipt for recording in recordings]
    totals = {}
    for name in first.receipt.totals:
        held = [total for receipt in receipts if (total := receipt.totals[name]) is not None]
        totals[name] = sum(held) if held else None
    if first.world == "glucose":
        pairs = [(r.totals["mean_glucose_mgdl"] or 0, r.totals["glucose_readings"] or 0) for r in receipts]
        totals["mean_glucose_mgdl"] = sum(mean * count for mean, count in pairs) / sum(n for _, n in pairs)
    shared = {
        label: text
        for label, text in first.receipt.facts.items()
        if all(r.facts.get(label) == text for r in receipts) and not label.startswith("Episodes")
    }
    receipt = Receipt(
        " + ".join(dict.fromkeys(receipt.format for receipt in receipts)),
        totals,
        shared,
        tuple(row for receipt in receipts for row in receipt.left_out),
    )
    return Recording(tuple(episode for recording in recordings for episode in recording.episodes), receipt)
