"""Soft dynamic programming.

Q = r + discount P V, V = scale logsumexp(Q / scale), and the policy is softmax(Q / scale).
"""

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.preferences.problem import Problem

MAX_ITERATIONS = 200  # policy iteration is Newton's method here, and needs about five


def log_softmax(scores: Array) -> Array:
    """Over the last axis. SciPy's takes several times as long on the small tables of a bootstrap."""
    shifted = scores - scores.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def uniform(problem: Problem) -> Array:
    """The log-probabilities of choosing at random."""
    return np.full((problem.states, problem.actions), -np.log(problem.actions))


def bellman_matrix(problem: Problem, policy: Array) -> Array:
    """I - discount P, where P is the chain over states that `policy` makes."""
    matrix = (-problem.discount * policy[:, None, :] @ problem.transitions.swapaxes(0, 1))[:, 0]
    matrix.flat[:: problem.states + 1] += 1
    return matrix


def evaluate(problem: Problem, reward: Array, log_policy: Array) -> Array:
    """Each state's discounted sum of reward plus scale x entropy."""
    policy = np.exp(log_policy)
    flow = (policy * (reward - problem.scale * log_policy)).sum(1)
    return np.linalg.solve(bellman_matrix(problem, policy), flow)


def improve(problem: Problem, reward: Array, log_policy: Array) -> Array:
    """One step of soft policy iteration."""
    ahead = (problem.transitions @ evaluate(problem, reward, log_policy)).T
    return log_softmax((reward + problem.discount * ahead) / problem.scale)


def solve(problem: Problem, reward: Array, start: Array | None = None) -> Array:
    """The optimal policy's log-probabilities, states x actions."""
    log_policy = uniform(problem) if start is None else start
    for _ in range(MAX_ITERATIONS):
        previous, log_policy = log_policy, improve(problem, reward, log_policy)
        # Convergence is quadratic: what is left after such a step is about its square.
        if abs(log_policy - previous).max() < 1e-4:
            break
    return log_policy


def advantages(problem: Problem, features: Array, policy: Array) -> tuple[Array, Array]:
    """Each feature's advantage (states x actions x features) and value (states x features) under `policy`."""
    flows = (policy[:, None, :] @ features)[:, 0]
    values = np.linalg.solve(bellman_matrix(problem, policy), flows).astype(np.float64, copy=False)
    ahead = (problem.transitions @ values).swapaxes(0, 1)
    return features + problem.discount * ahead - values[:, None], values


def action_shares(problem: Problem, policy: Array) -> Array:
    """How often each action is taken from the initial states on, discounted, until a final state."""
    visits = np.linalg.solve(bellman_matrix(problem, policy).T, problem.initial) * ~problem.final
    return visits @ policy / visits.sum()
