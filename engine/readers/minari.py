"""Minari datasets of any environment: metadata.json, with main_data.hdf5 or a folder an episode."""

import io
import json
import re
import subprocess
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np

from otherwise.engine.errors import InputError
from otherwise.engine.readers import limits, minari_child, trajectories
from otherwise.engine.readers.environment import Environment
from otherwise.engine.readers.records import Record, Records, parse_json
from otherwise.engine.readers.sources import File
from otherwise.engine.readers.trajectories import Dataset, Trajectory

HDF5, TABLES = b"\x89HDF\r\n\x1a\n", (b"ARROW1", b"PAR1")
PATIENCE_S = 10
NAMED = ("signals", "actions")


@dataclass(frozen=True)
class Piece:
    """One of a dataset's files, waiting for the others."""

    file: File
    metadata: Record | None = None  # None for a file of steps

    @property
    def of_episode(self) -> bool:
        if self.metadata is None:
            return self.file.content.startswith(TABLES)
        return "total_episodes" not in self.metadata

    @property
    def folder(self) -> PurePath:
        return PurePath(self.file.name).parent

    @property
    def home(self) -> PurePath:
        """The dataset's folder. Uploads have none."""
        return self.folder.parent if self.of_episode else self.folder


def piece_of(file: File) -> Piece | None:
    """Any program can write a table, so only one that is named as Minari names them is taken."""
    table = file.content.startswith(TABLES) and re.search(r"part-\d+\.\w+( \(\d+\))?$", file.name)
    return Piece(file) if table or file.content.startswith(HDF5) else None


def metadata_of(file: File, records: Records) -> Piece | None:
    of_episode = {"id", "total_steps"} <= records.fields
    known = of_episode or {"total_episodes", "action_space"} <= records.fields
    return Piece(file, records.items[-1]) if known else None


def datasets(pieces: Sequence[Piece]) -> Iterator[Dataset]:
    """Each store of episodes with the metadata beside it, or with the only one there is."""
    described = [piece for piece in pieces if piece.metadata is not None and not piece.of_episode]
    stores: dict[Any, list[Piece]] = defaultdict(list)
    for piece in pieces:
        if piece.metadata is None:
            stores[piece.home if piece.of_episode else piece.file.name].append(piece)
    if pieces and not stores:
        raise InputError(
            f"{pieces[0].file.name}: describes a Minari dataset; add its main_data.hdf5 too, or give the "
            "dataset's whole folder or a zip of it."
        )
    notes = [piece for piece in pieces if piece.metadata is not None and piece.of_episode]
    steps = 0
    for store in stores.values():
        beside = [piece for piece in described if piece.home == store[0].home]
        own = described if len(described) == len(stores) == 1 else beside
        if len(own) > 1:
            raise InputError(
                f"{store[0].file.name}: several metadata files could be its own. Load one dataset at a time."
            )
        dataset = _read(store, (own[0].metadata or {}) if own else {}, notes)
        steps += sum(len(episode.actions) for episode in dataset.episodes)
        if steps > limits.ROWS:  # the files compress by themselves, so the limit of bytes does not bound this
            raise trajectories.too_long(dataset.name)
        yield dataset


def _read(store: Sequence[Piece], metadata: Record, notes: Sequence[Piece]) -> Dataset:
    name, content, own = store[0].file.name, store[0].file.content, {}
    if store[0].of_episode:
        if len({piece.folder for piece in store}) < len(store):
            raise InputError(
                f"{name}: its episode is told by its folder. Give the dataset's folder or a zip."
            )
        store = sorted(store, key=lambda piece: (len(piece.folder.name), piece.folder.name))
        name, content = str(store[0].home) if store[0].home.name else name, _bundled(store)
        own = {f"episode_{note.folder.name}": note.metadata for note in notes if note.home == store[0].home}
    stored_spec, *arrays = _arrays(name, content)
    if not arrays:
        raise trajectories.no_trajectory(name, "has none of Minari's episode groups")
    episodes, width = [], 2 + len(minari_child.SERIES)
    for start in range(0, len(arrays), width):
        title, text, *series = arrays[start : start + width]
        place, about = f"{name}, {title}", own.get(str(title)) or json.loads(str(text))
        options = about["options"] if isinstance(about.get("options"), dict) else {}
        seed, instance = trajectories.seed(about.get("seed"), place), str(about.get("instance"))
        episodes.append(Trajectory(place, seed, options, *series, instance=instance))
    spec = metadata.get("env_spec") or str(stored_spec)
    spec = parse_json(spec, name)[0] if isinstance(spec, str) and spec.strip() else None
    names = metadata["names"] if isinstance(metadata.get("names"), dict) else {}
    env = Environment(None, *(names[key] if isinstance(names.get(key), list) else () for key in NAMED))
    return Dataset(name, "Minari dataset", spec if isinstance(spec, dict) else None, tuple(episodes), env)


def _bundled(tables: Sequence[Piece]) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for table in tables:
            archive.writestr(f"episode_{table.folder.name}", table.file.content)
    return content.getvalue()


def _arrays(name: str, content: bytes) -> Iterator[np.ndarray]:
    seconds = PATIENCE_S + 2 * len(content) // limits.MEGABYTE
    most = (seconds, limits.EPISODES, limits.ROWS, limits.BYTES)
    command = [sys.executable, "-P", minari_child.__file__, *map(str, most)]
    child = subprocess.run(command, input=content, capture_output=True)
    if child.returncode == minari_child.TOO_LONG:
        raise trajectories.too_long(name)
    if child.returncode == minari_child.NOT_ARRAYS:
        raise InputError(f"{name}: the observations or the actions are not plain arrays of numbers.")
    if child.returncode:
        raise InputError(f"{name}: the file is damaged, or is not laid out as Minari's.")
    output = io.BytesIO(child.stdout)
    while output.tell() < len(child.stdout):
        yield np.load(output, allow_pickle=False)
