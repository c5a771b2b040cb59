"""A stand-in for an agent that was not given: how the recorded actions varied with what was seen."""

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.simulator import Controller
from otherwise.engine.worlds.gym.record import Record

MOST_EXAMPLES = 300
RIDGES = (1e-4, 1e-3, 1e-2, 1e-1, 1)
GOOD_FIT = 0.7  # the share of the actions' variance that it must explain, on steps that it did not see


class Imitation:
    """Kernel ridge regression, with a linear part that holds away from the recording."""

    def __init__(self, record: Record) -> None:
        self.record, space, seen = record, record.space, record.observations
        self._mean, self._scale = seen.mean(axis=0), (seen.std(axis=0) + 1e-6) * np.sqrt(seen.shape[1])
        steps = np.unique(np.linspace(0, len(seen) - 1, MOST_EXAMPLES, dtype=int))
        self._examples = (seen[steps] - self._mean) / self._scale
        wanted = np.clip(record.actions[steps], space.low, space.high)
        values, vectors = np.linalg.eigh(self._kernel(seen[steps]))
        inverses = [(vectors / (values + ridge)) @ vectors.T for ridge in RIDGES]
        errors = [np.mean((inverse @ wanted / np.diag(inverse)[:, None]) ** 2) for inverse in inverses]
        self._weights = inverses[int(np.argmin(errors))] @ wanted
        self.fits = not space.discrete and min(errors) < (1 - GOOD_FIT) * wanted.var(axis=0).mean()
        self._strays = np.clip(record.actions, space.low, space.high) - self._chosen(seen)

    def _kernel(self, observations: Array) -> Array:
        points = (observations - self._mean) / self._scale
        products = points @ self._examples.T
        apart = (points**2).sum(axis=1)[:, None] + (self._examples**2).sum(axis=1) - 2 * products
        return 1 + 10 * products + np.exp(-apart)

    def _chosen(self, observations: Array) -> Array:
        return np.clip(
            self._kernel(observations) @ self._weights, self.record.space.low, self.record.space.high
        )

    def controller(self) -> Controller:
        """The recorded action plus the difference that it would make, so it gains nothing by itself."""
        return lambda step, seen: self._chosen(seen) + (self._strays[step] if step < len(self._strays) else 0)
