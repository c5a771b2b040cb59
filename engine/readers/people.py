"""`people_in`: these files are these people's recordings."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any

from otherwise.engine.episode import Episode, Recording
from otherwise.engine.errors import InputError, printable
from otherwise.engine.readers import limits, minari
from otherwise.engine.readers.columns import Columns
from otherwise.engine.readers.grouping import Group, Item, grouped
from otherwise.engine.readers.loading import (
    Answers,
    Found,
    Taken,
    Unread,
    joined,
    labelled,
    read,
    registered,
    sieves,
)
from otherwise.engine.readers.sources import File, Source, Sources, files_under, listed, unpacked

NOT_DATA = r"(?i)namespace_metadata\.json|(readme|licen[cs]e)(\..*)?|.*\.md"


@dataclass(frozen=True, eq=False)
class Person:
    """One recording among several: a person's, or a file of flights. Its label comes from no device file."""

    label: str
    parts: tuple[str, ...]  # its files, sheets and ids, by the names that `labels` takes
    sources: tuple[Source, ...]  # the files that hold them
    key: str | None  # where those hold other recordings too: what tells this one from them
    has_readings: bool  # of a sensor: flights, simulations and stray files have none
    _items: tuple[Item, ...] = field(repr=False)
    _shelf: "_Shelf" = field(repr=False)

    def load(self) -> Recording:
        """Raises the `InputError` of a bad file, which thus stops nobody else's recording."""
        return labelled(
            joined(self._shelf.found(self._items, self.label), self.label, by_id=False, env=self._shelf.env),
            self.label,
        )


def people_in(
    *sources: Sources,
    day_first: bool | None = None,
    columns: Mapping[str, Columns] | None = None,
    labels: Mapping[str, str] | None = None,
    env: Any = None,
) -> list[Person]:
    """Sort files, folders, archives and tables with an id column into recordings.

    `labels` corrects the result: it gives a `Person`'s part a label, and parts with the same one are joined.
    """
    root, named = _named(listed(sources))
    shelf = _Shelf(named, Answers(day_first, {} if columns is None else columns), env)
    items = [item for name in named for item in shelf.items(name)]
    return _people(_corrected(grouped(items, root), {} if labels is None else labels), shelf)


def relabelled(people: Sequence[Person], labels: Mapping[str, str]) -> list[Person]:
    """As `people_in` with these `labels`, without reading the files again."""
    groups = [Group(person._items, "", person.label) for person in people]
    return _people(_corrected(groups, labels), people[0]._shelf) if people else []


def _people(groups: Sequence[Group], shelf: "_Shelf") -> list[Person]:
    users = Counter(source for group in groups for source in {item.source for item in group.items})
    people = []
    for group in groups:
        sources = tuple(shelf.sources[name] for name in dict.fromkeys(item.source for item in group.items))
        keys = (item.name.removeprefix(item.source) for item in group.items if users[item.source] > 1)
        parts = tuple(dict.fromkeys(item.name for item in group.items))
        key = "".join(keys) or None
        people.append(Person(group.label, parts, sources, key, group.anchored, group.items, shelf))
    return people


def episodes_of(people: Sequence[Person], left_out: Callable[[InputError], None]) -> list[Episode]:
    """Everyone's episodes. What cannot be read goes to `left_out`, unless that is all there is."""
    episodes: list[Episode] = []
    errors = []
    for person in people:
        try:
            episodes += person.load().episodes
        except InputError as error:
            errors.append(error)
    if not episodes:
        raise next(iter(errors), InputError("There is no file to read."))
    for each in errors:
        left_out(each)
    return episodes


def _named(given: Sequence[Source]) -> tuple[str, dict[str, Source]]:
    """Each file by its path from the folder that holds them all, and that folder's name if it was given."""
    paths = [_whole(source) for source in given if not isinstance(source, File)]
    root = Path(os.path.commonpath([p if p.is_dir() else p.parent for p in paths])) if paths else Path()
    named: dict[str, Source] = {}
    seen: set[Path] = set()
    copies: Counter[str] = Counter()
    for source in given:
        for file in [source] if isinstance(source, File) else _files(Path(source)):
            if isinstance(file, File):
                name = file.name
            elif (path := _whole(file)) in seen:
                continue
            else:
                seen.add(path)
                name = printable(path.relative_to(root).as_posix())
            copies[name] += 1
            if not re.fullmatch(NOT_DATA, PurePath(name).name):
                named[name + f" ({copies[name]})" * (copies[name] > 1)] = file
    return printable(root.name) * (root in paths), named


def _whole(path: str | os.PathLike[str]) -> Path:
    """Links are not followed, so that a file keeps the name and the folder that the user gave it."""
    return Path(os.path.normpath(Path(path).absolute()))


def _files(path: Path) -> list[Path]:
    try:
        return list(files_under(path))
    except OSError:
        return [path]  # reading it will say why


def _corrected(groups: Sequence[Group], labels: Mapping[str, str]) -> list[Group]:
    if not isinstance(labels, Mapping) or not all(
        isinstance(each, str) and each.strip() for each in labels.values()
    ):
        raise InputError('labels: give a label for a file\'s name, as {"pump.csv": "Patient 7"}.')
    if unknown := sorted(labels.keys() - {item.name for group in groups for item in group.items}, key=str):
        raise InputError(f"labels: none of the files is named {unknown[0]!r}.")
    by_label: dict[str, dict[Item, None]] = {}
    for group in groups:
        for item in group.items:
            by_label.setdefault(printable(labels.get(item.name, group.label)).strip(), {})[item] = None
    return [Group(tuple(items), "", label) for label, items in by_label.items()]


class _Shelf:
    """Keeps what was read while there is room, and reads the rest again when it is asked for."""

    def __init__(self, sources: Mapping[str, Source], answers: Answers, env: Any) -> None:
        self.sources, self.answers, self.env = sources, answers, env
        self.kept: dict[str, list[tuple[str, Found | InputError]]] = {}
        self.sizes: dict[str, int] = {}
        self.held = 0

    def items(self, source: str) -> Iterator[Item]:
        for place, (file, found) in enumerate(self._read(source)):
            item = Item(file, source, file, place, "failed")
            if isinstance(found, Taken):
                sketch = (
                    None
                    if isinstance(found.part, InputError)
                    else registered()[found.world].sketch(found.part)
                )
                name = found.name if found.id is None else f"{found.name}, id {found.id}"
                item = replace(
                    item,
                    name=name,
                    role="part" if sketch or found.id else "whole",
                    id=found.id,
                    sketch=sketch,
                )
            elif isinstance(found, Unread):
                item = replace(item, name=found.name, role="empty" if found.empty else "extra")
            elif isinstance(found, minari.Piece):
                item = replace(item, role="episode" if found.of_episode else "dataset")
            yield item

    def found(self, items: Sequence[Item], label: str) -> list[Found]:
        sources = {item.source for item in items}
        if sum(self.sizes[source] for source in sources) > limits.BYTES:
            raise InputError(
                f"{label}: a recording may take at most {limits.BYTES // limits.MEGABYTE} MB, unpacked."
            )
        read = {source: self._read(source) for source in sources}
        if any(item.place >= len(read[item.source]) for item in items):
            raise InputError(f"{label}: the files changed while they were being read.")
        found = [read[item.source][item.place][1] for item in items]
        for each in found:
            if isinstance(each, InputError):
                raise each
        return [each for each in found if not isinstance(each, InputError)]

    def _read(self, source: str) -> list[tuple[str, Found | InputError]]:
        if source in self.kept:
            return self.kept[source]
        found: list[tuple[str, Found | InputError]] = []
        size = 0
        try:
            for file in unpacked(self.sources[source], source, sieves()):
                size += len(file.content)
                if not re.fullmatch(NOT_DATA, PurePath(file.name).name):
                    found += [(file.name, each) for each in self._tried(file)]
        except InputError as error:
            found = [(source, error)]
        if self.held + size > limits.BYTES:
            self.kept, self.held = {}, 0
        self.kept[source] = found or [(source, InputError(f"{source}: holds no file that Otherwise reads."))]
        self.sizes[source], self.held = size, self.held + size
        return self.kept[source]

    def _tried(self, file: File) -> Sequence[Found | InputError]:
        try:
            return list(read(file, self.answers))
        except InputError as error:
            return [error.with_traceback(None)]
