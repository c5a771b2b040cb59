"""A body that leans to no one physiology: Bergman's minimal model, with a liver and kidneys.

    G' = -(effectiveness + uptake X) G - liver L - excretion max(G - 180, 0) + appearance

X and L follow insulin, which is counted in the person's mean rate. A what-if needs only the difference that a
change makes along the recording, and these few terms match that of far larger models.
"""

from enum import IntEnum
from typing import Any

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.kernel import PARAMETERS, PMOL_PER_U
from otherwise.engine.worlds.glucose.twin.log import DAY_MIN, Log

USUAL_MGDL, KIDNEY_MGDL = 140.0, 180.0
CLEARANCE, SENSING = 0.14, 0.1  # a minute: of insulin from the blood, and of glucose into the sensor
# The kernel becomes this model when its tissue follows plasma at once, and so doubles the volume, and when
# neither its uptake nor its liver can reach a limit.
VOLUMES, _RESERVE, _FAR = 2, 1e3, 1e6


class Make(IntEnum):
    """Each is held as the logarithm of its ratio to the `USUAL`. Rates are per minute."""

    POWER = 0  # the mg/dL a minute that insulin at its mean rate removes
    ODDS = 1  # of that in uptake, against the liver
    EFFECTIVENESS = 2
    EXCRETION = 3
    ABSORPTION = 4  # through two depots
    DIRECT = 5  # from the first to the blood
    MUSCLE_RATE = 6
    LIVER_RATE = 7  # through two stages
    RISE = 8  # mg/dL from a gram, were none of it used up meanwhile
    PEAK_MIN = 9  # of a snack's absorption
    STRENGTH = 10  # a factor on insulin's effect at one time: 1 on average


USUAL = np.array([1.0, 1.5, 0.003, 0.001, 0.02, 0.002, 0.03, 0.03, 4.0, 25.0, 1.0])
FURTHEST = 2.8  # from the usual: rates over 1 a minute would upset the kernel


def actions(power: Any, odds: Any) -> tuple[Any, Any]:
    """The uptake and the liver of the equation, in NumPy or PyTorch."""
    return power * odds / (1 + odds) / USUAL_MGDL, power / (1 + odds)


def at_rest(makes: Array, log: Log) -> tuple[Array, Array]:
    """For rows of Make's values, the kernel's parameters and states of bodies that the basal holds."""
    power, odds, effectiveness, excretion, absorption, direct, muscle_rate, liver_rate = makes.T[: Make.RISE]
    uptake, liver = actions(power, odds)
    mean_u_per_min = log.daily_insulin_u / DAY_MIN
    basal = log.basal_u_per_min / mean_u_per_min
    used = (effectiveness + uptake * basal) * USUAL_MGDL + liver * basal
    p = {"BW": PMOL_PER_U * mean_u_per_min, "Vg": 1, "k1": 1, "k2": 1, "ksc": SENSING}
    p |= {
        "kp1": _RESERVE + VOLUMES * used,
        "Fsnc": _RESERVE,
        "kp2": VOLUMES * effectiveness,
        "kp3": VOLUMES * liver,
    }
    p |= {
        "Vm0": 0,
        "Vmx": VOLUMES * uptake * _FAR,
        "Km0": _FAR,
        "ke1": VOLUMES * excretion,
        "ke2": KIDNEY_MGDL,
    }
    p |= {"Vi": 1 / CLEARANCE, "Ib": 0, "m1": 0, "m2": 0, "m30": 0, "m4": CLEARANCE}
    p |= {"ka1": direct, "kd": absorption, "ka2": absorption, "p2u": muscle_rate, "ki": liver_rate}
    depot = basal / (direct + absorption)
    states = USUAL_MGDL, USUAL_MGDL, basal / CLEARANCE, basal, basal, basal, 0, depot, depot, USUAL_MGDL
    return _columns([p[name] for name in PARAMETERS]), _columns(states)


def _columns(values: Any) -> Array:
    return np.column_stack(np.broadcast_arrays(*values))
