"""Copies Minari's episodes out of an HDF5 file or a zip of Arrow or Parquet files, as a process of its own.

One damaged byte can hang or crash these libraries, which would stop the dashboard for every tab. The file
comes on standard input. Out go .npy arrays: the environment's spec, then for each episode its name, its
metadata as JSON and its `SERIES`. The arguments are the most seconds, episodes, steps and bytes allowed.
"""

import faulthandler
import io
import json
import re
import sys
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

TOO_LONG, NOT_ARRAYS = 3, 4  # exit codes
DEEPEST = 4  # of spaces within spaces
SERIES = ("observations", "actions", "rewards", "terminations", "truncations")


@dataclass
class Room:
    episodes: int
    steps: int
    bytes: int

    def take(self, episodes: int = 0, steps: int = 0, size: int = 0) -> None:
        self.episodes, self.steps, self.bytes = (
            self.episodes - episodes,
            self.steps - steps,
            self.bytes - size,
        )
        if min(self.episodes, self.steps, self.bytes) < 0:
            sys.exit(TOO_LONG)


def from_hdf5(content: bytes, room: Room) -> Iterator[Any]:
    import h5py

    def stored(group: h5py.Group, name: str) -> Any:
        """Only what lies in this file: a link could name any other file on the computer."""
        if not isinstance(group.get(name, getlink=True), h5py.HardLink):
            raise KeyError(name)
        return group[name]

    def leaves(item: Any, depth: int = 0) -> list[h5py.Dataset]:
        """Of a Dict or a Tuple space, by sorted key."""
        if isinstance(item, h5py.Group) and len(item) and depth < DEEPEST:
            return [leaf for key in sorted(item) for leaf in leaves(stored(item, key), depth + 1)]
        if not isinstance(item, h5py.Dataset) or item.is_virtual or item.external:
            sys.exit(NOT_ARRAYS)
        room.take(size=item.nbytes)
        return [item]

    with h5py.File(io.BytesIO(content)) as data:
        yield str(plain(data.attrs.get("env_spec", "")))  # where Minari kept it before metadata.json
        names = sorted(filter(re.compile("episode_[0-9]+").fullmatch, data), key=lambda name: int(name[8:]))
        room.take(episodes=len(names))
        for name in names:
            group = stored(data, name)
            held = [part for part in SERIES if part in SERIES[:3] or group.get(part, getlink=True)]
            parts = {part: leaves(stored(group, part)) for part in held}
            room.take(steps=(steps := len(parts["actions"][0])))
            options = {key[8:]: plain(group.attrs[key]) for key in group.attrs if key.startswith("options/")}
            about = {key: plain(group.attrs.get(key)) for key in ("seed", "instance")}
            yield from (name, json.dumps(about | {"options": options}))
            never = [np.zeros(steps, bool)]
            yield from (side_by_side([leaf[()] for leaf in parts.get(part, never)]) for part in SERIES)


def from_tables(content: bytes, room: Room) -> Iterator[Any]:
    """A table has a row an observation; the other columns are padded by one row."""
    import pyarrow as pa
    from pyarrow import feather, parquet

    def numbers(column: Any) -> np.ndarray:
        if pa.types.is_struct(column.type):
            return side_by_side([numbers(column.field(key)) for key in sorted(f.name for f in column.type)])
        listed = pa.types.is_fixed_size_list(column.type)
        values = (column.flatten() if listed else column).to_numpy(zero_copy_only=False)
        if values.dtype.kind not in "biuf":
            sys.exit(NOT_ARRAYS)
        return values.reshape(len(column), -1) if listed else values

    archive = zipfile.ZipFile(io.BytesIO(content))
    room.take(episodes=len(archive.namelist()))
    yield ""
    for name in archive.namelist():
        file = pa.BufferReader(stored := archive.read(name))
        if stored.startswith(b"PAR1"):
            room.take(steps=(listed := parquet.ParquetFile(file)).metadata.num_rows - 1)
            table = listed.read(list(SERIES))
        else:
            table = feather.read_table(file, list(SERIES))
            room.take(steps=len(table) - 1)
        table.validate(full=True)
        room.take(size=table.nbytes)
        yield from (name, "{}")
        for part in SERIES:
            values = numbers(table[part].combine_chunks())
            yield values if part == "observations" else values[:-1]


def side_by_side(arrays: list[np.ndarray]) -> np.ndarray:
    return np.hstack([array.reshape(len(array), -1) for array in arrays]) if arrays[1:] else arrays[0]


def plain(attribute: Any) -> Any:
    value = np.asarray(attribute).tolist()
    return value.decode() if isinstance(value, bytes) else value


if __name__ == "__main__":
    seconds, *most = map(int, sys.argv[1:])
    faulthandler.dump_traceback_later(seconds, exit=True)  # ends even a library that never returns
    given, output = sys.stdin.buffer.read(), io.BytesIO()
    for array in (from_tables if given.startswith(b"PK") else from_hdf5)(given, Room(*most)):
        np.save(output, array, allow_pickle=False)
    sys.stdout.buffer.write(output.getbuffer())
