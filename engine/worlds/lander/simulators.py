"""Copies of a flight that advance together: in Box2D, which is shown, or on the model, which steers."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from otherwise.engine.arrays import Array, Mask
from otherwise.engine.worlds.lander.flight import Flight
from otherwise.engine.worlds.lander.lander import Lander, Snapshot
from otherwise.engine.worlds.lander.model.air import Air, advance
from otherwise.engine.worlds.lander.record import Record


class Box2DSimulator:
    """Its trace is the whole flights, which begin as `before` does.

    To be exact, each copy is flown from step 0. Restoring the bodies is quicker and nearly so.
    """

    def __init__(self, record: Record, before: Flight, steps: int, restoring: bool = False) -> None:
        self.launch, self.before, self.steps, self.restoring = record.launch, before, steps, restoring
        self._misses = None if record.exact else record.misses[before.steps :]
        self._pool: list[Lander] = []

    def reset(self, copies: int, seed: int | None = None) -> Array:
        if seed is None and not self.restoring:
            self._landers = [Lander(self.launch).skip(self.before.actions) for _ in range(copies)]
        else:
            self._pool += [Lander(self.launch) for _ in range(copies - len(self._pool))]
            self._landers = [lander.restore(self._snapshot) for lander in self._pool[:copies]]
            rng, recorded = np.random.default_rng(seed), self.launch.noise
            for lander in self._landers:
                lander.noise = recorded if seed is None else rng.uniform(-1, 1, recorded.shape)
        self._step = 0
        return self._observed()

    def step(self, actions: Array) -> tuple[Array, Mask]:
        over = [not lander.play(own).flying for lander, own in zip(self._landers, actions, strict=True)]
        self._step += actions.shape[1]
        return self._observed(), np.array(over)

    def trace(self) -> list[Flight]:
        return [self.before.then(lander.flight()) for lander in self._landers]

    def _observed(self) -> Array:
        seen = np.array([lander.state for lander in self._landers], np.float32).astype(np.float64)
        return (
            seen
            if self._misses is None or self._step >= len(self._misses)
            else seen + self._misses[self._step]
        )

    @cached_property
    def _snapshot(self) -> Snapshot:
        return Lander(self.launch).skip(self.before.actions).snapshot()


class ModelTrace(NamedTuple):
    states: Array  # copies x steps + 1 x signals
    blocked: Mask  # whether the ground was in the way


class ModelSimulator:
    """Free flight through a stretch of the recording, under its noise alone."""

    def __init__(self, air: Air, recorded: Flight) -> None:
        self._air, self._recorded, self.steps = air, recorded, recorded.steps

    def reset(self, copies: int, seed: int | None = None) -> Array:
        self._trace = ModelTrace(
            np.repeat(self._recorded.states[None], copies, axis=0), np.zeros(copies, bool)
        )
        self._step = 0
        return self._trace.states[:, 0]

    def step(self, actions: Array) -> tuple[Array, Mask]:
        advance(self._air, self._trace.states, np.ascontiguousarray(actions), self._step, self._trace.blocked)
        self._step += actions.shape[1]
        return self._trace.states[:, self._step], np.zeros(len(actions), bool)

    def trace(self) -> ModelTrace:
        return self._trace
