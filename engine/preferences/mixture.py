"""Latent segments by EM. An individual belongs to one segment for all of their choices."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.cluster.vq import kmeans2

from otherwise.engine.arrays import Array
from otherwise.engine.preferences.panel import Indices
from otherwise.engine.preferences.rewards import Family, Player

Move = Callable[[Player, Array], Player]  # improves one segment on its share of the choices

STARTS = 4
TRIAL_ROUNDS = 5


@dataclass(frozen=True, eq=False)
class Mixture:
    players: tuple[Player, ...]
    shares: Array
    membership: Array  # individuals x segments
    log_likelihoods: Array  # of each individual's choices
    converged: bool = False


def assign(counts: sparse.csr_array, players: tuple[Player, ...], shares: Array) -> Mixture:
    """The E-step."""
    # Segments run along the first axis here, over which NumPy reduces far faster than over a short last one.
    joint = np.stack([counts @ player.log_policy.ravel() for player in players]) + np.log(shares)[:, None]
    highest = joint.max(0)
    relative = np.exp(joint - highest)
    total = relative.sum(0)
    return Mixture(players, shares, (relative / total).T, highest + np.log(total))


def refine(counts: sparse.csr_array, mixture: Mixture, move: Move, rounds: int, tolerance: float) -> Mixture:
    """EM, until a round moves the policies by under `tolerance`, in squared standard errors."""
    by_cell = counts.T
    for _ in range(rounds):
        players, moved = [], 0.0
        for player, members in zip(mixture.players, mixture.membership.T, strict=True):
            own = (by_cell @ members).reshape(player.log_policy.shape)
            players.append(move(player, own))
            moved += np.vdot(own, (players[-1].log_policy - player.log_policy) ** 2)
        shares = np.maximum(mixture.membership.mean(0), 1e-12)
        mixture = assign(counts, tuple(players), shares / shares.sum())
        if moved < tolerance:
            return replace(mixture, converged=True)
    return mixture


def split(counts: sparse.csr_array, family: Family, pooled: Player, segments: int, move: Move) -> Mixture:
    """The likeliest of a few starts, each a clustering of how individuals depart from the pooled policy."""
    departures = _departures(counts, family, pooled, segments)
    trials: dict[bytes, Mixture] = {}
    for seed in range(STARTS):
        # Half of the starts look only along as many directions as the segments can span.
        labels = _cluster(departures[:, : segments - seed % 2], segments, seed)
        _, first_member, cluster = np.unique(labels, return_index=True, return_inverse=True)
        partition = first_member[cluster]
        if partition.tobytes() not in trials:
            membership = 0.98 * np.eye(segments)[labels] + 0.02 / segments
            start = Mixture((pooled,) * segments, membership.mean(0), membership, np.zeros(len(labels)))
            trials[partition.tobytes()] = refine(counts, start, move, TRIAL_ROUNDS, 0)
    return max(trials.values(), key=lambda trial: trial.log_likelihoods.sum())


def _departures(counts: sparse.csr_array, family: Family, pooled: Player, dimensions: int) -> Array:
    """Individuals x dimensions: the main components of observed minus expected choices."""
    states, actions = pooled.log_policy.shape
    cells = (np.repeat(np.arange(states), actions), np.arange(states * actions))
    visits = counts @ sparse.csr_array((np.ones(states * actions), cells)).T
    residuals = counts - visits @ sparse.csr_array((np.exp(pooled.log_policy).ravel(), cells))
    # Scaled so that chance is as large for an individual with few choices as for one with many.
    residuals = sparse.diags_array(np.maximum(counts.sum(1), 1) ** -0.5) @ residuals
    directions = family.directions(pooled.log_policy, visits.sum(0))
    components = np.random.default_rng(0).normal(size=(counts.shape[0], dimensions))
    for _ in range(15):
        basis = np.linalg.qr(directions.T @ (residuals.T @ components))[0]
        components = residuals @ (directions @ basis)
    return components


def _cluster(points: Array, clusters: int, seed: int) -> Indices:
    with warnings.catch_warnings(action="ignore"):  # EM copes with an empty cluster and with identical points
        return kmeans2(points, clusters, minit="++", rng=seed)[1]
