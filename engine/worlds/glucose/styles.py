"""Virtual people whose dosing habits are known: the Preferences page's example."""

from collections.abc import Callable, Sequence

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.choices import PERIOD_MIN
from otherwise.engine.worlds.glucose.cohort import Physiology, cohort
from otherwise.engine.worlds.glucose.days import MIDNIGHT, random_meals
from otherwise.engine.worlds.glucose.episode import SENSOR_CEILING_MGDL, SENSOR_FLOOR_MGDL, GlucoseEpisode
from otherwise.engine.worlds.glucose.gut import digest
from otherwise.engine.worlds.glucose.kernel import advance

TITLE = "Dosing styles"
ABOUT = (
    "Two weeks each of 18 virtual people. A third miss many meal boluses, a third correct their highs, "
    "and a third follow their glucose with the basal. The fit is told none of this."
)
STYLES = ("misses boluses", "corrects highs", "steers the basal")
PEOPLE, DAYS = 18, 14
SENSOR_SD_MGDL = 6

# From each person's reading, its change in the last period, the grams that they are about to eat and the
# minutes since their last bolus, to a factor on their usual basal and a bolus in U.
Dosing = Callable[[Array, Array, Array, Array], tuple[Array, Array]]


def example(seed: int = 0) -> tuple[list[GlucoseEpisode], list[str]]:
    """The recordings, and each one's style. How strong a habit is differs from person to person."""
    rng = np.random.default_rng(seed)
    grown = [patient for name, patient in cohort().items() if not name.startswith("child")]
    people = [grown[number] for number in rng.permutation(len(grown))[:PEOPLE]]
    style = rng.permutation(PEOPLE) % len(STYLES)
    missing, correcting, steering = (
        np.where(style == number, rng.uniform(*strong, PEOPLE), rng.uniform(0, 0.08, PEOPLE))
        for number, strong in enumerate([(0.35, 0.65), (0.4, 0.8), (0.5, 0.9)])
    )
    ratio, factor = (np.array([each.table[name] for each in people]) for name in ("CR", "CF"))
    ratio *= rng.uniform(1, 1.4, PEOPLE)

    def dose(glucose: Array, trend: Array, carbs_g: Array, since_bolus_min: Array) -> tuple[Array, Array]:
        misses, corrects, steers = rng.random((3, PEOPLE)) < (missing, correcting, steering)
        meal_u = carbs_g / ratio * rng.lognormal(0, 0.2, PEOPLE) * ~misses
        correction_u = (glucose - 150) / factor / 2 * (corrects & (glucose > 180) & (since_bolus_min >= 90))
        ahead = glucose + trend
        return np.select(
            [steers & (ahead < 100), steers & (ahead > 180)], [0.2, 1.8], 1
        ), meal_u + correction_u

    return live(people, DAYS, dose, rng), [STYLES[number] for number in style]


def live(
    people: Sequence[Physiology], days: int, dose: Dosing, rng: np.random.Generator
) -> list[GlucoseEpisode]:
    """Their logs, a row a period, under random meals."""
    carbs_g = np.array([random_meals(each, rng, PERIOD_MIN, days) for each in people])
    served_g = np.kron(carbs_g, np.eye(1, PERIOD_MIN))
    appearance = np.array(
        [digest(own, each.gut, np.zeros(6)) for each, own in zip(people, served_g, strict=True)]
    )
    states, parameters, usual_u_per_min, true_mgdl = (
        np.array([getattr(each, name) for each in people])
        for name in ("resting_state", "parameters", "basal_u_per_min", "resting_mgdl")
    )
    noise = rng.normal(0, SENSOR_SD_MGDL, carbs_g.shape)
    readings, basal_u_per_min, bolus_u = np.zeros((3, *carbs_g.shape))
    since_bolus_min = np.full(len(people), np.inf)
    for now in range(carbs_g.shape[1]):
        readings[:, now] = (true_mgdl + noise[:, now]).round().clip(SENSOR_FLOOR_MGDL, SENSOR_CEILING_MGDL)
        trend = readings[:, now] - readings[:, max(now - 1, 0)]
        scale, bolus_u[:, now] = dose(readings[:, now], trend, carbs_g[:, now], since_bolus_min)
        basal_u_per_min[:, now] = scale * usual_u_per_min
        since_bolus_min = np.where(bolus_u[:, now] > 0, 0, since_bolus_min) + PERIOD_MIN
        doses = basal_u_per_min[:, now, None] + bolus_u[:, now, None] * np.eye(1, PERIOD_MIN)
        true_mgdl = advance(states, parameters, appearance, doses, 1, now * PERIOD_MIN)[1][:, -1]
    times = MIDNIGHT + np.arange(carbs_g.shape[1]) * np.timedelta64(PERIOD_MIN, "m")
    return [
        GlucoseEpisode(each.name, PERIOD_MIN, times, *series)
        for each, *series in zip(people, readings, 60 * basal_u_per_min, bolus_u, carbs_g, strict=True)
    ]
