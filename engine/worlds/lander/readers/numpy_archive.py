"""NumPy archives of observations, actions and rewards, with episodes end to end, stacked, or side by side."""

import io
from itertools import pairwise

import numpy as np

from otherwise.engine.episode import Recording
from otherwise.engine.errors import InputError
from otherwise.engine.readers import limits, trajectories
from otherwise.engine.readers.sheet import key
from otherwise.engine.readers.sources import DAMAGE, File
from otherwise.engine.worlds.lander.readers import flights, vector_arrays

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


def read(file: File) -> Recording | None:
    if file.content.startswith(NPY):
        raise trajectories.no_trajectory(file.name, "is a single array")
    if not file.is_numpy_archive:
        return None
    arrays = _arrays(file)
    if missing := [name for name in ("observations", "actions", "rewards") if name not in arrays]:
        raise trajectories.no_trajectory(file.name, f"has no array named {' or '.join(missing)}")
    observations, actions, rewards = (
        np.atleast_1d(arrays[name]) for name in ("observations", "actions", "rewards")
    )
    if rewards.size > limits.ROWS:
        raise trajectories.too_long(file.name)
    if not rewards.size:
        raise trajectories.no_trajectory(file.name, "has no steps")
    stacked = observations.ndim == 3 and min(actions.ndim, rewards.ndim) > 1
    if stacked and vector_arrays.by_step(observations, actions, rewards):
        arrays, stacked = vector_arrays.end_to_end(arrays, file.name), False
        observations, actions, rewards = arrays["observations"], arrays["actions"], arrays["rewards"]
    starts = np.arange(len(rewards)) if stacked else _starts(arrays, len(rewards))
    if len(starts) > limits.EPISODES:
        raise trajectories.too_long(file.name)
    # End to end, each episode's last observation may be kept too.
    extra = int(not stacked and len(observations) == len(rewards) + len(starts))
    if not len(actions) == len(rewards) == len(observations) - extra * len(starts):
        raise InputError(f"{file.name}: observations, actions and rewards differ in length.")
    if stacked:
        lengths = _lengths(arrays, *rewards.shape[:2])
        parts = [(observations[n, :end], actions[n, :end], rewards[n, :end]) for n, end in enumerate(lengths)]
    else:
        parts = [
            (observations[start + n * extra : end + n * extra], actions[start:end], rewards[start:end])
            for n, (start, end) in enumerate(pairwise([*starts, len(rewards)]))
        ]
    episodes = []
    for number, part in enumerate(parts):
        place = f"{file.name}, episode {number}"
        given = {
            name: _own(arrays[name], name, number, starts, len(rewards), place)
            for name in ("seed", *flights.WORLD)
            if name in arrays
        }
        seed = trajectories.seed(given.get("seed"), place)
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
    if array is None or array.dtype.kind not in "biuf" or size not in (None, array.size):
        return None
    return array.ravel()


def _starts(arrays: dict[str, np.ndarray], steps: int) -> np.ndarray:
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
    return np.flatnonzero(begins)


def _lengths(arrays: dict[str, np.ndarray], episodes: int, padded: int) -> np.ndarray:
    """Where each episode in a padded stack ends."""
    lengths = np.full(episodes, padded)
    if (given := _numbers(arrays, "lengths", episodes)) is not None:
        lengths = np.where((given > 0) & (given <= padded), given, padded).astype(int)
    for name in ("terminations", "truncations"):
        if (ends := _numbers(arrays, name, episodes * padded)) is not None:
            ended = ends.reshape(episodes, padded) != 0
            lengths = np.minimum(lengths, np.where(ended.any(1), ended.argmax(1) + 1, padded))
    return lengths


def _own(array: np.ndarray, name: str, number: int, starts: np.ndarray, steps: int, place: str) -> object:
    """An episode's value, from one for all, one an episode, or one a step."""
    if array.size == 1:
        # Only the first reset is seeded when a run has a single seed.
        return None if name == "seed" and number else array.item()
    if array.size not in (len(starts), steps):
        raise InputError(f"{place}: {name} has {array.size} values for {len(starts)} episodes.")
    return array.item(number if array.size == len(starts) else starts[number])
