"""Remakes the clinic's sample: two weeks of a virtual patient, logged as a pump and a sensor would."""

import numpy as np
import pandas as pd

from otherwise.engine.files import ASSETS
from otherwise.engine.worlds.glucose.cohort import physiology
from otherwise.engine.worlds.glucose.days import simulate_day

STEP_MIN = 5
# A meal is (hour, grams, the bolus's share of what the carb ratio asks, and its share on a day with a slip).
# Dinner is always short of insulin.
MEALS = ((7.25, 45, 1.05, 1.8), (12.5, 55, 1.05, 0.5), (19, 85, 0.58, 0.0))


def logged_days(days: int = 14, seed: int = 4, name: str = "adult#006") -> pd.DataFrame:
    patient, rng, day_steps = physiology(name), np.random.default_rng(seed), 24 * 60 // STEP_MIN
    eaten_g, counted_g, bolus_u = np.zeros((3, days * day_steps))
    for day in range(days):
        for hour, grams, *shares in MEALS:
            step = day * day_steps + int((hour + rng.normal(0, 0.45)) * 60 / STEP_MIN)
            eaten_g[step] = grams * rng.uniform(0.8, 1.2)
            counted_g[step] = 5 * round(eaten_g[step] * rng.lognormal(0, 0.1) / 5)
            share = rng.choice(shares, p=[0.88, 0.12])
            late = rng.choice([0, 0, 0, 0, 2, 8])
            bolus_u[step + late] = round(share * counted_g[step] / patient.table["CR"], 1)
    basal_u_per_h = np.full(len(bolus_u), round(patient.basal_u_per_min * 60 * 20) / 20)
    episode = simulate_day(patient, eaten_g, basal_u_per_h, bolus_u, STEP_MIN, seed)
    table = {"time": episode.times[:-1], "glucose_mgdl": episode.sensor_mgdl[:-1].round()}
    return pd.DataFrame(table | {"bolus_u": bolus_u, "basal_u_per_h": basal_u_per_h, "carbs_g": counted_g})


def make() -> None:
    logged_days().to_csv(ASSETS / "samples" / "glucose" / "two-weeks.csv", index=False, float_format="%g")
