"""What a glucose action is, and what rules may see and prescribe."""

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.clinic.units import MGDL_PER_MMOL
from otherwise.engine.errors import InputError
from otherwise.engine.rulebook import Signal, Signals
from otherwise.engine.rules import Fixed

PARTS = {"basal": "U/h", "bolus": "U", "meal": "g"}
BASAL, BOLUS, MEAL = range(len(PARTS))
UNITS = PARTS | {"long_acting": "U"}  # of all that the user may set by hand
LARGEST = {"basal": 35.0, "bolus": 50.0, "meal": 400.0, "long_acting": 200.0}
MOST_STEP_U = 25.0
MOST_U_PER_MIN = 5.0  # that a rule may give

_RATES = {"U/min": 1.0, "U/h": 1 / 60, "U/hr": 1 / 60}
_RATE = Signal(_RATES, implausible=(1 / 3, np.inf))
SIGNALS: Signals = {
    "glucose": Signal({"mg/dL": 1.0, "mmol/L": MGDL_PER_MMOL, "mmol": MGDL_PER_MMOL}, implausible=(1, 35)),
    "carbs": Signal({"g/min": 1.0}),  # in the last step
    "trend": Signal({"mg/dL/min": 1.0, "mmol/L/min": MGDL_PER_MMOL}),
    "insulin": Signal(_RATES),  # in the last step
    "usual_basal": _RATE,
    "hour": Signal({"h": 1.0}),
}


def dose(actions: Array, step_min: int) -> Array:
    """Basal and bolus together, in U/min."""
    return actions[..., BASAL] / 60 + actions[..., BOLUS] / step_min


def prescribe(action: Fixed) -> Array:
    if action.part not in ("", "basal"):
        raise InputError(f'"{action.part}" is no action; give a dose, a basal, "recorded" or "policy".')
    if len(action.values) != 1:
        raise InputError("a dose is one number, with a decimal point.")
    number, unit = action.values[0].number, action.values[0].unit
    if number < 0:
        raise InputError("a dose cannot be negative.")
    if unit == "u" and not action.part:
        rate, bolus_u = 0.0, number
    else:
        rate, bolus_u = _RATE.value("a rate", number, unit), 0.0
    if rate > MOST_U_PER_MIN or bolus_u > MOST_STEP_U:
        raise InputError(f"a rule gives at most {MOST_STEP_U:g} U a step, or {MOST_U_PER_MIN:g} U/min.")
    return np.array([round(60 * rate, 9), np.nan if action.part else bolus_u, np.nan])
