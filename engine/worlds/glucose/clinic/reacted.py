"""What the pump and the person would have done about a change, in figures and in words."""

from collections.abc import Iterator

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.explanation import Explanation
from otherwise.engine.worlds.glucose.actions import BASAL
from otherwise.engine.worlds.glucose.clinic.sides import glucose_episode

LEAST_U, LEAST_G = 0.095, 2.5  # that are worth telling


def amounts(explanation: Explanation) -> Array | None:
    """From step 0, steps x (basal U, bolus U, g); None where nobody reacts."""
    if "reactions" not in explanation.original:
        return None
    return explanation.counterfactual["reactions"] * np.where(
        np.arange(3) == BASAL, glucose_episode(explanation).step_min / 60, 1
    )


def sentence(explanation: Explanation) -> str | None:
    if (each := amounts(explanation)) is None or not (told := list(_phrases(*each.sum(axis=0)))):
        return None
    return f"In response, {', '.join(told[:-1])}{' and ' * (len(told) > 1)}{told[-1]}."


def _phrases(basal_u: float, bolus_u: float, carbs_g: float) -> Iterator[str]:
    if abs(basal_u) >= LEAST_U:
        yield f"the pump would have {'added' if basal_u > 0 else 'held back'} {abs(basal_u):.1f} U of basal"
    if abs(bolus_u) >= LEAST_U:
        yield f"corrections would have been {abs(bolus_u):.1f} U {'more' if bolus_u > 0 else 'less'}"
    if abs(carbs_g) >= LEAST_G:
        yield f"about {abs(carbs_g):.0f} g {'more' if carbs_g > 0 else 'less'} would have been eaten for lows"
