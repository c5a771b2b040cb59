"""All that befalls a person whatever their glucose does, so that it can be lived twice."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from .habits import Habits

STEP_MIN, HOUR, DAY = 5, 12, 288
# Usual hour and an adult's grams: three meals, then three snacks.
_MEALS = np.array([(7.5, 48), (12.5, 62), (19, 75), (10, 16), (15.7, 18), (21.5, 16)])

MEAL = np.dtype(
    [
        *[(name, int) for name in ("step", "bolus_step", "logged_step")],
        *[(name, float) for name in ("eaten_g", "logged_g", "dosed_g", "speed")],
    ]
)
_CHANCES = ("correct_luck", "treat_luck", "log_luck")
_STATES = ("sensitivity", "flux", "site_speed", "temp_basal", "treat_size", "sensor_gain", "sensor_error")
MOMENT = np.dtype([(name, float) for name in (*_CHANCES, *_STATES, "sensing", "asleep")])


@dataclass(frozen=True, eq=False)
class Diary:
    meals: np.ndarray  # of MEAL
    moments: np.ndarray  # of MOMENT, one a step
    takes_long_acting: np.ndarray  # one a day


def draw_diary(rng: np.random.Generator, habits: Habits, days: int, rhythm: np.ndarray) -> Diary:
    """`rhythm` is the person's own: two phases, then a shift in hours and a factor on size for each meal."""
    steps = days * DAY
    hours = np.arange(steps) / HOUR

    def wander(memory_min: float) -> np.ndarray:
        kept = np.exp(-STEP_MIN / memory_min)
        return lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.normal(size=steps), zi=[kept * rng.normal()])[
            0
        ]

    def spells(
        a_day: float, shortest_min: float, longest_min: float, sizes: tuple[float, float]
    ) -> np.ndarray:
        series = np.zeros(steps)
        for day in rng.integers(days, size=rng.poisson(a_day * days)):
            start = day * DAY + rng.integers(7 * HOUR, 24 * HOUR)
            length = np.exp(rng.uniform(np.log(shortest_min), np.log(longest_min))) / STEP_MIN
            series[start : start + int(length)] = rng.uniform(*sizes)
        return series

    meals, moments = _meals(rng, habits, days, rhythm[2:].reshape(2, -1)), np.zeros(steps, MOMENT)
    for name in _CHANCES:
        moments[name] = rng.random(steps)
    exercise = spells(habits.exercise, 25, 100, (0.5, 2.5))
    dawn = np.exp(-(((hours - 5 - 2 * rhythm[0] + 12) % 24 - 12) ** 2) / 8)
    wave = np.sin(2 * np.pi * (hours / 24 + rhythm[1]))
    drift = habits.drift * wander(60 * habits.drift_h) + habits.daily_wave * wave
    moments["sensitivity"] = np.exp(drift + lfilter([0.008], [1, -0.985], exercise)) * (
        1 - habits.dawn * dawn
    )
    fat_g = np.bincount(meals["step"], meals["eaten_g"] * (rng.random(len(meals)) < habits.fatty), steps)
    moments["flux"] = habits.flux_spread * wander(rng.uniform(40, 300)) - exercise
    moments["flux"] += lfilter([5e-4], np.poly([0.93] * 3), fat_g) / habits.appetite * 0.7
    moments["site_speed"] = np.exp(habits.site_spread * wander(600))
    moments["temp_basal"] = 1 + spells(habits.temp_basals, 30, 180, (-1.6, 0.5)).clip(-1)
    moments["treat_size"] = np.where(rng.random(steps) < habits.overtreating, rng.uniform(2, 3.5, steps), 1)
    moments["sensor_gain"] = np.exp(habits.sensor_gain_spread * wander(2000))
    smooth = np.convolve(wander(habits.sensor_memory_min), [0.27, 0.5, 0.27], "same")
    skewed = smooth + rng.uniform(0, 0.15) * (smooth**2 - 1)
    moments["sensor_error"] = habits.sensor_sd_mgdl * skewed + rng.normal(0, habits.sensor_jitter_mgdl, steps)
    moments["sensing"] = spells(habits.gaps, 15, 400, (1, 1)) == 0
    moments["asleep"] = (hours + 1) % 24 < 7.5
    return Diary(meals, moments, rng.random(days) >= habits.forgets_long_acting)


def _meals(rng: np.random.Generator, habits: Habits, days: int, own: np.ndarray) -> np.ndarray:
    main = np.tile(np.arange(len(_MEALS)) < 3, days)
    count = len(main)

    def happens(chance: float | np.ndarray) -> np.ndarray:
        return rng.random(count) < chance

    hours = np.tile(_MEALS[:, 0] + own[0], days) + rng.normal(0, habits.irregular_h, count)
    meals = np.zeros(count, MEAL)
    meals["step"] = np.arange(count) // len(_MEALS) * DAY + (hours * HOUR).astype(int)
    usual_g = np.tile(_MEALS[:, 1] * own[1], days) * habits.appetite
    meals["eaten_g"] = usual_g * rng.lognormal(0, habits.meal_size_spread, count)
    meals["speed"] = rng.lognormal(0, habits.meal_speed_spread, count)
    counted_g = (meals["eaten_g"] * rng.lognormal(habits.count_bias, habits.miscount, count)).round()
    logged = ~happens(habits.unlogged)
    bolused = np.where(logged, ~happens(habits.unbolused), happens(habits.unlogged_bolused))
    bolused &= main | happens(habits.snacks_bolused)
    late_min = happens(habits.late) * rng.uniform(0, habits.latest_min, count)
    meals["bolus_step"] = (
        meals["step"] + ((late_min - habits.early_min * rng.random(count)) / STEP_MIN).round()
    )
    meals["logged_step"] = np.where(bolused & habits.logs_at_bolus, meals["bolus_step"], meals["step"])
    meals["logged_g"] = counted_g * logged
    meals["dosed_g"] = counted_g * bolused * rng.lognormal(0, habits.dose_spread, count)
    inside = (meals["step"] >= HOUR) & (meals["step"] < days * DAY - 2 * HOUR)
    return np.sort(meals[happens(np.where(main, 0.95, habits.snacking)) & inside], order="step")
