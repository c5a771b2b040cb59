"""Answers that are food: a snack where insulin cannot ease a low, and less eaten for one."""

from collections.abc import Iterator

import numpy as np

from otherwise.engine.archive import Archive
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.glucose.actions import MEAL
from otherwise.engine.worlds.glucose.edits import SNACKS_G, Hold, with_holds
from otherwise.engine.worlds.glucose.lows import GUARD_FROM_MGDL
from otherwise.engine.worlds.glucose.problem import GlucoseProblem

AHEAD_MIN = (15, 30, 60)  # of the low, or else as late as the window allows
TREATED_WITHIN_MIN = 45


def feed(archive: Archive[GlucoseProblem]) -> None:
    problem = archive.problem
    holds = list(_smaller_treatments(problem))
    if problem.low and not np.any(archive.gain >= problem.least_gain):
        steps = (problem.low[0] - np.array(AHEAD_MIN) // problem.step_min).clip(0, problem.steps - 1)
        free = [step for step in np.unique(steps).tolist() if not problem.recorded[step, MEAL]]
        holds += [Hold(step, step + 1, MEAL, grams) for step in free for grams in SNACKS_G]
    if holds:
        recorded = problem.recorded[: archive.plans.shape[1]]
        archive.add(rollout(problem, np.array([with_holds([hold], recorded) for hold in holds])))


def _smaller_treatments(problem: GlucoseProblem) -> Iterator[Hold]:
    """Of carbs that came with no bolus, soon after glucose was low."""
    imputed, reach = problem.imputed, TREATED_WITHIN_MIN // problem.step_min
    for step in np.flatnonzero(problem.recorded[: problem.steps, MEAL]).tolist():
        first, row = max(problem.start + step - reach, 0), problem.start + step
        if (
            np.any(imputed.glucose[first : row + 1] < GUARD_FROM_MGDL)
            and not imputed.bolus_u[first : row + reach].any()
        ):
            smaller = (grams for grams in (0.0, *SNACKS_G) if grams < imputed.carbs_g[row])
            yield from (Hold(step, step + 1, MEAL, grams) for grams in smaller)
