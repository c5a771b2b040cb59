"""The two families of reward: linear in the problem's features, or a free table.

Both give the discriminator its score f = (g + discount h(next) - h(state)) / scale, with h(next) averaged
over the transitions, so that chance in the world is not mistaken for taste.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import linalg, sparse

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError
from otherwise.engine.preferences import solving
from otherwise.engine.preferences.panel import Panel
from otherwise.engine.preferences.problem import Problem

PRIOR_PRECISION = 1e-2  # a reward of about 10 logit scales; it keeps a never-taken action finite
MAX_SCORE_STEP = 3.0  # Newton's steps are cut to this change in any log-probability
RANK_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Player:
    """One segment's side of the game."""

    parameters: Array  # of the discriminator: g and h
    log_policy: Array  # of the generator


class Family(Protocol):
    problem: Problem

    def start(self) -> Player:
        """Zero reward and the policy that it makes."""

    def score(self, parameters: Array) -> Array:
        """f, states x actions."""

    def reward(self, parameters: Array) -> Array:
        """g, states x actions, zero where anchored."""

    def imagined_choices(self, policy: Array) -> Array:
        """One choice in each state, added to the data so that f is defined in states that nobody visits."""

    def newton_step(self, parameters: Array, slope: Array, curvature: Array) -> Array:
        """Better parameters, given an objective's first and (negated) second derivatives in f."""

    def improve(self, parameters: Array, log_policy: Array) -> Array:
        """A policy that does better than this one on g."""

    def polish(self, player: Player, counts: Array) -> Player:
        """A step up the likelihood of `counts`. The policy is optimal for g, before and after."""

    def directions(self, log_policy: Array, visits: Array) -> Array | sparse.sparray:
        """(States x actions) x n: the ways that log-probabilities can move, each by one standard error."""


class LinearReward:
    """g is linear in the features and h is a table. The parameters are g's weights and then h."""

    def __init__(self, problem: Problem, features: Array) -> None:
        self.problem = problem
        # An orthonormal basis makes the prior, and so the answer, independent of the features' units.
        columns = (features * problem.unanchored[..., None]).reshape(-1, features.shape[2])
        lengths = np.linalg.norm(columns, axis=0)
        if not lengths.any():
            raise InputError(f"{problem.name}: every feature is zero outside the anchored rewards.")
        basis = linalg.orth(columns[:, lengths > 0] / lengths[lengths > 0], RANK_TOLERANCE)
        self.size = basis.shape[1]
        self.basis = basis.reshape(problem.states, problem.actions, -1) * np.sqrt(len(basis))
        self.basis[~problem.unanchored] = 0

    @cached_property
    def _design(self) -> Array | sparse.csr_array:
        problem = self.problem
        shaping = (problem.discount * problem.transitions - np.eye(problem.states)).swapaxes(0, 1)
        # h counts from the value of zero reward, which is the absorbing state's: there it stays put.
        design = np.dstack([self.basis, shaping * problem.live]).reshape(problem.states * problem.actions, -1)
        is_sparse = problem.states > 200 and np.count_nonzero(design) < 0.05 * design.size
        return sparse.csr_array(design) if is_sparse else design

    def start(self) -> Player:
        return Player(np.zeros(self.size + self.problem.states), solving.uniform(self.problem))

    def score(self, parameters: Array) -> Array:
        return solving.uniform(self.problem) + (self._design @ parameters).reshape(self.basis.shape[:2])

    def reward(self, parameters: Array) -> Array:
        return self.problem.scale * self.basis @ parameters[: self.size]

    def imagined_choices(self, policy: Array) -> Array:
        return policy

    def newton_step(self, parameters: Array, slope: Array, curvature: Array) -> Array:
        precision = np.full(len(parameters), PRIOR_PRECISION)
        precision[self.size :] *= (1 - self.problem.discount) ** 2  # h adds up many rewards
        return parameters + _newton(self._design, parameters, precision, slope, curvature)

    def improve(self, parameters: Array, log_policy: Array) -> Array:
        return solving.improve(self.problem, self.reward(parameters), log_policy)

    def polish(self, player: Player, counts: Array) -> Player:
        weights, log_policy = player.parameters[: self.size], player.log_policy  # h has no part in this
        expected = counts.sum(1, keepdims=True) * np.exp(log_policy)
        slopes = self._slopes(log_policy)
        step = _newton(slopes, weights, np.full(self.size, PRIOR_PRECISION), counts - expected, expected)
        before = _log_posterior(weights, log_policy, counts)
        for fraction in 0.5 ** np.arange(8):
            moved = weights + fraction * step
            guess = solving.log_softmax(log_policy + fraction * (slopes @ step).reshape(counts.shape))
            solved = solving.solve(self.problem, self.reward(moved), guess)
            if _log_posterior(moved, solved, counts) > before - 1e-6:
                return Player(moved, solved)
        return Player(weights, log_policy)

    def directions(self, log_policy: Array, visits: Array) -> Array:
        slopes = self._slopes(log_policy)
        information = _gram(slopes, visits[:, None] * np.exp(log_policy)) + np.eye(self.size)
        return linalg.solve_triangular(np.linalg.cholesky(information), slopes.T, lower=True).T

    def _slopes(self, log_policy: Array) -> Array:
        """The derivatives of the optimal log-probabilities in the weights."""
        return solving.advantages(self.problem, self.basis, np.exp(log_policy))[0].reshape(-1, self.size)


class TableReward:
    """g and h are both tables, so f is any table. It is the parameter; the anchor splits it in two."""

    def __init__(self, problem: Problem, counts: Array) -> None:
        self.problem = problem
        usual = (counts.sum(0) + 1) / (counts.sum() + problem.actions)
        self._prior = np.where(problem.final[:, None], 1 / problem.actions, usual)

    def start(self) -> Player:
        return Player(solving.uniform(self.problem), solving.uniform(self.problem))

    def score(self, parameters: Array) -> Array:
        return parameters

    def reward(self, parameters: Array) -> Array:
        problem = self.problem
        # With h constant, g is how much likelier than chance an action is: zero in the absorbing state.
        reward = problem.scale * (solving.log_softmax(parameters) - solving.uniform(problem))
        if problem.exit_action is not None:
            always_exit = np.eye(problem.actions)[np.full(problem.states, problem.exit_action)]
            reward = solving.advantages(problem, reward[..., None], always_exit)[0][..., 0]
        return np.where(problem.unanchored, reward, 0.0)

    def imagined_choices(self, policy: Array) -> Array:
        return self._prior

    def newton_step(self, parameters: Array, slope: Array, curvature: Array) -> Array:
        return parameters + np.clip(slope / curvature, -1, 1)

    def improve(self, parameters: Array, log_policy: Array) -> Array:
        return solving.log_softmax(parameters)  # f is g's advantage, so this is g's optimal policy

    def polish(self, player: Player, counts: Array) -> Player:
        log_policy = solving.log_softmax(np.log(counts + self._prior))
        return Player(log_policy, log_policy)

    def directions(self, log_policy: Array, visits: Array) -> sparse.sparray:
        return sparse.diags_array((visits[:, None] * np.exp(log_policy) + 1).ravel() ** -0.5)


def reward_family(panel: Panel, problem: Problem) -> Family:
    if problem.features is not None:
        return LinearReward(problem, problem.features)
    return TableReward(problem, panel.counts.sum(0).reshape(problem.states, problem.actions))


def undetected_potentials(problem: Problem) -> Array:
    """States x n: the shaping potentials that turn one admissible reward into another, unseen."""
    if problem.features is None:
        return np.eye(problem.states)[:, problem.live & (problem.exit_action is None)]
    basis = LinearReward(problem, problem.features).basis
    slopes, values = solving.advantages(problem, basis, np.exp(solving.uniform(problem)))
    _, sizes, directions = np.linalg.svd(slopes.reshape(-1, basis.shape[2]), full_matrices=False)
    return values @ directions[sizes < RANK_TOLERANCE * np.sqrt(problem.unanchored.size)].T


def _gram(design: Array | sparse.csr_array, weights: Array) -> Array:
    scaled = design * np.sqrt(weights).reshape(-1, 1)
    product = scaled.T @ scaled
    return product if isinstance(product, np.ndarray) else product.toarray()


def _newton(
    design: Array | sparse.csr_array, at: Array, precision: Array, slope: Array, curvature: Array
) -> Array:
    hessian = _gram(design, curvature) + np.diag(precision)
    step = np.linalg.solve(hessian, design.T @ slope.ravel() - precision * at)
    return step / max(1, abs(design @ step).max() / MAX_SCORE_STEP)


def _log_posterior(weights: Array, log_policy: Array, counts: Array) -> float:
    return float(np.vdot(counts, log_policy) - PRIOR_PRECISION * weights @ weights / 2)
