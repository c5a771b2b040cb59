"""The glucose solvers: the policy, its refinement, a few edits that a device can deliver, food and pens."""

from collections.abc import Sequence

from otherwise.engine.archive import Solver
from otherwise.engine.counterfactual.policy import Policy
from otherwise.engine.worlds.glucose.problem import GlucoseProblem
from otherwise.engine.worlds.glucose.solvers.deliverable import simplify
from otherwise.engine.worlds.glucose.solvers.food import feed
from otherwise.engine.worlds.glucose.solvers.pens import lessen_long_acting
from otherwise.engine.worlds.glucose.solvers.refinement import refine


def solvers(problem: GlucoseProblem, policy: Policy) -> Sequence[Solver]:
    few_edits = problem.question.max_edits or problem.imputed.pen_step_u
    searching = not problem.question.policy_only
    beyond_rapid = searching and problem.practical and problem.settings.only is None
    rapid = [policy.propose] + [refine] * searching + [simplify] * bool(few_edits)
    return rapid + [lessen_long_acting, feed] * beyond_rapid
