"""The lander's solvers: the policy and its refinement in a window, and the search for a rescue."""

from collections.abc import Sequence

from otherwise.engine.archive import Solver
from otherwise.engine.counterfactual.policy import Policy
from otherwise.engine.worlds.lander.problem import LanderProblem
from otherwise.engine.worlds.lander.solvers.refinement import refine, simplify
from otherwise.engine.worlds.lander.solvers.rescue.search import find_rescue


def solvers(problem: LanderProblem, policy: Policy) -> Sequence[Solver]:
    question = problem.question
    if question.kind == "rescue":
        return [find_rescue]
    return [simplify] if question.max_edits else [policy.propose] + [refine] * (not question.policy_only)
