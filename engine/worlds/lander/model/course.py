"""A stretch of flight with its rules and limits, as plain arrays for the annealer."""

from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError
from otherwise.engine.rules import Fixed
from otherwise.engine.worlds.lander.model.air import Air
from otherwise.engine.worlds.lander.physics import SIGNALS
from otherwise.engine.worlds.protocol import Signals
from otherwise.engine.worlds.rulebook import Rulebook

UNITS: Signals = {name: {} for name in SIGNALS} | {"angle": {"rad": 1.0, "deg": np.pi / 180}}


class Course(NamedTuple):
    air: Air
    recorded: Array  # steps x 2, and off past the recording's end
    recorded_steps: int
    limits: Array
    bounds: Array  # clauses x [low, high] x 16: on the signals, then on their absolute values
    prescribed: Array  # clauses x steps x 2


def course_of(air: Air, recorded: Array, limits: Array, rulebook: Rulebook, likely: Array) -> Course:
    """An agent is too slow to ask in the annealer: its actions are those at the `likely` observations."""
    steps = len(air.noise)
    padded = np.concatenate([recorded, np.zeros((steps, 2))])[:steps]
    bounds, prescribed = [], []
    for rule, actions in zip(rulebook.rules, fixed_actions(rulebook, padded), strict=True):
        if actions is None:
            assert rulebook.agent is not None
            actions = rulebook.agent(likely[np.minimum(np.arange(steps), len(likely) - 1)])
        for clause in rule.clauses:
            box = np.tile([[[-np.inf]], [[np.inf]]], (1, 2, 8))
            for comparison in clause:
                signal, threshold = comparison.signal, comparison.threshold
                value = threshold.number * UNITS[signal].get(threshold.unit, 1.0)
                upper = comparison.operator.startswith("<")
                if not comparison.operator.endswith("="):
                    value = np.nextafter(value, -np.inf if upper else np.inf)
                place = int(upper), int(comparison.absolute), SIGNALS.index(signal)
                box[place] = min(box[place], value) if upper else max(box[place], value)
            bounds.append(box)
            prescribed.append(actions)
    tables = np.reshape(bounds, (-1, 2, 16)), np.reshape(prescribed, (-1, steps, 2))
    return Course(air, padded, len(recorded), limits, *tables)


def fixed_actions(rulebook: Rulebook, recorded: Array) -> list[Array | None]:
    """For each rule, its action at every step; None where the agent decides."""
    stretch: Any = SimpleNamespace(recorded=recorded, prescribe=partial(prescribe, steps=len(recorded)))
    return rulebook.prescriptions(stretch)


def prescribe(action: Fixed, steps: int) -> Array:
    numbers = [value.number for value in action.values]
    if action.part or len(numbers) != 2 or any(value.unit for value in action.values):
        raise InputError('the lander takes two plain numbers, main and side, as in "-> 0, 0".')
    if max(map(abs, numbers)) > 1:
        raise InputError("main and side must be between -1 and 1.")
    return np.tile(numbers, (steps, 1))
