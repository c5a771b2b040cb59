"""Observations and actions as rows of numbers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Of an observation or its space, by sorted key, as datasets are read."""
    if isinstance(value, Mapping | tuple | spaces.Tuple):
        for key, inner in sorted(value.items()) if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(inner, f"{name}_{key}" if name else str(key))
    else:
        yield name, value


def sizes(space: Space) -> dict[str, int]:
    return {key: int(np.prod(leaf.shape or ())) for key, leaf in leaves(space)}


def flat(observation: Any) -> np.ndarray:
    if isinstance(observation, np.ndarray):
        return observation.ravel()
    return np.concatenate([np.ravel(leaf) for _, leaf in leaves(observation)])


@dataclass(frozen=True, eq=False)
class Actions:
    """A discrete action is one part, which holds whole numbers."""

    low: Array  # where the space has no bound, one that is well past what was recorded
    high: Array
    shape: tuple[int, ...] | None  # None if discrete
    dtype: type  # in which `step` is given them

    @classmethod
    def of(cls, space: Space, recorded: Array, single_precision: bool, name: str) -> "Actions":
        if isinstance(space, spaces.Discrete):
            first = np.array([space.start], float)
            return cls(first, first + space.n - 1, None, int)
        if not isinstance(space, spaces.Box) or np.dtype(space.dtype).kind != "f":
            raise InputError(f"{name}: actions must be a Box of real numbers or Discrete, not {space}.")
        far = 2 * np.abs(recorded).max() or 1.0
        low, high = (
            np.where(np.abs(end) < 1e30, end, np.sign(end) * far).ravel().astype(float)
            for end in (space.low, space.high)
        )
        return cls(low, high, space.shape, np.float32 if single_precision else np.float64)

    @property
    def discrete(self) -> bool:
        return self.shape is None

    @property
    def choices(self) -> int:
        return int(self.high[0] - self.low[0] + 1) if self.discrete else 0

    @property
    def rest(self) -> Array:
        """What is done once the recorded actions have run out and nobody is at the controls."""
        return np.clip(0.0, self.low, self.high)

    def nearest(self, actions: Array) -> Array:
        """In the space, and the same whether they are replayed in single or in double precision."""
        held = np.minimum(np.maximum(actions, self.low), self.high)
        return np.rint(held) if self.discrete else held.astype(np.float32).astype(float)

    def native(self, actions: Array) -> Any:
        """steps x parts, as `step` takes each."""
        if self.shape is None:
            return actions[:, 0].astype(int).tolist()
        return actions.astype(self.dtype).reshape(-1, *self.shape)

    def distances(self, one: Array, other: Array) -> Array:
        """Of each step."""
        return (one != other)[..., 0].astype(float) if self.discrete else np.linalg.norm(one - other, axis=-1)
