"""The UVA/Padova model of type 1 diabetes, as simglucose has it, for many candidates at once.

Dalla Man et al., "The UVA/PADOVA Type 1 Diabetes Simulator: New Features" (2014). Classic Runge-Kutta at
one minute. The gut does not depend on insulin, so it is solved apart (`gut.py`) and enters as `appearance`.
"""

import numpy as np
from numba import njit

from otherwise.engine.arrays import Array

# Names and units are those of simglucose's patient table.
PARAMETERS = (
    *("BW", "Vg", "Vi", "Ib", "kp1", "kp2", "kp3", "Fsnc", "ke1", "ke2", "k1", "k2", "Vm0", "Vmx", "Km0"),
    *("m1", "m2", "m4", "m30", "ka1", "ka2", "kd", "p2u", "ki", "ksc"),
)
# simglucose's states 3 to 12: glucose in plasma and tissue, insulin in plasma, its action on uptake and
# (twice delayed) on production, insulin in the liver and in two depots under the skin, sensed glucose.
STATES = ("Gp", "Gt", "Ip", "X", "I1", "XL", "Il", "Isc1", "Isc2", "Gs")

PMOL_PER_U = 6000.0
ROUNDING_MGDL = 1e-9  # vector lanes round differently, and unchanged doses must change exactly nothing

# Candidates are worked on in blocks. Rows of one scratch array at fixed offsets let LLVM vectorise the
# loop over candidates, since it can prove that they do not overlap.
_LANES = 32
_P, _S = len(PARAMETERS), len(STATES)
_DOSE, _MEAN, _FLUX = (_S + _P) * _LANES, (_S + _P + 1) * _LANES, (_S + _P + 2) * _LANES
_FAST = {"contract", "arcp", "nsz", "reassoc"}
_inlined = njit(inline="always", fastmath=_FAST, error_model="numpy")


@_inlined
def _slopes(x: tuple, p: tuple, insulin: float, appearance: float, alive: bool) -> tuple:
    Gp, Gt, Ip, X, I1, XL, Il, Isc1, Isc2, Gs = x
    Vi, Ib, kp1, kp2, kp3, Fsnc, ke1, ke2, k1, k2, Vm0, Vmx, Km0 = p[:13]
    m1, m2, m4, m30, ka1, ka2, kd, p2u, ki, ksc = p[13:]
    Gp = max(Gp, 0.0)
    production = max(kp1 - kp2 * Gp - kp3 * XL, 0.0)
    excretion = ke1 * max(Gp - ke2, 0.0)
    uptake = (Vm0 + Vmx * X) * Gt / (Km0 + Gt)
    to_tissue = k1 * Gp - k2 * Gt
    concentration = Ip * (1.0 / Vi)
    return (
        production + appearance - Fsnc - excretion - to_tissue if alive else 0.0,
        to_tissue - uptake if Gt >= 0 else 0.0,
        m1 * Il + ka1 * Isc1 + ka2 * Isc2 - (m2 + m4) * Ip,
        p2u * (concentration - Ib - X),
        ki * (concentration - I1),
        ki * (I1 - XL),
        m2 * Ip - (m1 + m30) * Il,
        insulin - (ka1 + kd) * Isc1,
        kd * Isc1 - ka2 * Isc2,
        ksc * (Gp - Gs),
    )


@_inlined
def _moved(x: tuple, k: tuple, h: float) -> tuple:
    return (
        x[0] + h * k[0], x[1] + h * k[1], x[2] + h * k[2], x[3] + h * k[3], x[4] + h * k[4],
        x[5] + h * k[5], x[6] + h * k[6], x[7] + h * k[7], x[8] + h * k[8], x[9] + h * k[9],
    )  # fmt: skip


@_inlined
def _five(block: Array, row: int, lane: int) -> tuple:
    at = row * _LANES + lane
    return (
        block[at],
        block[at + _LANES],
        block[at + 2 * _LANES],
        block[at + 3 * _LANES],
        block[at + 4 * _LANES],
    )


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def _minute(block: Array, lanes: int) -> None:
    for i in range(lanes):
        x = _five(block, 0, i) + _five(block, 5, i)
        p = _five(block, 10, i) + _five(block, 15, i) + _five(block, 20, i)
        p = (p + _five(block, 25, i) + _five(block, 30, i))[2:]
        # As in simglucose, plasma glucose that has once fallen through zero stays there.
        insulin, alive = block[_DOSE + i], x[0] >= 0
        first, middle, last = block[_FLUX + i], block[_FLUX + _LANES + i], block[_FLUX + 2 * _LANES + i]
        k1 = _slopes(x, p, insulin, first, alive)
        k2 = _slopes(_moved(x, k1, 0.5), p, insulin, middle, alive)
        k3 = _slopes(_moved(x, k2, 0.5), p, insulin, middle, alive)
        k4 = _slopes(_moved(x, k3, 1.0), p, insulin, last, alive)
        x = _moved(x, _moved(_moved(_moved(k1, k2, 2.0), k3, 2.0), k4, 1.0), 1 / 6)
        for row in range(_S):
            block[row * _LANES + i] = x[row]
        block[_MEAN + i] += x[9]


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def advance(
    states: Array, parameters: Array, appearance: Array, doses: Array, step_min: int, first_minute: int
) -> tuple[Array, Array]:
    """Advance n x STATES `states` in place through n x steps `doses` (U/min).

    Candidate i has row i modulo their length of `parameters` and of `appearance`, which is the glucose
    that enters the blood (mg/kg/min) at every half minute, both ends included. Returns sensed glucose
    (mg/dL, n x steps): each step's mean over its minutes, and its value at the step's end.
    """
    count, steps = doses.shape
    if appearance.shape[1] <= 2 * (first_minute + steps * step_min) or len(states) != count:
        raise ValueError("states, doses and appearance do not cover the same candidates and minutes")
    means, ends = np.empty((count, steps)), np.empty((count, steps))
    block = np.empty(_FLUX + 3 * _LANES)
    meals = np.empty(_LANES, np.int64)
    for first in range(0, count, _LANES):
        lanes = min(_LANES, count - first)
        for i in range(lanes):
            meals[i] = (first + i) % len(appearance)
            for row in range(_S):
                block[row * _LANES + i] = states[first + i, row]
            for row in range(_P):
                block[(_S + row) * _LANES + i] = parameters[(first + i) % len(parameters), row]
        for step in range(steps):
            for i in range(lanes):
                block[_DOSE + i] = doses[first + i, step] * PMOL_PER_U / block[_S * _LANES + i]
                block[_MEAN + i] = 0.0
            for minute in range(first_minute + step * step_min, first_minute + (step + 1) * step_min):
                for half in range(3):
                    at = _FLUX + half * _LANES
                    if len(appearance) == 1:
                        flux = appearance[0, 2 * minute + half]
                        for i in range(_LANES):
                            block[at + i] = flux
                    else:
                        for i in range(lanes):
                            block[at + i] = appearance[meals[i], 2 * minute + half]
                _minute(block, lanes)
            for i in range(lanes):
                volume = block[(_S + 1) * _LANES + i]
                means[first + i, step] = block[_MEAN + i] / (volume * step_min)
                ends[first + i, step] = block[(_S - 1) * _LANES + i] / volume
        for i in range(lanes):
            for row in range(_S):
                states[first + i, row] = block[row * _LANES + i]
    return means, ends
