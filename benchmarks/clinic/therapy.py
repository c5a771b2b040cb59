"""A person's settings: the best ones for their body, the wrong ones that they have, and changes to them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numba import njit

from .diary import DAY, HOUR, STEP_MIN
from .physiology import TISSUE, Body, advance, serve

MEAL_OF_HOUR = (
    np.searchsorted([4, 11, 16], np.arange(24), "right") - 1
)  # -1 is dinner, which the night shares


@dataclass(frozen=True, eq=False)
class Therapy:
    """Arrays have one item an hour of the day."""

    basal_u_per_h: np.ndarray
    long_acting_u: float
    carb_ratio: np.ndarray  # g/U
    isf: float  # mg/dL a unit
    minutes_earlier: np.ndarray

    def changed(self, changes: Iterable[Mapping[str, Any]]) -> "Therapy":
        """After changes as `otherwise review` lists them."""
        therapy = self
        for change in changes:
            first, last = change.get("from_hour", 0), change.get("to_hour", 24)
            during = (np.arange(24) - first) % 24 < ((last - first) % 24 or 24)
            scale = change.get("scale", 1)
            scales = np.where(during, scale, 1)
            earlier = therapy.minutes_earlier + during * change.get("minutes_earlier", 0)
            fields = {
                "basal": {"basal_u_per_h": therapy.basal_u_per_h * scales},
                "long_acting": {"long_acting_u": therapy.long_acting_u * scale},
                "meal_insulin": {"carb_ratio": therapy.carb_ratio / scales},
                "correction_insulin": {"isf": therapy.isf / scale},
                "meal_timing": {"minutes_earlier": earlier},
            }
            therapy = replace(therapy, **fields[change["kind"]])
        return therapy

    def misset(self, rng: np.random.Generator, by: float = 1.0) -> "Therapy":
        """Wrong by about 15% in the basal and the correction factor, and 25% at each meal."""
        basal, isf, *meals = rng.lognormal(0, by * np.array([0.15, 0.15, 0.25, 0.25, 0.25]))
        return replace(
            self,
            basal_u_per_h=self.basal_u_per_h * basal,
            long_acting_u=self.long_acting_u * basal,
            carb_ratio=self.carb_ratio * np.array(meals)[MEAL_OF_HOUR],
            isf=self.isf * isf,
        )


def risk(glucose_mgdl: np.ndarray) -> np.ndarray:
    """Kovatchev's."""
    return 10 * (1.509 * (np.log(np.maximum(glucose_mgdl, 1.0)) ** 1.084 - 5.381)) ** 2


@njit(cache=True)
def _open_loop(
    body: Body, x: np.ndarray, basal_u_per_min: float, bolus_u: np.ndarray, eaten_g: np.ndarray
) -> np.ndarray:
    glucose = np.empty(len(bolus_u))
    for step in range(len(bolus_u)):
        serve(x, eaten_g[step])
        advance(x, body, STEP_MIN, basal_u_per_min + bolus_u[step] / STEP_MIN, 1.0, 0.0, (1.0, 1.0))
        glucose[step] = x[TISSUE]
    return glucose


def fasting_basal(body: Body, state: np.ndarray, fasting_mgdl: float) -> float:
    """The rate in U/min that holds this glucose. `state` is left at rest on it."""
    low, high, nothing = np.log(0.05), np.log(1.6), np.zeros(DAY)  # U/kg a day
    for _ in range(9):
        rate = np.exp((low + high) / 2) * body.weight_kg / 1440
        above = _open_loop(body, state, rate, nothing, nothing)[-1] > fasting_mgdl
        low, high = ((low + high) / 2, high) if above else (low, (low + high) / 2)
    return float(rate)


def best_carb_ratio(body: Body, rest: np.ndarray, basal_u_per_min: float, appetite: float) -> float:
    """For a plain day of three meals, with lows weighed thrice to leave room for miscounting."""
    eaten_g = np.zeros(DAY)
    eaten_g[[0, 5 * HOUR, 23 * HOUR // 2]] = np.array([48, 62, 75]) * appetite

    def cost(ratio: float) -> float:
        glucose = _open_loop(body, rest.copy(), basal_u_per_min, eaten_g / ratio, eaten_g)
        return float(np.mean(risk(glucose) * np.where(glucose < 112, 3, 1)))

    coarse = min(np.geomspace(3, 60, 7), key=cost)
    return float(min(coarse * np.geomspace(0.72, 1.39, 5), key=cost))


def drop_at_rest(body: Body, rest: np.ndarray, basal_u_per_min: float, units: float) -> float:
    """The peak fall in mg/dL a unit."""
    nothing = np.zeros(8 * HOUR)
    plain, dosed = (
        _open_loop(body, rest.copy(), basal_u_per_min, np.append(bolus, nothing[1:]), nothing)
        for bolus in (0.0, units)
    )
    return float((plain - dosed).max() / units)
