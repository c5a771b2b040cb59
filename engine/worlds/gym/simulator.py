"""Copies of an environment that advance together from a recorded step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from otherwise.engine.arrays import Array, Indices, Mask
from otherwise.engine.worlds.gym.copies import REWARD, Copy
from otherwise.engine.worlds.gym.spaces import Actions

TREMOR = 0.02  # of an action's range; of discrete actions, the share that is taken at random


class Trace(NamedTuple):
    rows: Array  # copies x steps x row, and zeros once an episode is over
    lengths: Indices


class EnvSimulator:
    """Many environments draw nothing after their reset, so other noise is also a tremor on each action."""

    def __init__(self, origins: Sequence[Copy], observation: Array, space: Actions, steps: int) -> None:
        """`origins` are alike, each on a core of its own, and the first is in this process if any is."""
        self._origins, self._observation, self._space, self.steps = origins, observation, space, steps

    def reset(self, copies: int, seed: int | None = None) -> Array:
        self._rng = None if seed is None else np.random.default_rng(seed)
        seeds = [None] * copies if self._rng is None else self._rng.integers(2**63, size=copies).tolist()
        self._going = {  # those of this process play first, while the others' answers are on their way
            number: self._origins[number * len(self._origins) // copies].branch(seed)
            for number, seed in enumerate(seeds)
        }
        self._rows = np.zeros((copies, self.steps, len(self._observation) + 3))
        self._lengths, self._over = np.zeros(copies, np.intp), np.zeros(copies, bool)
        self._seen, self._step = np.tile(self._observation, (copies, 1)), 0
        return self._seen.copy()

    def step(self, actions: Array) -> tuple[Array, Mask]:
        actions = actions if self._rng is None else self._shaken(actions, self._rng)
        for number, copy in self._going.items():
            copy.send(actions[number])
        for number, copy in list(self._going.items()):
            rows = copy.receive()
            self._lengths[number] = length = self._step + len(rows)
            self._rows[number, self._step : length], self._seen[number] = rows, rows[-1, :REWARD]
            if rows[-1, -2] or rows[-1, -1]:
                self._over[number] = True
                del self._going[number]
        self._step += actions.shape[1]
        return self._seen.copy(), self._over

    def trace(self) -> Trace:
        self._going.clear()
        return Trace(self._rows, self._lengths)

    def _shaken(self, actions: Array, rng: np.random.Generator) -> Array:
        space = self._space
        if space.discrete:
            others = rng.integers(space.low[0], space.high[0] + 1, actions.shape)
            return np.where(rng.random(actions.shape) < TREMOR, others, actions)
        return space.nearest(actions + rng.normal(0, TREMOR, actions.shape) * (space.high - space.low))
