"""Simulated days of virtual patients, with the slips of everyday life."""

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.cohort import Physiology
from otherwise.engine.worlds.glucose.edits import delivered
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.gut import digest
from otherwise.engine.worlds.glucose.kernel import advance
from otherwise.engine.worlds.glucose.sensor import averaged, limits_mgdl, sensor_noise

MIDNIGHT = np.datetime64("2026-03-02T00:00")
# Usual hour, chance, and usual grams for an adult.
MEALS = ((7, 0.95, 45), (10, 0.3, 15), (12.5, 0.95, 65), (15.5, 0.3, 15), (18.5, 0.95, 75), (21.5, 0.3, 15))


def simulate_day(
    patient: Physiology, carbs_g: Array, basal_u_per_h: Array, bolus_u: Array, step_min: int, seed: int
) -> GlucoseEpisode:
    """What simglucose records for these inputs and this sensor seed, with meals at their step's start."""
    basal_u_per_h, bolus_u = delivered(basal_u_per_h / 60) * 60, delivered(bolus_u / step_min) * step_min
    served = np.zeros((len(carbs_g), step_min))
    served[:, 0] = carbs_g
    appearance = digest(served.ravel(), patient.gut, np.zeros(6))[None]
    doses = (basal_u_per_h / 60 + bolus_u / step_min)[None]
    means, ends = advance(
        patient.resting_state[None], patient.parameters[None], appearance, doses, step_min, 0
    )
    resting = patient.resting_mgdl
    # simglucose samples twice at its reset: the first is row 0, and the second is held into step 0.
    samples = np.concatenate([[resting, resting], ends[0]]) + sensor_noise(len(carbs_g) + 2, step_min, seed)
    samples = samples.clip(*limits_mgdl(step_min))
    return GlucoseEpisode(
        name=patient.name,
        step_min=step_min,
        times=MIDNIGHT + np.arange(len(carbs_g) + 1) * np.timedelta64(step_min, "m"),
        sensor_mgdl=np.append(samples[0], averaged(samples[1:], step_min)),
        true_mgdl=np.append(resting, means[0]),
        basal_u_per_h=np.append(basal_u_per_h, np.nan),
        bolus_u=np.append(bolus_u, np.nan),
        carbs_g=np.append(carbs_g, np.nan),
    )


def random_meals(patient: Physiology, rng: np.random.Generator, step_min: int, days: int = 1) -> Array:
    """Grams in each step."""
    carbs_g = np.zeros((days, 24 * 60 // step_min))
    appetite = rng.uniform(min(patient.table["BW"] / 70, 1), 1.1)
    for day in carbs_g:
        for hour, chance, grams in MEALS:
            if rng.random() < chance:
                step = int((hour + rng.uniform(-1.2, 1.2)) * 60 / step_min)
                day[step] += round(grams * appetite * rng.uniform(0.6, 1.4))
    return carbs_g.ravel()


def random_day(
    patient: Physiology, rng: np.random.Generator, step_min: int = 3, days: int = 1
) -> GlucoseEpisode:
    """Boluses are misjudged, late or missed, and the basal is a little off or restless."""
    carbs_g = random_meals(patient, rng, step_min, days)
    steps = len(carbs_g)
    bolus_u, habit = np.zeros(steps), rng.choice([0, 0.6, 1, 1, 1, 1.25])
    for step in np.flatnonzero(carbs_g).tolist():
        if rng.random() < 0.85:
            delay = rng.choice([0, step_min, rng.uniform(15, 75)])
            units = carbs_g[step] / patient.table["CR"] * habit * rng.lognormal(0, 0.25)
            bolus_u[min(step + int(delay / step_min), steps - 1)] += min(units, 25)
    basal_u_per_h = np.full(steps, patient.basal_u_per_min * 60 * rng.choice([1, rng.uniform(0.7, 1.4)]))
    if rng.random() < 0.2:
        basal_u_per_h *= rng.exponential(1, steps)
    return simulate_day(patient, carbs_g, basal_u_per_h, bolus_u, step_min, int(rng.integers(2**31)))


def results_table(episode: GlucoseEpisode) -> str:
    """A simulated episode as the CSV that simglucose saves."""
    import pandas as pd  # which explaining does without

    table = {
        "Time": episode.times.astype("datetime64[s]"),
        "BG": episode.true_mgdl,
        "CGM": episode.sensor_mgdl,
    }
    table |= {"CHO": episode.carbs_g / episode.step_min, "insulin": episode.doses_u_per_min}
    return pd.DataFrame(table).to_csv(index=False, float_format="%.10g")
