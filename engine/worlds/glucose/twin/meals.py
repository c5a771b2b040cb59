"""The gut for a fit: meals at any instant and each at its own speed, in a tenth of the exact gut's time."""

import numpy as np
from numba import njit

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.gut import EATING_G_PER_MIN

ABSORBED_MG_PER_G = 900.0


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def absorb(meals: Array, gut: Array, ticks: int, tick_min: int) -> Array:
    """Each tick's mean glucose appearance (mg/kg/min). `meals` has rows of minute, grams and speed."""
    kmax, kmin, kabs, b, d, weight_kg = gut[0], gut[1], gut[2], gut[3], gut[4], gut[5]
    absorbed = 1 - np.exp(-kabs)
    appearance = np.zeros(ticks)
    solid = liquid = bowel = plate = size = grinding = emptying = 0.0
    speed, coming = 1.0, 0
    for tick in range(ticks):
        for minute in range(tick * tick_min, (tick + 1) * tick_min):
            room = EATING_G_PER_MIN
            while coming < len(meals) and meals[coming, 0] < minute + 1:
                if plate <= 0 and meals[coming, 1] > 0:
                    size = solid + liquid
                    room *= min(minute + 1 - meals[coming, 0], 1.0)
                plate += meals[coming, 1]
                speed = meals[coming, 2]
                coming += 1
            bite = min(room, plate)
            plate -= bite
            size += bite
            if size <= 0:
                continue
            minutes = 1 if bite > 0 or solid + liquid > 0.8 * size else 3  # a full stomach changes pace fast
            if minute % minutes == 0:
                share = (solid + bite / 2 + liquid * (1 - minutes / 2 * emptying)) / size
                pace = 1 / (1 + np.exp(min(5 * (b - share) / (1 - b), 30.0)))
                pace += 1 / (1 + np.exp(min(5 * (share - d) / d, 30.0)))
                rate = speed * (kmin + (kmax - kmin) * pace)
                grinding, emptying = speed * kmax / (1 + speed * kmax / 2), rate / (1 + rate / 2)
            ground = grinding * (solid + bite / 2)
            emptied = emptying * (liquid + ground / 2)
            taken = absorbed * (bowel + emptied / 2)
            solid += bite - ground
            liquid += ground - emptied
            bowel += emptied - taken
            appearance[tick] += taken * ABSORBED_MG_PER_G / (weight_kg * tick_min)
    return appearance
