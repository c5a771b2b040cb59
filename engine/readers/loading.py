"""`load`: offers each file to the worlds' readers, and joins what they return."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from textwrap import shorten
from typing import Any

from otherwise.engine import worlds
from otherwise.engine.episode import Recording
from otherwise.engine.errors import InputError
from otherwise.engine.readers import minari, trajectories
from otherwise.engine.readers.columns import Columns, UnknownTable
from otherwise.engine.readers.environment import Environment
from otherwise.engine.readers.records import is_json, read_records
from otherwise.engine.readers.registration import Part, Readers, Shared
from otherwise.engine.readers.sheet import Sheet
from otherwise.engine.readers.sources import File, Sieve, Sources, gather, listed, name_of
from otherwise.engine.readers.spreadsheets import no_table, read_sheets


@dataclass(frozen=True)
class Taken:
    """What a world's reader made of a file or a sheet."""

    name: str
    world: str
    part: Part
    id: str | None = None  # where these are one person's rows of a table


@dataclass(frozen=True)
class Unread:
    name: str
    error: InputError
    empty: bool = False  # a whole export that holds nothing, which may stand beside others


Found = Taken | minari.Piece | Unread


@dataclass
class Answers:
    """The user's answers to the questions that files raise."""

    day_first: bool | None
    columns: Mapping[str, Columns]
    used: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        if self.day_first not in (None, True, False):
            raise InputError("day_first: give True, False or None.")
        if not isinstance(self.columns, Mapping) or not all(
            isinstance(name, str) and isinstance(chosen, Columns) for name, chosen in self.columns.items()
        ):
            raise InputError('columns: give them by the table\'s name, as {"diary.csv": Columns(time=...)}.')


def load(
    *sources: Sources,
    day_first: bool | None = None,
    columns: Mapping[str, Columns] | None = None,
    env: Any = None,
) -> Recording:
    """Read files, folders, archives, uploads or data frames, singly or in lists, as one recording.

    `day_first` answers an `AmbiguousDates` error, and `columns` an `UnknownTable` error, by the table's name.
    A table with an id column gives an episode for each id; `people_in` sorts out any mix of people's files.
    `env` makes a dataset's environment: a function, "FILE.py:NAME", or an `Environment`, which has names too.
    Files in a folder or an archive that are in no known format are listed on the receipt.
    """
    given, answers = listed(sources), Answers(day_first, {} if columns is None else columns)
    found: list[Found] = []
    for file, named in gather(given, sieves()):
        own = list(read(file, answers))
        unread = [each for each in own if isinstance(each, Unread)]
        if named and len(unread) == len(own) and not (given[1:] and unread[0].empty):
            raise _nothing_read(file.name, unread)
        found += own
    if unused := sorted(set(answers.columns) - answers.used):
        raise InputError(f"columns: none of the tables is named {unused[0]!r}.")
    name = PurePath(name_of(given[0])).name + (f" and {len(given) - 1} more" if given[1:] else "")
    return joined(found, name, env=env)


def registered() -> dict[str, Readers]:
    return {name: worlds.world_named(name).READERS for name in worlds.WORLDS}


def sieves() -> list[Sieve]:
    return [sieve for readers in registered().values() for sieve in readers.sieves]


def read(file: File, answers: Answers) -> Iterator[Found]:
    if whole := minari.piece_of(file) or _offer("files", file):
        yield whole
    elif is_json(file):
        yield _read_json(file)
    elif error := no_table(file):
        yield Unread(file.name, error)
    elif sheets := [sheet for sheet in read_sheets(file) if len(sheet)]:
        for found in (_read_sheet(sheet, answers) for sheet in sheets):
            if isinstance(found, Taken) and isinstance(found.part, Shared):
                yield from (replace(found, part=part, id=id) for id, part in found.part.parts.items())
            else:
                yield found
    else:
        yield Unread(file.name, InputError(f"{file.name}: is empty."))


def joined(found: Sequence[Found], name: str, by_id: bool = True, env: Any = None) -> Recording:
    env = Environment.of(env)
    taken = [each for each in found if isinstance(each, Taken)]
    for dataset in minari.datasets([each for each in found if isinstance(each, minari.Piece)]):
        named = Environment(env.make, env.signals or dataset.env.signals, env.actions or dataset.env.actions)
        taken += filter(None, [_offer("datasets", replace(dataset, env=named))])
    unread = [each for each in found if isinstance(each, Unread)]
    if not taken:
        raise _nothing_read(name, unread)
    first = taken[0]
    if other := next((each for each in taken if each.world != first.world), None):
        raise InputError(
            f"{first.name} is a {first.world} recording and {other.name} a {other.world} one. "
            "Load them apart."
        )
    if error := next((each.part for each in taken if isinstance(each.part, InputError)), None):
        raise error
    skipped = tuple((each.name, "empty" if each.empty else "in no known format") for each in unread)
    recording = (
        _by_id(taken, name) if by_id and len({each.id for each in taken} - {None}) > 1 else _one(taken, name)
    )
    return replace(
        recording, receipt=replace(recording.receipt, left_out=skipped + recording.receipt.left_out)
    )


def _one(taken: Sequence[Taken], name: str) -> Recording:
    return registered()[taken[0].world].join([each.part for each in taken], name)


def _by_id(taken: Sequence[Taken], name: str) -> Recording:
    """An episode for each person, but for those whose rows make no recording."""
    people, errors = {}, {}
    for id in dict.fromkeys(each.id for each in taken if each.id is not None):
        try:
            people[id] = labelled(_one([each for each in taken if each.id == id], id), id)
        except InputError as error:
            errors[id] = error
    if not people:
        raise next(iter(errors.values()))
    whole = registered()[taken[0].world].join(list(people.values()), name)
    facts = {
        "People": f"{len(people):,}, an episode each: {shorten(', '.join(people), 200, placeholder=' ...')}"
    }
    left_out = (
        *((f"id {id}", str(error)) for id, error in errors.items()),
        *((each.name, "has no id to say whose it is") for each in taken if each.id is None),
        *whole.receipt.left_out,
    )
    return replace(
        whole, receipt=replace(whole.receipt, facts={**facts, **whole.receipt.facts}, left_out=left_out)
    )


def labelled(recording: Recording, label: str) -> Recording:
    return replace(recording, episodes=tuple(replace(episode, name=label) for episode in recording.episodes))


def _offer(kind: str, content: Any, *more: Any) -> Taken | None:
    for world, readers in registered().items():
        for reader in getattr(readers, kind):
            if (part := reader(content, *more)) is not None:
                return Taken(content.name, world, part)
    return None


def _read_sheet(sheet: Sheet, answers: Answers) -> Found:
    for world, readers in registered().items():
        if readers.chosen and sheet.name in answers.columns:
            answers.used.add(sheet.name)
            part = readers.chosen(sheet, answers.columns[sheet.name], answers.day_first)
            return Taken(sheet.name, world, part)
    questions = (readers.unknown(sheet) for readers in registered().values() if readers.unknown)
    return _offer("sheets", sheet, answers.day_first) or Unread(sheet.name, next(questions))


def _read_json(file: File) -> Found:
    records = read_records(file)
    if not any(records.items):  # as a server answers for a period without records
        return Unread(file.name, InputError(f"{file.name}: holds no records."), empty=True)
    error = InputError(f"{file.name}: this JSON is in no format that Otherwise reads.")
    return minari.metadata_of(file, records) or _offer("records", records) or Unread(file.name, error)


def _nothing_read(name: str, unread: Sequence[Unread]) -> InputError:
    if any(each.name.endswith("policy.pth") for each in unread):
        return trajectories.no_trajectory(name, "is a trained agent")
    tables = [each for each in unread if isinstance(each.error, UnknownTable)]
    if tables or len(unread) == 1:
        return (tables or unread)[0].error
    return InputError(f"{name}: holds no file in a format that Otherwise reads.")
