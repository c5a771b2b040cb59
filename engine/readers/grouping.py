"""Sorts the files of a clinic or a fleet into recordings, from the first bytes of each."""

import re
from collections import defaultdict
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from otherwise.engine.readers.sources import File, files_under

HEAD_BYTES = 2048
NOT_DATA = r"(?i)namespace_metadata\.json|(readme|licen[cs]e)(\..*)?|.*\.md"

# Formats that come as several files: (format, part, what its first bytes hold). The first match counts.
PARTS = [
    (format, part, re.compile(pattern, re.IGNORECASE))
    for format, part, pattern in (
        ("minari", "readings", r"\A.HDF\r\n"),
        ("minari", "settings", r'"total_episodes"'),
        ("uom", "readings", r"\b(bg|basal|bolus|meal)_ts\b"),
        ("nightscout", "doses", r'"eventType"'),
        ("nightscout", "readings", r'"sgv"\s*:'),
        ("nightscout", "settings", r'"(defaultProfile|store)"\s*:'),
        ("replaybg", "readings", r"\bglucose\W+cho\W+bolus\W+basal\b"),
        ("replaybg", "settings", r"\bpatient\W[^\n]{0,80}\bbw\b"),
        ("glooko", "readings", r"\A[^\n]{2,200}: ?[\d./-]{8,10} - [\d./-]{8,10}\W*\n"),
    )
]
# What is left of a file's name without these words tells whose file it is.
PART_WORDS = (
    r"entries|treatments?|profiles?|glucose|basal|bolus|nutrition|patient.?info|main.?data|metadata"
    r"|(data)?.?day.?\d+|[\W_]"
)


def recordings_in(*paths: str | PathLike[str]) -> Iterator[tuple[Path, ...]]:
    """The files under `paths`, in groups that `load` reads as one recording each. Bad files are kept."""
    folders: dict[tuple[str, Path], list[tuple[str, Path]]] = defaultdict(list)
    seen = set()
    for path in (file for given in paths for file in files_under(Path(given))):
        if path in seen or re.fullmatch(NOT_DATA, path.name):
            continue
        seen.add(path)
        if found := _part(path):
            folders[found[0], _home(found[0], path)].append((found[1], path))
        else:
            yield (path,)
    for (format, _), files in folders.items():
        yield from _by_person(format, files)


def _part(path: Path) -> tuple[str, str] | None:
    try:
        with path.open("rb") as stream:
            head = File(path.name, stream.read(HEAD_BYTES)).text()
    except OSError:
        return None  # `load` will say why
    return next(((format, part) for format, part, pattern in PARTS if pattern.search(head)), None)


def _home(format: str, path: Path) -> Path:
    """The folder of a file's recording. T1D-UOM and Glooko sort files into folders such as "Insulin data"."""
    home = path.parent
    kinds = r"(?i)(glucose|insulin|basal|bolus|nutrition|manu[ae]l+e?).?(data|daten)?"
    while format in ("uom", "glooko") and re.fullmatch(kinds, home.name):
        home = home.parent
    return home


def _by_person(format: str, files: list[tuple[str, Path]]) -> Iterator[tuple[Path, ...]]:
    if format == "glooko" or (format != "uom" and sum(part == "readings" for part, _ in files) == 1):
        yield tuple(path for _, path in files)
        return
    people: dict[str, list[tuple[str, Path]]] = defaultdict(list)
    for part, path in sorted(files, key=lambda file: file[0] != "readings"):
        people[re.sub(PART_WORDS, "", path.stem.lower())].append((part, path))
    # Settings with no one's name on them serve everyone in the folder who has none.
    common = [path for part, path in people.get("", []) if part == "settings"]
    for own in people.values():
        parts = {part for part, _ in own}
        if parts != {"settings"} or len(people) == 1:
            yield (*(path for _, path in own), *([] if "settings" in parts else common))
