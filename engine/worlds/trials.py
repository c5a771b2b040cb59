"""The plans tried so far on a scene, of which only the safe and undominated are kept."""

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.protocol import Rollout
from otherwise.engine.worlds.rulebook import Dynamics


class Trials:
    """`plans`, `distance` and `gain` hold the frontier so far, by rising distance and gain.

    It starts from the recorded actions, and is empty only while the rules make every plan unsafe.
    """

    def __init__(self, dynamics: Dynamics) -> None:
        self.dynamics = dynamics
        self.plans = dynamics.unchanged(0)
        self.distance = self.gain = np.empty(0)
        self.tempting = False  # whether a plan that gains was turned down as unsafe
        self.attempt(dynamics.unchanged())

    def attempt(self, plans: Array) -> Rollout:
        """Play plans on the fast model, within the actuators' limits, and keep those worth keeping."""
        return self.note(self.dynamics.play(self.dynamics.scene.admit(plans)))

    def note(self, rollout: Rollout) -> Rollout:
        safe = rollout.margin >= 0
        self.tempting |= bool(np.any(rollout.gain[~safe] >= self.dynamics.scene.least_gain))
        self.keep(rollout.plans[safe], rollout.distance[safe], rollout.gain[safe])
        return rollout

    def keep(self, plans: Array, distance: Array, gain: Array) -> None:
        distance, gain = np.concatenate([self.distance, distance]), np.concatenate([self.gain, gain])
        kept = undominated(distance, gain)
        self.plans = np.concatenate([self.plans, plans])[kept]
        self.distance, self.gain = distance[kept], gain[kept]

    def best(self, budgets: Array) -> Array:
        """For each distance, the best plan within it; the nearest one where none is."""
        if not len(self.plans):
            return self.dynamics.unchanged(len(budgets))
        return self.plans[np.maximum(np.searchsorted(self.distance, budgets, side="right") - 1, 0)]


def undominated(distance: Array, gain: Array) -> NDArray[np.intp]:
    """Indices, by rising distance, of the points that gain more than every nearer one."""
    order = np.lexsort((-gain, distance))
    best_so_far = np.maximum.accumulate(gain[order])
    return order[np.diff(best_so_far, prepend=-np.inf) > 1e-9]
