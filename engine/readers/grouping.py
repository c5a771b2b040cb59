"""Sorts the files of a clinic or a fleet into recordings, from the first bytes of each."""

import re
from collections import defaultdict
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from otherwise.engine.readers.loading import registered
from otherwise.engine.readers.sources import File, files_under

HEAD_BYTES = 2048
NOT_DATA = r"(?i)namespace_metadata\.json|(readme|licen[cs]e)(\..*)?|.*\.md"

MINARI = [
    ("minari", "readings", r"\A.HDF\r\n"),
    ("minari", "settings", r'"total_episodes"'),
    ("minari", "episode", r'\AARROW1|\APAR1|\A\{"id": \d+, "total_steps"'),
]


def recordings_in(*paths: str | PathLike[str]) -> Iterator[tuple[Path, ...]]:
    """The files under `paths`, in groups that `load` reads as one recording each. Bad files are kept."""
    folders: dict[tuple[str, Path], list[tuple[str, Path]]] = defaultdict(list)
    seen = set()
    for path in (file for given in paths for file in files_under(Path(given))):
        if path in seen or re.fullmatch(NOT_DATA, path.name):
            continue
        seen.add(path)
        if found := _part(path):
            folders[found[0], _home(found[1], path)].append((found[1], path))
        else:
            yield (path,)
    for files in folders.values():
        yield from _by_person(files)


def _part(path: Path) -> tuple[str, str] | None:
    try:
        with path.open("rb") as stream:
            head = File(path.name, stream.read(HEAD_BYTES)).text()
    except OSError:
        return None  # `load` will say why
    families = [*MINARI, *(family for readers in registered().values() for family in readers.families)]
    return next(
        ((format, part) for format, part, pattern in families if re.search(f"(?i){pattern}", head)), None
    )


def _owner(name: str) -> str:
    """What is left of a name without the words for kinds of file tells whose file it is."""
    words = filter(None, (readers.part_words for readers in registered().values()))
    return re.sub("|".join([*words, r"(main.?|meta)?data|[\W_]"]), "", name.lower())


def _home(part: str, path: Path) -> Path:
    """The folder of a file's recording. Some formats sort files into folders such as "Insulin data"."""
    home = path.parent.parent if part == "episode" else path.parent
    while home.name and not _owner(home.name):
        home = home.parent
    return home


def _by_person(files: list[tuple[str, Path]]) -> Iterator[tuple[Path, ...]]:
    if sum(part == "readings" for part, _ in files) <= 1:
        yield tuple(path for _, path in files)
        return
    people: dict[str, list[tuple[str, Path]]] = defaultdict(list)
    for part, path in sorted(files, key=lambda file: file[0] != "readings"):
        people[_owner(path.stem)].append((part, path))
    # Settings with no one's name on them serve everyone in the folder who has none.
    common = [path for part, path in people.get("", []) if part == "settings"]
    for own in people.values():
        parts = {part for part, _ in own}
        if parts != {"settings"} or len(people) == 1:
            yield (*(path for _, path in own), *([] if "settings" in parts else common))
