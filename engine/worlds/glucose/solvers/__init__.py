"""The glucose solvers: the policy, its refinement, a few edits that a device can deliver, and food."""

from collections.abc import Sequence

from otherwise.engine.archive import Solver
from otherwise.engine.counterfactual.policy import Policy
from otherwise.engine.worlds.glucose.problem import GlucoseProblem
from otherwise.engine.worlds.glucose.solvers.deliverable import simplify
from otherwise.engine.worlds.glucose.solvers.food import feed
from otherwise.engine.worlds.glucose.solvers.refinement import refine


def solvers(problem: GlucoseProblem, policy: Policy) -> Sequence[Solver]:
    few_edits = problem.question.max_edits or problem.imputed.pen_step_u
    searching = not problem.question.policy_only
    eating = searching and problem.practical and problem.settings.only is None
    return [policy.propose] + [refine] * searching + [simplify] * bool(few_edits) + [feed] * eating
