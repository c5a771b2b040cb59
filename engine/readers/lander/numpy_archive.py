"""NumPy archives of observations, actions and rewards, with episodes end to end or along a first axis."""

import io
import zipfile
import zlib
from itertools import pairwise
from tokenize import TokenError

import numpy as np

from otherwise.engine.episode import Recording
from otherwise.engine.errors import InputError
from otherwise.engine.readers import limits
from otherwise.engine.readers.lander import flights
from otherwise.engine.readers.sheet import key
from otherwise.engine.readers.sources import File

NPY = b"\x93NUMPY"
NAMES = {
    "observations": ("observations", "observation", "obs", "states"),
    "actions": ("actions", "action", "acts"),
    "rewards": ("rewards", "reward", "rews"),
    "seed": ("seed", "seeds"),
    "starts": ("episodestarts",),
    "step": ("step", "steps"),
    "lengths": ("lengths", "eplengths", "episodelengths"),
    "terminations": ("terminations", "terminals", "terminated", "dones", "done"),
    "truncations": ("truncations", "timeouts", "truncated"),
    **{name: (key(name),) for name in flights.WORLD},
}
DAMAGE = (
    ValueError,
    OSError,
    EOFError,
    RuntimeError,
    MemoryError,
    zipfile.BadZipFile,
    zlib.error,
    TokenError,
)


def read(file: File) -> Recording:
    if file.content.startswith(NPY):
        raise flights.no_trajectory(file.name, "is a single array")
    arrays = _arrays(file)
    if missing := [name for name in ("observations", "actions", "rewards") if name not in arrays]:
        raise flights.no_trajectory(file.name, f"has no array named {' or '.join(missing)}")
    observations, actions, rewards = (
        np.atleast_1d(arrays[name]) for name in ("observations", "actions", "rewards")
    )
    if rewards.size > limits.ROWS:
        raise flights.too_long(file.name)
    if not rewards.size:
        raise flights.no_trajectory(file.name, "has no steps")
    if observations.ndim == 3 and rewards.ndim > 1 and len(observations) == len(actions) == len(rewards):
        lengths = [_length(arrays, number, rewards.shape) for number in range(len(rewards))]
        parts = [(observations[n, :end], actions[n, :end], rewards[n, :end]) for n, end in enumerate(lengths)]
        starts = list(range(len(parts)))
    else:
        starts = _starts(arrays, len(rewards))
        last = len(observations) == len(rewards) + len(starts)  # each episode's last observation is kept too
        if len(actions) != len(rewards) or not (last or len(observations) == len(rewards)):
            raise InputError(f"{file.name}: observations, actions and rewards differ in length.")
        parts = [
            (observations[start + n * last : end + n * last], actions[start:end], rewards[start:end])
            for n, (start, end) in enumerate(pairwise([*starts, len(rewards)]))
        ]
    if len(parts) > limits.EPISODES:
        raise flights.too_long(file.name)
    episodes = []
    for number, part in enumerate(parts):
        place = f"{file.name}, episode {number}"
        given = {
            name: _own(arrays[name], name, number, starts, len(rewards), place)
            for name in ("seed", *flights.WORLD)
            if name in arrays
        }
        seed = flights.seed(given.get("seed"), place)
        episodes.append(flights.episode(file.name, place, *part, seed=seed, **flights.settings(given, place)))
    return flights.recording("NumPy archive", episodes, world_is_known="gravity" in arrays)


def _arrays(file: File) -> dict[str, np.ndarray]:
    try:
        with np.load(io.BytesIO(file.content), allow_pickle=False) as archive:
            stored = {key(name): name for name in archive.files}
            return {
                name: np.asarray(archive[stored[spelling]])
                for name, spellings in NAMES.items()
                for spelling in spellings[::-1]
                if spelling in stored
            }
    except DAMAGE as error:
        raise InputError(
            f"{file.name}: the archive is damaged or holds Python objects, which are not safe to open. "
            "Save plain arrays of numbers with numpy.savez."
        ) from error


def _numbers(arrays: dict[str, np.ndarray], name: str, size: int | None = None) -> np.ndarray | None:
    array = arrays.get(name)
    usable = array is not None and array.dtype.kind in "biuf" and size in (None, array.size)
    return array.ravel() if array is not None and usable else None


def _starts(arrays: dict[str, np.ndarray], steps: int) -> list[int]:
    begins = np.arange(steps) == 0
    for name in ("terminations", "truncations"):
        if (ends := _numbers(arrays, name, steps)) is not None:
            begins[1:] |= ends[:-1] != 0
    if (marks := _numbers(arrays, "starts", steps)) is not None:
        begins |= marks != 0
    if (step := _numbers(arrays, "step", steps)) is not None:
        begins |= step == 0
    if (lengths := _numbers(arrays, "lengths")) is not None and lengths.sum() == steps:
        begins |= np.isin(np.arange(steps), np.cumsum(lengths))
    return np.flatnonzero(begins).tolist()


def _length(arrays: dict[str, np.ndarray], number: int, shape: tuple[int, ...]) -> int:
    """Where an episode in a padded stack ends."""
    lengths = [shape[1]]
    if (given := _numbers(arrays, "lengths", shape[0])) is not None and 0 < given[number] <= shape[1]:
        lengths.append(int(given[number]))
    for name in ("terminations", "truncations"):
        if (ends := _numbers(arrays, name, shape[0] * shape[1])) is not None:
            lengths += (np.flatnonzero(ends.reshape(shape[:2])[number])[:1] + 1).tolist()
    return min(lengths)


def _own(array: np.ndarray, name: str, number: int, starts: list[int], steps: int, place: str) -> object:
    """An episode's value, from one for all, one an episode, or one a step."""
    if array.size == 1:
        # Only the first reset is seeded when a run has a single seed.
        return None if name == "seed" and number else array.item()
    if array.size not in (len(starts), steps):
        raise InputError(f"{place}: {name} has {array.size} values for {len(starts)} episodes.")
    return array.item(number if array.size == len(starts) else starts[number])
