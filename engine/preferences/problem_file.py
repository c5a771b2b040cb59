"""Problem files: the arrays of a `Problem`, as numpy.savez writes them."""

import io

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError
from otherwise.engine.preferences.problem import (
    MAX_TRANSITION_CELLS,
    Problem,
    check_features,
    check_size,
    numbered,
    position,
)
from otherwise.engine.readers.sources import DAMAGE, Source, read_file

HUGE = 1e100  # products of larger numbers would overflow


class Arrays:
    """The arrays of an `.npz` file, checked as they are taken."""

    def __init__(self, source: Source) -> None:
        file = read_file(source)
        self.name = file.name
        if not file.is_numpy_archive:
            raise InputError(f"{self.name}: is not an .npz file, as numpy.savez writes them.")
        self._archive = np.load(io.BytesIO(file.content), allow_pickle=False)

    def __contains__(self, key: str) -> bool:
        return key in self._archive

    def numbers(self, key: str, **axes: int | None) -> Array:
        """`axes` names each axis with its length, or with None where any will do."""
        array = self._take(key, axes)
        if array.size > MAX_TRANSITION_CELLS:
            raise InputError(f"{self.name}: {key} may hold at most {MAX_TRANSITION_CELLS:,} numbers.")
        if array.dtype.kind not in "biuf" or not -HUGE < float(array.min()) <= float(array.max()) < HUGE:
            raise InputError(f"{self.name}: {key} holds something other than finite numbers.")
        return array.astype(float, copy=False)

    def names(self, key: str, count: int) -> tuple[str, ...]:
        if key not in self:
            return numbered(count)
        names = tuple(str(name).strip() for name in self._take(key, {"names": count}).astype(str))
        if len({name.casefold() for name in names}) < count:
            raise InputError(f"{self.name}: {key} holds the same name twice.")
        return names

    def _take(self, key: str, axes: dict[str, int | None]) -> NDArray:
        if key not in self:
            raise InputError(f"{self.name}: there is no array named {key}.")
        try:
            array = np.asarray(self._archive[key])
        except DAMAGE as error:
            raise InputError(
                f"{self.name}: {key} is damaged, or holds Python objects, not numbers."
            ) from error
        if not axes and array.size == 1:
            return array.reshape(())
        fits = all(
            length and wanted in (None, length)
            for length, wanted in zip(array.shape, axes.values(), strict=False)
        )
        if array.ndim != len(axes) or not fits:
            shape = (
                " x ".join(f"{length or ''} {axis}".strip() for axis, length in axes.items()) or "one number"
            )
            raise InputError(f"{self.name}: {key} has the shape {array.shape}; it must be {shape}.")
        return array


def read_problem(source: Source) -> Problem:
    """Only `transitions` is required."""
    arrays = Arrays(source)
    actions, states, _ = (transitions := read_transitions(arrays)).shape
    check_size(arrays.name, states, actions)
    state_names, action_names = arrays.names("state_names", states), arrays.names("action_names", actions)
    given: dict = {key: float(arrays.numbers(key)) for key in ("discount", "scale") if key in arrays}
    if "features" in arrays:
        given["features"] = arrays.numbers("features", states=states, actions=actions, features=None)
        check_features(arrays.name, given["features"].shape[2])
    for key, kind, count in (("exit_action", "action", actions), ("absorbing_state", "state", states)):
        if key in arrays:
            given[key] = position(f"{arrays.name}, {key}", kind, f"{arrays.numbers(key):g}", numbered(count))
    initial = arrays.numbers("initial", states=states) if "initial" in arrays else np.full(states, 1 / states)
    return Problem(arrays.name, transitions, initial, state_names, action_names, **given)


def read_transitions(arrays: Arrays) -> Array:
    transitions = arrays.numbers("transitions", actions=None, states=None, next_states=None)
    if transitions.shape[1] != transitions.shape[2]:
        raise InputError(
            f"{arrays.name}: transitions has the shape {transitions.shape}; "
            "it must be actions x states x states."
        )
    return transitions
