"""The lander's solvers: the policy and its refinement in a window, and the searches for a rescue."""

from collections.abc import Sequence

from otherwise.engine.archive import Solver
from otherwise.engine.counterfactual.policy import Policy
from otherwise.engine.worlds.lander.problem import LanderProblem
from otherwise.engine.worlds.lander.solvers.correction import find_holds
from otherwise.engine.worlds.lander.solvers.onward import fly_on
from otherwise.engine.worlds.lander.solvers.refinement import refine, simplify
from otherwise.engine.worlds.lander.solvers.rescue.search import find_rescue
from otherwise.engine.worlds.lander.whole import FlightProblem, HoldProblem


def solvers(problem: LanderProblem, policy: Policy) -> Sequence[Solver]:
    question = problem.question
    if question.kind == "rescue":
        return [find_holds] if isinstance(problem, HoldProblem) else [find_rescue]
    if isinstance(problem, FlightProblem):
        return [fly_on] if question.max_edits else [policy.propose, fly_on]
    return [simplify] if question.max_edits else [policy.propose] + [refine] * (not question.policy_only)
