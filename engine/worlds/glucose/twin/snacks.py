"""What the owner of each body eats for a low, logged or not."""

import numpy as np

from otherwise.engine.worlds.glucose.reactions.learnt import SNACK
from otherwise.engine.worlds.glucose.twin.ensemble import Ensemble
from otherwise.engine.worlds.glucose.twin.estimator import Estimate, Told


def draw_snacks(told: Estimate, ensemble: Ensemble, step_min: int) -> np.ndarray:
    """Bodies 0 and 1 eat the expected amount, if the person likely treats lows at all."""
    bodies, treats = len(ensemble.strengths), np.clip(told.mean[Told.TREATS], 0, 1)
    drawn = np.arange(bodies) >= 2
    own = told.mean[:, None] + told.spread[:, None] * drawn * np.random.default_rng(1).normal(
        size=(len(told.mean), bodies)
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
    snacks["rise_mgdl"] = snacks["grams"] * ensemble.rises_mgdl_per_g
    snacks["peak_min"] = ensemble.snack_peaks_min
    return snacks
