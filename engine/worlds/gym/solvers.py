"""The generic search, which starts from the answers of a trained policy if the user has one."""

import time
from collections.abc import Sequence

import numpy as np

from otherwise.engine.archive import Archive, Solver
from otherwise.engine.counterfactual.policy import Policy
from otherwise.engine.errors import InputError
from otherwise.engine.evolution import Evolution
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.gym.problem import GymProblem

PATIENCE_S = 60  # times the effort. Only a slow environment comes to it, and then answers can vary
BARREN_SHARE = 0.4
PROBING_SHARE = 0.35  # of the search, at most, for playing probes to the end


def solvers(problem: GymProblem, policy: Policy | None) -> Sequence[Solver]:
    alone, inputs = problem.question.policy_only, len(problem.record.signals) + len(problem.space.low) + 2
    if policy is None:
        if alone:
            raise InputError(
                "No policy is shipped for this environment: train one, and give it with --policy."
            )
        return [search]
    if policy.actor.inputs != inputs:
        raise InputError(f"{policy.name or 'The policy'}: was trained in another environment.")

    def propose(archive: Archive[GymProblem]) -> None:
        """Each of its decisions plays the window again, so it sees no further."""
        usual, problem.reach = problem.reach, problem.steps
        policy.propose(own := Archive(problem))
        problem.reach, problem.simulated = usual, 0
        archive.reserve = (
            own.plans[np.unique(np.linspace(0, len(own.plans) - 1, 4, dtype=int))]
            if len(own.plans)
            else own.plans
        )
        if alone and len(own.plans):
            archive.evaluate(own.plans)

    return [propose] if alone else [propose, search]


def search(archive: Archive[GymProblem]) -> None:
    problem, began = archive.problem, time.monotonic()
    space, steps = problem.space, problem.effort.search

    def spent() -> float:
        barren = problem.question.window is None and not (archive.gain >= problem.least_gain).any()
        if barren and problem.simulated > BARREN_SHARE * steps:
            return 1  # another window gets a try
        return max(
            problem.simulated / steps, (time.monotonic() - began) / (PATIENCE_S * problem.settings.effort)
        )

    problem.spread()
    _probe(archive)
    Evolution(space.low, space.high, space.discrete, spent, steps // problem.reach)(archive)


def _probe(archive: Archive[GymProblem]) -> None:
    """Plays some probes to the end. If what follows the lookahead decides, the search goes there too."""
    problem = archive.problem
    probes = problem.project(np.concatenate([archive.reserve, problem.probes()]))
    if problem.reach < problem.horizon:
        count = max(int(PROBING_SHARE * problem.effort.search / problem.horizon), 3)
        played = rollout(problem, probes[:count], exact=True)
        near = problem.gains(played.trace, problem.reach)
        best = played.plans[np.argsort(-played.gain)[:1]]
        if (
            np.abs(played.gain - near).mean() > 0.25 * np.abs(near).mean()
            or not played.allowed[near > 0].all()
        ):
            problem.reach = problem.horizon
            archive.clear()
            archive.add(played)
            return
        archive.reserve = np.concatenate([archive.reserve, best])
    archive.evaluate(probes)
