"""Which files are one person's: by id column, folder, the files' names, and what their readings agree on."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import PurePath
from typing import Literal, TypeVar

from otherwise.engine.readers.loading import registered
from otherwise.engine.readers.registration import Sketch

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
ENDING = r"(\.[A-Za-z]\w{1,6})+(?=( \(\d+\))?$)"
MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?"
    "|dec(ember)?"
)
DATE = rf"20\d\d[-_.]?[01]\d[-_.]?[0-3]\d|\d\d?[-_.]\d\d?[-_.]20\d\d|\d\d?({MONTH})20\d\d"
# What tells one person's files from each other. A second download's "(1)" does not: it may be anyone's.
SERIAL = (
    rf"(?<!\d)({DATE})([-_ T]\d{{4,6}})?(?!\d)|(?<=_)data_\d+"
    rf"|(?<![a-z])(({MONTH})[-_ ]?20\d\d|(day|week|month|part)[-_ ]?\d+)(?![a-z])"
)
GENERAL = r"(main.?|meta)?data|exports?(?![a-z])"


@dataclass(frozen=True, eq=False)
class Item:
    """A file, a sheet, or one id's rows of a table."""

    name: str
    source: str  # the file that was given, or found in a folder
    file: str  # the same, or the source's name and a path inside that archive
    place: int  # among what the source holds
    # A `whole` is a recording by itself, a `part` joins others, and an `extra` is in no known format.
    role: Literal["whole", "part", "dataset", "episode", "extra", "empty", "failed"]
    id: str | None = None
    sketch: Sketch | None = None


@dataclass(frozen=True, eq=False)
class Group:
    items: tuple[Item, ...]
    owner: str  # what the names say of whose it is
    label: str = ""

    @property
    def sketches(self) -> list[Sketch]:
        return [item.sketch for item in self.items if item.sketch]

    @property
    def anchored(self) -> bool:
        return any(sketch.span for sketch in self.sketches)

    @property
    def formats(self) -> set[str]:
        return {sketch.format for sketch in self.sketches}

    @cached_property
    def owners(self) -> set[str]:
        loose = (_owner(item.file) for item in self.items if item.file == item.source)
        return {_owner(self.label)} if self.label else {self.owner, *loose}

    def joined(self, other: "Group") -> "Group":
        return replace(self, items=self.items + other.items)


def grouped(items: Sequence[Item], root: str) -> list[Group]:
    """With labels that differ. `root` names the folder that the items' names start from."""
    folders: dict[PurePath, list[Group]] = defaultdict(list)
    for source, own in _by(items, lambda item: item.source).items():
        loose = [item for item in own if item.file == source]
        folders[_home(source, own[0].role)] += [Group((item,), _owner(source)) for item in loose]
        inside = _in_archive([item for item in own if item.file != source])
        if len(inside) == 1 and inside[0].sketches:
            inside = [replace(inside[0], owner=_owner(source), label="")]
        folders[_home(source, own[0].role)] += inside
    groups = _in_folders(folders, root)
    order = {item: number for number, item in enumerate(items)}
    groups = [replace(group, items=tuple(sorted(group.items, key=order.__getitem__))) for group in groups]
    return _told_apart(sorted(groups, key=lambda group: order[group.items[0]]))


def _in_archive(items: Sequence[Item]) -> list[Group]:
    """Files in no known format go on the receipt of the first recording, as `load` lists them."""
    extras = [item for item in items if item.role == "extra"]
    folders: dict[PurePath, list[Group]] = defaultdict(list)
    for item in items:
        if item.role != "extra":
            folders[_home(item.file, item.role)].append(Group((item,), _owner(item.file)))
    groups = _in_folders(folders, "") or [Group((), "")] * bool(extras)
    return [group.joined(Group(tuple(extras), "")) for group in groups[:1]] + groups[1:]


def _in_folders(folders: dict[PurePath, list[Group]], root: str) -> list[Group]:
    found = []
    for folder in sorted(folders, key=lambda folder: -len(folder.parts)):
        groups, above = _in_folder(folders[folder]), folders.get(folder.parent, [])
        # A pump's files may lie in a folder of their own beside the one sensor's.
        if folder.name and not any(g.anchored for g in groups) and sum(g.anchored for g in above) == 1:
            above += [replace(group, owner="") for group in groups if group.sketches]
            groups = [group for group in groups if not group.sketches]
        name = re.sub(ENDING, "", folder.name) or root
        read = [
            group
            for group in groups
            if group.sketches or group.items[0].role in ("whole", "dataset", "episode")
        ]
        alone = len(read) == 1 and name and not read[0].label
        found += [replace(group, label=name) if alone and group is read[0] else group for group in groups]
    return found


def _in_folder(groups: Sequence[Group]) -> list[Group]:
    def kind(group: Group) -> str:
        first = group.items[0]
        if first.role == "whole" or group.label:
            return "settled"
        return "id" if first.id is not None else "minari" if first.role in ("dataset", "episode") else "other"

    of = _by(groups, kind)
    by_id = [replace(_all(own), label=id) for id, own in _by(of["id"], lambda g: g.items[0].id or "").items()]
    stores = _by(of["minari"], lambda group: group.owner if group.items[0].role == "dataset" else "")
    common = stores.pop("", []) if len(stores) > 1 else []  # metadata with no name on it serves each
    people = by_id
    for group in (group for group in of["other"] if group.anchored):
        fits = [n for n, person in enumerate(people) if not person.label and _same_person(person, group)]
        if len(fits) == 1:
            people[fits[0]] = people[fits[0]].joined(group)
        else:
            people.append(group)
    strays, owned = [], [person.formats for person in people]
    unread = {group.owner for group in of["other"] if group.items[0].role in ("failed", "extra")} - {""}
    for group in sorted((g for g in of["other"] if not g.anchored), key=lambda group: not group.owner):
        fits = _owners_of(group, people, owned, alone=len(people) == 1 and group.owner not in unread)
        strays += [group] * (not fits)
        people = [person.joined(group) if n in fits else person for n, person in enumerate(people)]
    unowned = _by(strays, _stray_key)
    return [
        *of["settled"],
        *(_all(own + common) for own in stores.values()),
        *people,
        *map(_all, unowned.values()),
    ]


def _stray_key(group: Group) -> tuple[str, str]:
    """Files that are one person's but make no recording give one error between them."""
    related = group.sketches or (group.owner and group.items[0].role == "failed")
    return group.owner, "" if related else group.items[0].source


def _same_person(one: Group, other: Group) -> bool:
    verdicts = {a.agrees(b) for a in one.sketches for b in other.sketches}
    if False in verdicts:
        return False
    if one.owner == other.owner:
        first, second = one.items[0], other.items[0]
        beside = first.source == second.source or (first.file, second.file) == (first.source, second.source)
        return bool(one.owner or True in verdicts or (beside and one.formats & other.formats))
    # The very same readings under two people's names are copies, and each keeps its name.
    return True in verdicts and [s.span for s in one.sketches] != [s.span for s in other.sketches]


def _owners_of(group: Group, people: Sequence[Group], formats: Sequence[set[str]], alone: bool) -> list[int]:
    """Whose a file without readings is. With any doubt it is nobody's."""
    first = group.items[0]
    if first.role == "extra":  # another sheet of a workbook
        return [n for n, person in enumerate(people) if first.source in {i.source for i in person.items}][:1]
    named = [n for n, person in enumerate(people) if group.owner in person.owners]
    named = [n for n in named if group.owner or len(people) == 1 or formats[n] & group.formats]
    if first.role == "failed":
        return named if len(named) == 1 and len(people[named[0]].sketches) else []
    if alone and not (group.owner and people[0].owner and formats[0] & group.formats):
        return [0]
    if not group.owner and group.sketches and all(sketch.settings_only for sketch in group.sketches):
        wanting = (n for n, own in enumerate(formats) if own & group.formats)
        return [n for n in wanting if not any(sketch.settings_only for sketch in people[n].sketches)]
    return named if len(named) == 1 else []


def _told_apart(groups: Sequence[Group]) -> list[Group]:
    """Labels that are the same get their folders, and failing that a number."""
    labels = [group.label or _label(group) for group in groups]
    above = [
        [part for part in PurePath(g.items[0].source).parts[:-1] if part != label]
        for g, label in zip(groups, labels, strict=True)
    ]
    for _ in range(max(map(len, above), default=0)):
        counts = Counter(labels)
        for n, label in enumerate(labels):
            if counts[label] > 1 and above[n]:
                labels[n] = f"{above[n].pop()}/{label}"
    seen: Counter[str] = Counter()
    for n, label in enumerate(labels):
        seen[label] += 1
        labels[n] += f" ({seen[label]})" * (seen[label] > 1)
    return [replace(group, label=label) for group, label in zip(groups, labels, strict=True)]


def _label(group: Group) -> str:
    first = next((item for item in group.items if item.sketch and item.sketch.span), group.items[0])
    sources = {item.source for item in group.items}
    if len(sources) == 1 and (first.file == first.source or group.owner == _owner(first.source)):
        return PurePath(first.source).name
    name = PurePath(first.source if group.owner == _owner(first.source) else first.file).name
    return re.sub(_not_an_owner(), "", re.sub(ENDING, "", name)).strip(" _-.") or name


def _owner(name: str) -> str:
    """What is left of a name without the words for kinds of file tells whose file it is."""
    stem = re.sub(ENDING, "", PurePath(name).name)[:255]
    return re.sub(r"[\W_]", "", re.sub(_not_an_owner(), "", stem)).lower()


@cache
def _not_an_owner() -> str:
    words = filter(None, (readers.part_words for readers in registered().values()))
    return "(?i)" + "|".join([SERIAL, *words, GENERAL])


def _home(name: str, role: str) -> PurePath:
    """The folder of a file's recording. Some formats sort files into folders such as "Insulin data"."""
    home = PurePath(name).parent.parent if role == "episode" else PurePath(name).parent
    while home.name and not _owner(home.name) and not re.search(f"(?i){SERIAL}", home.name):
        home = home.parent
    return home


def _all(groups: Sequence[Group]) -> Group:
    return replace(groups[0], items=tuple(item for group in groups for item in group.items))


def _by(things: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return groups
