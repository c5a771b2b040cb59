"""A Minari dataset: episodes in main_data.hdf5, and the environment's settings in metadata.json."""

import io
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from otherwise.engine.episode import Recording
from otherwise.engine.errors import InputError
from otherwise.engine.readers import limits
from otherwise.engine.readers.records import Records, parse_json
from otherwise.engine.readers.sources import File
from otherwise.engine.worlds.lander.readers import flights, hdf5_child

HDF5 = b"\x89HDF\r\n\x1a\n"
PATIENCE_S = 10


def read_settings(records: Records) -> dict[str, Any] | None:
    """The world that a metadata.json describes; None for other JSON."""
    if not {"total_episodes", "action_space"} <= records.fields:
        return None
    metadata = records.items[-1]
    if metadata.get("data_format", "hdf5") != "hdf5":
        raise InputError(
            f'{records.name}: the dataset is not stored as HDF5. Collect it with data_format="hdf5".'
        )
    return _settings(metadata.get("env_spec"), records.name)


def read(file: File, settings: dict[str, Any] | None) -> Recording:
    spec, *arrays = _arrays(file)
    if not arrays:
        raise flights.no_trajectory(file.name, "has none of Minari's episode groups")
    world = settings or _settings(str(spec) or None, file.name)
    episodes = []
    for start in range(0, len(arrays), 5):
        name, seed, *steps = arrays[start : start + 5]
        place = f"{file.name}, {name}"
        episodes.append(flights.episode(file.name, place, *steps, seed=flights.seed(seed, place), **world))
    return flights.recording("Minari dataset", episodes, world_is_known=bool(world))


def _arrays(file: File) -> Iterator[np.ndarray]:
    seconds = PATIENCE_S + 2 * len(file.content) // limits.MEGABYTE
    command = [sys.executable, "-P", hdf5_child.__file__, *map(str, (seconds, limits.EPISODES, limits.ROWS))]
    child = subprocess.run(command, input=file.content, capture_output=True)
    if child.returncode == hdf5_child.TOO_LONG:
        raise flights.too_long(file.name)
    if child.returncode == hdf5_child.NOT_ARRAYS:
        raise flights.another_environment(file.name)
    if child.returncode:
        raise InputError(f"{file.name}: the HDF5 file is damaged, or is not laid out as Minari's.")
    output = io.BytesIO(child.stdout)
    while output.tell() < len(child.stdout):
        yield np.load(output, allow_pickle=False)


def _settings(spec: Any, name: str) -> dict[str, Any]:
    spec = parse_json(spec, name) if isinstance(spec, str) else None
    if not isinstance(spec, dict):
        return {}
    given = spec["kwargs"] if isinstance(spec.get("kwargs"), dict) else {}
    if "lander" not in f"{spec.get('id')} {spec.get('entry_point')}".lower():
        raise InputError(f"{name}: the dataset is of {str(spec.get('id'))[:60]}. {flights.WHAT_TO_RECORD}")
    return flights.settings(given, name)
