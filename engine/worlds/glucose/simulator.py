"""The glucose simulator: the recording, plus the difference that other actions make in the model."""

from dataclasses import dataclass

import numpy as np

from otherwise.engine.arrays import Array, Indices, Mask
from otherwise.engine.explanation import FREE
from otherwise.engine.worlds.glucose.actions import MEAL, dose
from otherwise.engine.worlds.glucose.factual import Copies, Factual, ReactingCopies
from otherwise.engine.worlds.glucose.sensor import sensor_noise

MISCOUNT = 0.2  # under other noise: the standard deviation of a meal's logarithm


@dataclass(frozen=True, eq=False)
class Trace:
    """Row 0 is the window's start, and row t follows step t - 1."""

    bodies: Array  # n x bodies x rows of glucose
    sensor: Array  # n x rows
    reactions: Array | None = None  # n x steps x PARTS: what body 0's pump and owner add to the actions

    @property
    def glucose(self) -> Array:
        return self.bodies[:, 0]


class GlucoseSimulator:
    """Other noise is other sensor noise, and meals that were miscounted."""

    def __init__(self, factual: Factual, members: Indices, steps: int, reacting: int | None = None) -> None:
        """From step `reacting` on, pump and person dose as they see fit. With None, nobody ever reacts."""
        self.factual, self.members, self.steps, self.reacting = factual, members, steps, reacting
        self._imputed, self._step_min = factual.imputed, factual.imputed.step_min
        self._logged_g = self._imputed.carbs_g[factual.start : factual.stop]

    def reset(self, copies: int, seed: int | None = None) -> Array:
        imputed, bodies, steps = self._imputed, self.factual.bodies, self.steps
        self.copies = (
            Copies(imputed, bodies, self.members, copies, steps)
            if self.reacting is None
            else ReactingCopies(imputed, bodies, self.factual.cast(self.members), copies, steps)
        )
        self.governed = np.full((copies, steps), FREE)
        self._seed, self._carbs_g, self._miscounts = seed, self._logged_g[None], np.ones(1)
        self._noise: Array | None = None
        if seed is not None:
            rng = np.random.default_rng(seed)
            self._miscounts = rng.lognormal(0, MISCOUNT, (copies, len(self._logged_g)))
            seeds = rng.integers(2**31, size=copies)
            self._noise = np.array([sensor_noise(self.steps + 1, self._step_min, own) for own in seeds])
            self._serve(0, self._carbs_g.repeat(copies, axis=0))
        return self._observed(self.copies, 0, 1)[:, 0]

    def step(self, actions: Array) -> tuple[Array, Mask]:
        first, stop = self.copies.step, self.copies.step + actions.shape[1]
        if (actions[..., MEAL] != self._carbs_g[:, first:stop]).any():
            self._serve(first, actions[..., MEAL])
        if isinstance(self.copies, ReactingCopies):
            held = (self.governed[:, first:stop] != FREE) | (np.arange(first, stop) < self.reacting)
            self.copies.act(actions, held)
        else:
            self.copies.dose(dose(actions, self._step_min))
        return self._observed(self.copies, stop, stop + 1)[:, 0], np.full(len(actions), stop == self.steps)

    def trace(self) -> Trace:
        copies = self.copies
        reactions = copies.reactions if isinstance(copies, ReactingCopies) else None
        return Trace(self.factual.changed(copies), self._sensed(copies, 0, self.steps + 1), reactions)

    def foresee(self, actions: Array) -> Array:
        ahead = GlucoseSimulator(
            self.factual, self.members[:1], self.steps, self.reacting
        )  # the sensor's body
        ahead.reset(len(actions), self._seed)
        ahead.governed = self.governed
        ahead.step(actions)
        return ahead._observed(ahead.copies, 0, actions.shape[1])

    def _serve(self, first: int, carbs_g: Array) -> None:
        """The gut does not depend on insulin, so it is solved again only when a meal changes."""
        self._carbs_g = np.broadcast_to(self._carbs_g, (len(carbs_g), len(self._logged_g))).copy()
        self._carbs_g[:, first : first + carbs_g.shape[1]] = carbs_g
        eaten = [self.factual.bodies_eating(own) for own in self._carbs_g * self._miscounts]
        self.copies.appearance = np.concatenate([bodies.appearance[self.members] for bodies in eaten])

    def _sensed(self, copies: Copies, first: int, stop: int) -> Array:
        if self._noise is None:
            return self.factual.sensed(copies, first, stop)
        return np.maximum(self.factual.changed(copies)[:, 0, first:stop] + self._noise[:, first:stop], 1)

    def _observed(self, copies: Copies, first: int, stop: int) -> Array:
        """n x steps x SIGNALS, before each of these steps. Before step 0, all is as recorded."""
        seen = self.factual.observations[None, first:stop].repeat(len(copies.doses), axis=0)
        if stop > 1:
            last = max(first - 1, 0)
            sensor, later = self._sensed(copies, last, stop), seen[:, last + 1 - first :]
            later[..., 0], later[..., 2] = sensor[:, 1:], (sensor[:, 1:] - sensor[:, :-1]) / self._step_min
            later[..., 1] = self._carbs_g[:, last : stop - 1] / self._step_min
            later[..., 3] = copies.doses[:, last : stop - 1]
        return seen
