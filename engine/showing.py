"""An explanation as a report or a figure, and checked against the stock simulator."""

from typing import Any, NamedTuple

import numpy as np

from otherwise.engine.clinic.units import MGDL, Unit, unit_named
from otherwise.engine.explanation import Explanation
from otherwise.engine.validation import expected
from otherwise.engine.world import open_world
from otherwise.engine.worlds import world_named


class Verdict(NamedTuple):
    difference: float  # the largest; infinite where a value is missing
    passed: bool


def report(explanation: Explanation, unit: Unit | str = MGDL) -> str:
    """One HTML page that needs nothing else."""
    return _world(explanation).report.report(explanation, unit_named(unit))


def plot(explanation: Explanation) -> Any:
    """What happened beside what would have, as a Plotly figure for a notebook or a page of your own."""
    from plotly.graph_objects import Figure

    return Figure(_world(explanation).comparison_figure(explanation))


def verify(explanation: Explanation) -> float:
    """The largest difference between an explanation and its replay in the stock simulator."""
    return verdict(explanation).difference


def verdict(explanation: Explanation) -> Verdict:
    world = open_world(expected(explanation, Explanation, "an explanation").episode)
    differences = np.abs(np.concatenate([np.ravel(part) for part in world.differences(explanation)]))
    largest = float(np.where(np.isnan(differences), np.inf, differences).max())
    return Verdict(largest, bool(largest <= world.tolerance))


def _world(explanation: Explanation) -> Any:
    return world_named(expected(explanation, Explanation, "an explanation").world)
