"""A stretch of flight with its rules and limits, as plain arrays for the compiled searches to steer by."""

from typing import NamedTuple

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.lander.model.air import Air
from otherwise.engine.worlds.lander.physics import SIGNALS
from otherwise.engine.worlds.lander.problem import LanderProblem


class Stretch(NamedTuple):
    air: Air
    recorded: Array  # steps x 2, and off past the recording's end
    recorded_steps: int
    limits: Array
    bounds: Array  # clauses x [low, high] x 16: on the signals, then on their absolute values
    prescribed: Array  # clauses x steps x 2


def stretch_of(air: Air, recorded: Array, problem: LanderProblem, likely: Array) -> Stretch:
    """An agent is too slow to ask in the annealer: its actions are those at the `likely` observations."""
    steps, rulebook = len(air.noise), problem.rulebook
    padded = np.concatenate([recorded, np.zeros((steps, 2))])[:steps]
    bounds, prescribed = [], []
    for rule, fixed in zip(rulebook.rules, rulebook.actions, strict=True):
        if fixed is None:
            fixed = problem.agent(problem.start, likely[np.minimum(np.arange(steps), len(likely) - 1)])
        actions = np.where(np.isnan(fixed), padded, fixed)
        problem.limit(actions[None], 0, steps)
        for clause in rule.clauses:
            box = np.tile([[[-np.inf]], [[np.inf]]], (1, 2, 8))
            for comparison in clause:
                value, upper = rulebook.threshold(comparison), comparison.operator.startswith("<")
                if not comparison.operator.endswith("="):
                    value = np.nextafter(value, -np.inf if upper else np.inf)
                place = int(upper), int(comparison.absolute), SIGNALS.index(comparison.signal)
                box[place] = min(box[place], value) if upper else max(box[place], value)
            bounds.append(box)
            prescribed.append(actions)
    tables = np.reshape(bounds, (-1, 2, 16)), np.reshape(prescribed, (-1, steps, 2))
    return Stretch(air, padded, len(recorded), problem.settings.limits, *tables)
