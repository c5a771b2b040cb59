"""What each segment does once it has adapted to an intervention."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError
from otherwise.engine.preferences import solving
from otherwise.engine.preferences.adequacy import misfit
from otherwise.engine.preferences.interventions import Intervention
from otherwise.engine.preferences.problem import Problem
from otherwise.engine.preferences.recovery import Preferences, interval
from otherwise.engine.preferences.rewards import undetected_potentials

UNDETERMINED = (
    "The data does not determine this. Choices reveal this reward only up to shaping: many rewards explain "
    "them equally well, and those rewards disagree once the transitions change. Name an anchor, an action "
    "whose reward is zero in every state, to pin it down."
)


@dataclass(frozen=True, eq=False)
class Behaviour:
    """Each segment at its optimum in one world. The first axis of every array is the segment."""

    log_policy: Array  # x states x actions
    value: Array  # x states
    welfare: Array  # the value of the initial states
    action_shares: Array  # x actions

    @property
    def policy(self) -> Array:
        return np.exp(self.log_policy)


@dataclass(frozen=True, eq=False)
class Response:
    before: Behaviour
    after: Behaviour

    @property
    def welfare_change(self) -> Array:
        return self.after.welfare - self.before.welfare

    @property
    def policy_distance(self) -> Array:
        return _total_variation(self.before.log_policy, self.after.log_policy)


@dataclass(frozen=True, eq=False)
class Regret:
    """Against the true reward in the changed world, a number for each segment."""

    resolved: Array  # value lost by the policy solved again from the recovered reward
    frozen: Array  # value lost by keeping the old policy
    policy_error: Array  # total variation between the re-solved policy and the true optimum


@dataclass(frozen=True, eq=False)
class Outcome(Response):
    """The response to an intervention. Without a bootstrap it has no draws, and without a truth no regret."""

    draws: tuple[Response, ...]
    regret: Regret | None

    @property
    def intervals(self) -> dict[str, Array | None]:
        """95% intervals, with the low and the high end along the first axis."""
        return {
            "welfare_change": interval([draw.welfare_change for draw in self.draws]),
            "policy_distance": interval([draw.policy_distance for draw in self.draws]),
            "action_shares_before": interval([draw.before.action_shares for draw in self.draws]),
            "action_shares_after": interval([draw.after.action_shares for draw in self.draws]),
        }


@dataclass(frozen=True)
class Undetermined:
    reason: str = UNDETERMINED


def intervene(
    preferences: Preferences, intervention: Intervention, true_reward: Array | None = None
) -> Outcome | Undetermined:
    """Solves every segment again in the changed world. `true_reward` serves only to measure regret."""
    panel, problem = preferences.panel, preferences.panel.problem
    changed = intervention.apply(problem)
    if not _determined(problem, changed[0]):
        return Undetermined()
    if reason := misfit(preferences):
        return Undetermined(reason)
    response = _respond(problem, changed, preferences.reward, preferences.log_policy, preferences.log_policy)
    draws = []
    for draw in preferences.draws:
        seen = panel.problem_seen_by(panel.resample(draw.seed))
        world = changed if seen is problem else intervention.apply(seen)
        draws.append(_respond(seen, world, draw.reward, draw.log_policy, response.after.log_policy))
    regret = None
    if true_reward is not None:
        regret = _regret(*changed, response, _matched(problem, preferences.reward, true_reward))
    return Outcome(response.before, response.after, tuple(draws), regret)


def _determined(problem: Problem, changed: Problem) -> bool:
    """Whether all the rewards that no data could tell apart agree about the changed problem."""
    if changed.transitions is problem.transitions:
        return True
    potentials = undetected_potentials(problem)
    disagreement = (changed.transitions - problem.transitions) @ potentials
    return bool(np.all(abs(disagreement) <= 1e-6 * abs(potentials).max(0)))


def _respond(
    problem: Problem, changed: tuple[Problem, Array], reward: Array, log_policy: Array, guess: Array
) -> Response:
    """`log_policy` is optimal for `reward` in `problem`; `guess` only speeds up the solving."""
    world, shift = changed
    adapted = [solving.solve(world, own + shift, start) for own, start in zip(reward, guess, strict=True)]
    return Response(
        _behaviour(problem, reward, log_policy), _behaviour(world, reward + shift, np.stack(adapted))
    )


def _matched(problem: Problem, reward: Array, true_reward: Array) -> Array:
    """The true rewards in the order of the recovered ones, paired by the likeness of their patterns."""
    if true_reward.shape != reward.shape:
        raise InputError(
            f"{problem.name}: the true reward has the shape {true_reward.shape}, "
            f"and the recovered one {reward.shape} (segments x states x actions)."
        )
    free = np.stack([reward, true_reward])[..., problem.unanchored]
    ours, theirs = (free - free.mean(-1, keepdims=True)) / np.maximum(free.std(-1, keepdims=True), 1e-12)
    return true_reward[linear_sum_assignment(np.linalg.norm(ours[:, None] - theirs, axis=-1))[1]]


def _behaviour(problem: Problem, reward: Array, log_policy: Array) -> Behaviour:
    value = np.stack([solving.evaluate(problem, *own) for own in zip(reward, log_policy, strict=True)])
    shares = np.stack([solving.action_shares(problem, policy) for policy in np.exp(log_policy)])
    return Behaviour(log_policy, value, value @ problem.initial, shares)


def _regret(world: Problem, shift: Array, response: Response, true_reward: Array) -> Regret:
    reward = true_reward + shift
    best = _behaviour(world, reward, np.stack([solving.solve(world, own) for own in reward]))
    return Regret(
        resolved=best.welfare - _behaviour(world, reward, response.after.log_policy).welfare,
        frozen=best.welfare - _behaviour(world, reward, response.before.log_policy).welfare,
        policy_error=_total_variation(best.log_policy, response.after.log_policy),
    )


def _total_variation(log_policy: Array, other: Array) -> Array:
    return abs(np.exp(log_policy) - np.exp(other)).sum(-1).mean(-1) / 2
