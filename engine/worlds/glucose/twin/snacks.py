"""What the owner of each body eats for a low, logged or not."""

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.reactions.learnt import SNACK
from otherwise.engine.worlds.glucose.twin.estimator import Estimate, Told

_USUAL_PEAK_MIN, _USUAL_PROMPT = 20.0, -1.12  # a gut that peaks then makes glucose rise this promptly


def draw_snacks(told: Estimate, rises_mgdl_per_g: Array, step_min: int) -> np.ndarray:
    """Bodies 0 and 1 eat the expected amount, if the person likely treats lows at all."""
    bodies, treats = len(rises_mgdl_per_g), np.clip(told.mean[Told.TREATS], 0, 1)
    drawn = np.arange(bodies) >= 2
    own = told.mean[:, None] + told.spread[:, None] * drawn * np.random.default_rng(1).normal(
        size=(len(Told), bodies)
    )
    snacks = np.zeros(bodies, SNACK)
    snacks["under_mgdl"] = 68 + 10 * own[Told.TREAT_MGDL] - 0.5
    snacks["softness_mgdl"] = np.where(drawn, 1, 10 * told.spread[Told.TREAT_MGDL])
    snacks["wait_min"] = np.clip(30 * np.exp(own[Told.TREAT_WAIT]), 15, 60)
    snacks["chance"] = 1 - (1 - own[Told.TREAT_CHANCE].clip(0.1, 1)) ** (step_min / 5)
    snacks["grams"] = (
        15
        * np.exp(own[Told.TREAT_G])
        * np.where(drawn, np.linspace(0, 0.99, bodies) < treats, np.interp(treats, (0.45, 0.8), (0, 1)))
    )
    snacks["rise_mgdl"] = snacks["grams"] * rises_mgdl_per_g
    snacks["peak_min"] = np.clip(_USUAL_PEAK_MIN * np.exp(_USUAL_PROMPT - own[Told.PROMPT]), 10, 70)
    return snacks
