"""The glucose solvers: the policy, its refinement, and the nearest few edits that a device can deliver."""

from collections.abc import Sequence

from otherwise.engine.archive import Solver
from otherwise.engine.counterfactual.policy import Policy
from otherwise.engine.worlds.glucose.problem import GlucoseProblem
from otherwise.engine.worlds.glucose.solvers.deliverable import simplify
from otherwise.engine.worlds.glucose.solvers.refinement import refine


def solvers(problem: GlucoseProblem, policy: Policy) -> Sequence[Solver]:
    few_edits = problem.question.max_edits or problem.imputed.pen_step_u
    return [policy.propose] + [refine] * (not problem.question.policy_only) + [simplify] * bool(few_edits)
