"""What the pump and the person would have done about a change, in figures and in words."""

from collections.abc import Iterator

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.explanation import Explanation
from otherwise.engine.worlds.glucose.actions import BASAL
from otherwise.engine.worlds.glucose.clinic.sides import glucose_episode

HANDED = {"agent": "the agent", "loop": "a closed loop"}
LEAST_U, LEAST_G = 0.095, 2.5  # that are worth telling


def amounts(explanation: Explanation) -> Array | None:
    """From step 0, steps x (basal U, bolus U, g); None where nobody reacts."""
    if "reactions" not in explanation.original:
        return None
    return explanation.counterfactual["reactions"] * np.where(
        np.arange(3) == BASAL, glucose_episode(explanation).step_min / 60, 1
    )


def sentence(explanation: Explanation) -> str | None:
    if (each := amounts(explanation)) is None or not (each.any() or explanation.found):
        return None
    basal_u, bolus_u, carbs_g = each.sum(axis=0)
    if who := HANDED.get(explanation.answer.details.get("after", "")):
        given = f"{abs(basal_u + bolus_u):.1f} U {_more(basal_u + bolus_u)}"
        return f"After the window {who} takes over, and gives {given} than was recorded."
    if not (told := list(_phrases(basal_u, bolus_u, carbs_g))):
        return None
    return f"In response, {', '.join(told[:-1])}{' and ' * (len(told) > 1)}{told[-1]}."


def _phrases(basal_u: float, bolus_u: float, carbs_g: float) -> Iterator[str]:
    if abs(basal_u) >= LEAST_U:
        yield f"the pump would have {'added' if basal_u > 0 else 'held back'} {abs(basal_u):.1f} U of basal"
    if abs(bolus_u) >= LEAST_U:
        yield f"corrections would have been {abs(bolus_u):.1f} U {_more(bolus_u)}"
    if abs(carbs_g) >= LEAST_G:
        yield f"about {abs(carbs_g):.0f} g {_more(carbs_g)} would have been eaten for lows"


def _more(amount: float) -> str:
    return "more" if amount > 0 else "less"
