"""The generic search, which starts from the answers of a trained policy if the user has one."""

import time
from collections.abc import Sequence

from otherwise.engine.archive import Solver
from otherwise.engine.counterfactual.policy import Policy
from otherwise.engine.errors import InputError
from otherwise.engine.evolution import Evolution
from otherwise.engine.worlds.gym.problem import GymProblem
from otherwise.engine.worlds.gym.settings import Settings

PATIENCE_S = 60  # times the effort. Only a slow environment comes to it, and then answers can vary


def solvers(problem: GymProblem, policy: Policy | None) -> Sequence[Solver]:
    space, steps, began = problem.space, problem.effort.search, time.monotonic()
    seconds = PATIENCE_S * Settings(**problem.question.settings).effort

    def spent() -> float:
        return max(problem.simulated / steps, (time.monotonic() - began) / seconds)

    search = Evolution(space.low, space.high, space.discrete, spent, steps // problem.reach)
    if policy is None:
        if problem.question.policy_only:
            raise InputError(
                "No policy is shipped for this environment: train one, and give it with --policy."
            )
        return [search]
    return [policy.propose] if problem.question.policy_only else [policy.propose, search]
