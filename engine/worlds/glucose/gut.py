"""How eaten carbohydrate reaches the blood, in the UVA/Padova model."""

import numpy as np
from numba import njit

from otherwise.engine.arrays import Array

GUT_PARAMETERS = ("kmax", "kmin", "kabs", "b", "d", "f", "BW")
EATING_G_PER_MIN = 5.0


@njit(inline="always")
def _slopes(solid: float, liquid: float, bowel: float, eating: float, meal: float, gut: Array) -> tuple:
    kmax, kmin, kabs, b, d = gut[0], gut[1], gut[2], gut[3], gut[4]
    emptying = kmax
    if meal > 0:
        share = (solid + liquid) / meal
        slowing = np.tanh(2.5 * (share - b) / (1 - b)) - np.tanh(2.5 * (share - d) / d)
        emptying = kmin + (kmax - kmin) / 2 * (slowing + 2)
    return eating - kmax * solid, kmax * solid - emptying * liquid, emptying * liquid - kabs * bowel


@njit(cache=True, nogil=True)
def digest(served_g: Array, gut: Array, stomach: Array) -> Array:
    """Glucose appearance (mg/kg/min) at every half minute, for the grams served in each minute.

    `stomach` is advanced in place; six zeros are an empty one. It holds the three compartments (mg), the
    size of the current meal (mg), the grams still on the plate, and those eaten in the last minute.
    """
    solid, liquid, bowel, meal, plate, bite = stomach
    rate = gut[5] * gut[2] / gut[6]
    appearance = np.empty(2 * len(served_g) + 1)
    appearance[0] = rate * bowel
    for minute in range(len(served_g)):
        plate += served_g[minute]
        if plate > 0 and bite <= 0:
            meal = solid + liquid
        bite = min(EATING_G_PER_MIN, plate)
        plate -= bite
        eating = 1000 * bite
        meal += eating
        # Two steps a minute: some patients' bowels are too quick for one.
        for half in range(2):
            a = _slopes(solid, liquid, bowel, eating, meal, gut)
            b = _slopes(solid + a[0] / 4, liquid + a[1] / 4, bowel + a[2] / 4, eating, meal, gut)
            c = _slopes(solid + b[0] / 4, liquid + b[1] / 4, bowel + b[2] / 4, eating, meal, gut)
            d = _slopes(solid + c[0] / 2, liquid + c[1] / 2, bowel + c[2] / 2, eating, meal, gut)
            solid += (a[0] + 2 * b[0] + 2 * c[0] + d[0]) / 12
            liquid += (a[1] + 2 * b[1] + 2 * c[1] + d[1]) / 12
            bowel += (a[2] + 2 * b[2] + 2 * c[2] + d[2]) / 12
            appearance[2 * minute + half + 1] = rate * bowel
    stomach[:] = solid, liquid, bowel, meal, plate, bite
    return appearance
