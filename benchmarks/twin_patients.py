"""Simulated people who are in no table, the logs that they keep, and the true effect of another dose.

They run on the kernel and the exact gut, which the tests hold to simglucose, and share no code with the twin.
"""

from dataclasses import dataclass

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.cohort import Physiology, cohort
from otherwise.engine.worlds.glucose.days import MIDNIGHT, random_meals
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.gut import digest
from otherwise.engine.worlds.glucose.kernel import PARAMETERS, advance
from otherwise.engine.worlds.glucose.sensor import averaged, limits_mgdl, sensor_noise

STEP_MIN, HOUR, DAY = 5, 12, 288
PERTURBED = ("Vmx", "kp3", "kp2", "p2u", "ki", "ka1", "ka2", "kd", "ksc", "kabs", "kmax", "kmin")


@dataclass(frozen=True, eq=False)
class Person:
    physiology: Physiology
    served_g: Array  # in each minute
    sensitivity: Array  # in each hour, over the usual

    def hour(self, state: Array, appearance: Array, doses: Array, hour: int) -> tuple[Array, Array]:
        parameters = self.physiology.parameters
        parameters[[PARAMETERS.index("Vmx"), PARAMETERS.index("kp3")]] *= self.sensitivity[hour]
        means, ends = advance(state, parameters[None], appearance[None], doses[None], STEP_MIN, 60 * hour)
        return means[0], ends[0]

    @property
    def appearance(self) -> Array:
        return digest(self.served_g, self.physiology.gut, np.zeros(6))

    def glucose_mgdl(self, doses: Array) -> Array:
        """True glucose, one item a row, under doses in U/min."""
        state, appearance = self.physiology.resting_state[None], self.appearance
        hours = [self.hour(state, appearance, row, at)[0] for at, row in enumerate(doses.reshape(-1, HOUR))]
        return np.concatenate([[self.physiology.resting_mgdl], *hours])[:-1]


def stranger(rng: np.random.Generator) -> Physiology:
    """A virtual patient with twelve parameters off by about 25%, whom the same basal still holds at rest."""
    table = dict(cohort()[rng.choice(list(cohort()))].table)
    table |= {key: table[key] * rng.lognormal(0, 0.25) for key in PERTURBED}
    table["kp1"] = table["EGPb"] + table["kp2"] * table["Gpb"] + table["kp3"] * table["Ib"]
    return Physiology("stranger", table)


def logged(person: Person, carbs_g: Array, bolus_u: Array, corrects: bool, seed: int) -> GlucoseEpisode:
    """The log of these doses. Whoever `corrects` adds a bolus when high, three hours after the last."""
    table, bolus_u = person.physiology.table, bolus_u.copy()
    state, appearance = person.physiology.resting_state[None], person.appearance
    basal = person.physiology.basal_u_per_min
    samples = sensor_noise(len(bolus_u) + 2, STEP_MIN, seed)
    samples[:2] += person.physiology.resting_mgdl
    for hour, step in enumerate(range(0, len(bolus_u), HOUR)):
        if corrects and samples[step + 1] > 190 and not bolus_u[max(step - 3 * HOUR, 0) : step + HOUR].any():
            bolus_u[step] = round((samples[step + 1] - 140) / (1800 / table["TDI"]), 1)
        doses = basal + bolus_u[step : step + HOUR] / STEP_MIN
        samples[step + 2 : step + 2 + HOUR] += person.hour(state, appearance, doses, hour)[1]
    samples = samples.clip(*limits_mgdl(STEP_MIN))
    return GlucoseEpisode(
        name="stranger",
        step_min=STEP_MIN,
        times=MIDNIGHT + np.arange(len(bolus_u)) * np.timedelta64(STEP_MIN, "m"),
        sensor_mgdl=np.append(samples[0], averaged(samples[1:-1], STEP_MIN)).round(),
        basal_u_per_h=np.full(len(bolus_u), basal * 60),
        bolus_u=bolus_u,
        carbs_g=carbs_g,
    )


def simulate(seed: int, messy: bool, days: int = 5) -> tuple[Person, GlucoseEpisode]:
    """Carbs are miscounted by 20%, and weight is not logged.

    A bolus is 20% off the carb ratio, and up to 15 min early or 30 min late.

    In a messy log a fifth of the meals are missing (half of those still have their bolus), highs are
    corrected, and sensitivity drifts by 20%: around the clock, over several days, or from day to day.
    """
    rng = np.random.default_rng([seed, messy])
    while True:
        physiology = stranger(rng)
        eaten_g = random_meals(physiology, rng, STEP_MIN, days)
        carbs_g = (eaten_g * rng.lognormal(0, 0.2, len(eaten_g))).round()
        meals = np.flatnonzero(carbs_g)
        units = carbs_g[meals] / physiology.table["CR"] * rng.lognormal(0, 0.2, len(meals))
        given = meals + rng.integers(-3, 7, len(meals))
        hours, sensitivity = np.arange(24 * days), np.ones(24 * days)
        if messy:
            luck = rng.random(len(meals))
            carbs_g[meals[luck < 0.2]], units[luck < 0.1] = 0, 0
            waves = [1 + 0.2 * np.sin(2 * np.pi * (hours / period + rng.random())) for period in (24, 84)]
            sensitivity = [*waves, np.repeat(rng.lognormal(0, 0.2, days), 24)][seed % 3]
        bolus_u = np.bincount(given, units.round(1), len(carbs_g))
        served_g = np.kron(eaten_g, np.eye(STEP_MIN)[0])
        person = Person(physiology, served_g, sensitivity)
        episode = logged(person, carbs_g, bolus_u, messy, int(rng.integers(2**31)))
        if person.glucose_mgdl(episode.doses_u_per_min).min() > 30:
            return person, episode
