"""A Minari dataset: episodes in main_data.hdf5, and the environment's settings in metadata.json."""

import io
import re
from typing import Any

import numpy as np

from otherwise.engine.episode import LanderEpisode, Recording
from otherwise.engine.errors import InputError
from otherwise.engine.readers import limits
from otherwise.engine.readers.lander import flights
from otherwise.engine.readers.records import Records, parse_json
from otherwise.engine.readers.sources import File

HDF5 = b"\x89HDF\r\n\x1a\n"
ARRAYS = ("observations", "actions", "rewards")
DAMAGE = (OSError, KeyError, ValueError, TypeError, RuntimeError, OverflowError)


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
    import h5py

    try:
        with h5py.File(io.BytesIO(file.content)) as data:
            if settings is None and "env_spec" in data.attrs:  # where Minari kept it before version 0.5
                settings = _settings(data.attrs["env_spec"], file.name)
            names = sorted(filter(re.compile(r"episode_\d+").fullmatch, data), key=lambda name: int(name[8:]))
            episodes: list[LanderEpisode] = []
            room = limits.ROWS
            for name in names:
                episodes.append(
                    _episode(_member(data, name), f"{file.name}, {name}", file.name, settings, room)
                )
                room -= episodes[-1].steps
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(f"{file.name}: the HDF5 file is damaged, or is not laid out as Minari's.") from error
    if not episodes:
        raise flights.no_trajectory(file.name, "has none of Minari's episode groups")
    return flights.recording("Minari dataset", episodes, world_is_known=bool(settings))


def _settings(spec: Any, name: str) -> dict[str, Any]:
    spec = parse_json(spec, name) if isinstance(spec, str) else None
    if not isinstance(spec, dict):
        return {}
    given = spec["kwargs"] if isinstance(spec.get("kwargs"), dict) else {}
    if "lander" not in f"{spec.get('id')} {spec.get('entry_point')}".lower():
        raise InputError(f"{name}: the dataset is of {str(spec.get('id'))[:60]}. {flights.WHAT_TO_RECORD}")
    return flights.settings(given, name)


def _episode(group: Any, place: str, name: str, settings: dict[str, Any] | None, room: int) -> LanderEpisode:
    arrays = [_member(group, array) for array in ARRAYS]
    if any(not hasattr(array, "shape") or array.is_virtual or array.external for array in arrays):
        raise flights.another_environment(place)
    if max(array.nbytes for array in arrays) > (room + 1) * 64 or len(arrays[1]) > room:
        raise flights.too_long(name)
    if any(array.chunks and np.prod(array.chunks, dtype=float) > limits.ROWS * 8 for array in arrays):
        raise flights.too_long(name)
    seed = flights.seed(group.attrs.get("seed"), place)
    return flights.episode(name, place, *(array[()] for array in arrays), seed=seed, **settings or {})


def _member(group: Any, name: str) -> Any:
    """Only what is stored in this file: a link could name any other file on the computer."""
    import h5py

    if not isinstance(group, h5py.Group) or not isinstance(group.get(name, getlink=True), h5py.HardLink):
        raise KeyError(name)
    return group[name]
