"""What the virtual patients say about a person's traits before any reading is seen.

The person resembles one of the 30, with every trait somewhat off, or else is a new draw from their spread.
"""

from dataclasses import dataclass

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.cohort import cohort
from otherwise.engine.worlds.glucose.twin.traits import TRAITS, as_traits

# How far a trait's logarithm may lie from a virtual patient's: people differ less in how they are built.
_OFF, _OFF_IN_BUILD = 0.25, 0.12
_BUILD = ("Vg", "CL", "EGPb", "k1", "k2", "BW", "b", "d")
_SHRINKAGE = 0.2  # 30 patients overstate the correlations of 20 traits
_NEW_DRAW = 0.5  # the chance of resembling none of them


@dataclass(frozen=True, eq=False)
class Belief:
    """A mixture of Gaussians over traits. Every array has one item a component."""

    log_weights: Array
    means: Array
    covariances: Array

    def given(self, curvature: Array, pull: Array, at: Array) -> "Belief":
        """Times a likelihood whose logarithm has this curvature and slope `at` some traits."""
        offsets = self.means - at
        slopes = pull - offsets @ curvature
        shrunk = np.eye(len(at)) + self.covariances @ curvature
        covariances = np.linalg.solve(shrunk, self.covariances).astype(float)
        moves = np.einsum("kij,kj->ki", covariances, slopes)
        evidence = (offsets * (pull + slopes) + moves * slopes).sum(axis=1) - np.linalg.slogdet(shrunk)[1]
        return Belief(self.log_weights + evidence / 2, self.means + moves, covariances)

    def seeing(self, slope: Array, value: float, spread: float) -> "Belief":
        """After seeing that `slope @ traits` is `value`, give or take `spread`."""
        return self.given(np.outer(slope, slope) / spread**2, slope * value / spread**2, 0 * slope)

    @property
    def weights(self) -> Array:
        weights = np.exp(self.log_weights - self.log_weights.max())
        return weights / weights.sum()

    @property
    def mean(self) -> Array:
        return self.weights @ self.means

    @property
    def covariance(self) -> Array:
        apart = self.means - self.mean
        return np.tensordot(self.weights, self.covariances, 1) + apart.T * self.weights @ apart


def prior(daily_insulin_u: float, daily_basal_u: float) -> Belief:
    """For someone who needs this much insulin (a basal of 0 is unknown)."""
    patients = list(cohort().values())
    needs = np.log([[patient.table["TDI"], patient.basal_u_per_min * 1440] for patient in patients])
    table = np.hstack([[as_traits(patient.table) for patient in patients], needs])
    names = (*TRAITS, "daily", "basal")
    off = np.diag(np.where(np.isin(names, _BUILD), _OFF_IN_BUILD, _OFF) ** 2)
    spread = np.cov(table.T)
    spread += _SHRINKAGE * (np.diag(spread.diagonal()) - spread)
    belief = Belief(
        log_weights=np.log([_NEW_DRAW, *[(1 - _NEW_DRAW) / len(table)] * len(table)]),
        means=np.vstack([table.mean(axis=0), table]),
        covariances=np.array([spread + off, *[off] * len(table)]),
    )
    for name, value in (("daily", daily_insulin_u), ("basal", daily_basal_u)):
        if value:
            belief = belief.seeing(np.eye(len(names))[names.index(name)], np.log(value), 0.03)
    return Belief(belief.log_weights, belief.means[:, :-2], belief.covariances[:, :-2, :-2])
