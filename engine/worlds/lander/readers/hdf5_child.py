"""Copies Minari's episodes out of an HDF5 file, as a process of its own.

One damaged byte can hang or crash the HDF5 library, which would stop the dashboard for every tab. The file
comes on standard input. Out go .npy arrays: the environment's spec, then five an episode (name, seed,
observations, actions, rewards). The arguments are the most seconds, episodes and steps allowed.
"""

import faulthandler
import io
import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

TOO_LONG, NOT_ARRAYS = 3, 4  # exit codes
BYTES_A_STEP = 8 * 8


def arrays(content: bytes, most_episodes: int, room: int) -> Iterator[Any]:
    import h5py

    def stored(group: h5py.Group, name: str) -> Any:
        """Only what lies in this file: a link could name any other file on the computer."""
        if not isinstance(group.get(name, getlink=True), h5py.HardLink):
            raise KeyError(name)
        return group[name]

    with h5py.File(io.BytesIO(content)) as data:
        yield text(data.attrs.get("env_spec", ""))  # where Minari kept it before it wrote metadata.json
        names = sorted(filter(re.compile("episode_[0-9]+").fullmatch, data), key=lambda name: int(name[8:]))
        if len(names) > most_episodes:
            sys.exit(TOO_LONG)
        for name in names:
            group = stored(data, name)
            parts = [stored(group, part) for part in ("observations", "actions", "rewards")]
            if any(not isinstance(part, h5py.Dataset) or part.is_virtual or part.external for part in parts):
                sys.exit(NOT_ARRAYS)
            room -= max(len(parts[1]), *(part.nbytes // BYTES_A_STEP - 1 for part in parts))
            if room < 0:
                sys.exit(TOO_LONG)
            yield from (name, text(group.attrs.get("seed")), *(part[()] for part in parts))


def text(attribute: Any) -> str:
    return attribute.decode() if isinstance(attribute, bytes) else str(attribute)


if __name__ == "__main__":
    seconds, episodes, steps = map(int, sys.argv[1:])
    faulthandler.dump_traceback_later(seconds, exit=True)  # ends even a library that never returns
    output = io.BytesIO()
    for array in arrays(sys.stdin.buffer.read(), episodes, steps):
        np.save(output, array, allow_pickle=False)
    sys.stdout.buffer.write(output.getbuffer())
