"""How a person eats, doses, reacts and keeps their log."""

from typing import NamedTuple

import numpy as np


class Responses(NamedTuple):
    """What they do about the sensor's reading. A chance is that of acting in any five minutes."""

    correct_mgdl: float
    correct_chance: float
    correct_wait_min: float  # after any bolus
    correct_to_mgdl: float
    corrects_at_meals: float  # 0 never, 1 only upwards, 2 both ways
    minds_on_board: bool
    treat_mgdl: float
    treat_chance: float
    treat_wait_min: float
    treat_g: float
    treat_logged: float  # the share
    treats_with_sugar: bool  # which skips the stomach
    asleep_correcting: float  # factors on the chances
    asleep_treating: float
    dose_step_u: float


class Habits(NamedTuple):
    """Spreads are of logarithms; the rest are shares of meals, or chances in a day."""

    appetite: float
    snacking: float
    irregular_h: float
    meal_size_spread: float
    miscount: float
    count_bias: float
    dose_spread: float
    unbolused: float
    unlogged: float
    unlogged_bolused: float  # of the unlogged
    snacks_bolused: float
    late: float
    latest_min: float
    early_min: float
    logs_at_bolus: bool
    meal_speed_spread: float
    fatty: float  # meals with a second, slow rise
    drift: float
    drift_h: float
    dawn: float
    daily_wave: float
    flux_spread: float  # mg/kg/min
    site_spread: float
    exercise: float
    overtreating: float
    forgets_long_acting: float
    temp_basals: float
    sensor_sd_mgdl: float
    sensor_jitter_mgdl: float
    sensor_memory_min: float
    sensor_gain_spread: float
    gaps: float


def draw_responses(rng: np.random.Generator, weight_kg: float, on_pens: bool, varied: bool) -> Responses:
    def either(usual: float, other: float, share: float = 0.5) -> float:
        return float(other if rng.random() < share else usual)

    responds = not varied or rng.random() < 0.88
    return Responses(
        correct_mgdl=either(230, rng.uniform(170, 280)),
        correct_chance=either(1, rng.uniform(0.03, 0.4)) * (responds or rng.random() < 0.4),
        correct_wait_min=rng.uniform(90, 200),
        correct_to_mgdl=rng.uniform(110, 150),
        corrects_at_meals=float(rng.choice(3)),
        minds_on_board=rng.random() < 0.5,
        treat_mgdl=either(68, rng.uniform(58, 85 if varied else 75)),
        treat_chance=either(1, rng.uniform(0.2, 0.7), 0.4) * responds,
        treat_wait_min=rng.choice([15.0, 20.0, 30.0, 30.0, 45.0]),
        treat_g=either(15, rng.uniform(10, 25) * min(weight_kg / 55, 1), 0.4),
        treat_logged=either(1 / 3, rng.random() ** 2, 0.5 * varied),
        treats_with_sugar=varied and rng.random() < 0.4,
        asleep_correcting=either(0, 1, 0.4),
        asleep_treating=either(1, 0.3, 0.3),
        dose_step_u=either(0.5, 0.1 if weight_kg < 45 else 1.0, 0.3) if on_pens else 0.05,
    )


def draw_habits(rng: np.random.Generator, weight_kg: float, varied: bool) -> Habits:
    """The clinic's habits. `varied` ones run from a study's tidy diary to a log with no meal in it."""
    clinic = Habits(
        appetite=min(weight_kg / 70, 1.1) * rng.uniform(0.75, 1.2),
        snacking=rng.uniform(0.15, 0.5),
        irregular_h=0.7,
        meal_size_spread=0.25,
        miscount=0.2,
        count_bias=0.0,
        dose_spread=0.0,
        unbolused=0.1,
        unlogged=rng.uniform(0.05, 0.25),
        unlogged_bolused=0.6,
        snacks_bolused=rng.uniform(0.4, 1),
        late=rng.uniform(0.15, 0.5),
        latest_min=60,
        early_min=0,
        logs_at_bolus=rng.random() < 0.3,
        meal_speed_spread=0.15,
        fatty=0.0,
        drift=0.12,
        drift_h=rng.uniform(6, 36),
        dawn=rng.uniform(0.05, 0.3),
        daily_wave=0.0,
        flux_spread=0.05,
        site_spread=0.05,
        exercise=0.1,
        overtreating=0.1,
        forgets_long_acting=0.03,
        temp_basals=0.0,
        sensor_sd_mgdl=rng.uniform(5, 11),
        sensor_jitter_mgdl=rng.uniform(0, 2.5),
        sensor_memory_min=rng.uniform(25, 70),
        sensor_gain_spread=0.02,
        gaps=0.3,
    )
    if not varied:
        return clinic
    mess = rng.choice([0.0, 0.35, 1.0], p=[0.25, 0.35, 0.4])

    def up_to(most: float, share: float = 0.7) -> float:
        return rng.uniform(0, most) * mess * (rng.random() < share)

    return clinic._replace(
        appetite=clinic.appetite * rng.lognormal(-0.1, 0.25),
        snacking=rng.uniform(0, 0.5) + up_to(0.5),
        irregular_h=rng.uniform(0.3, 0.9) + up_to(1),
        meal_size_spread=rng.uniform(0.12, 0.35) + up_to(0.25),
        miscount=rng.uniform(0.1, 0.25) + up_to(0.2),
        count_bias=rng.normal(-0.1, 0.2) * mess,
        dose_spread=rng.uniform(0, 0.25) * (rng.random() < 0.55),
        unbolused=rng.uniform(0, 0.2) * (rng.random() < 0.5 + mess),
        unlogged=rng.uniform(0, 0.3) * (mess > 0)
        if rng.random() > 0.35 * mess
        else min(rng.uniform(0.3, 1.3), 1),
        unlogged_bolused=rng.uniform(0.3, 1),
        snacks_bolused=1.0 if rng.random() > mess + 0.2 else rng.random(),
        late=rng.choice([0, rng.uniform(0.1, 0.6), 1], p=[0.12, 0.58, 0.3]),
        latest_min=rng.uniform(25, 75),
        early_min=rng.uniform(0, 25) * (rng.random() < 0.5),
        logs_at_bolus=rng.random() < 0.6 * mess,
        meal_speed_spread=up_to(0.5),
        fatty=up_to(0.5, 0.5),
        drift=rng.uniform(0.05, 0.25) * (rng.random() < 0.3 + 2 * mess),
        drift_h=np.exp(rng.uniform(1, 4)),
        dawn=rng.uniform(0, 0.35) * (rng.random() < 0.2 + 2 * mess),
        daily_wave=up_to(0.3, 0.5),
        flux_spread=up_to(0.6),
        site_spread=up_to(0.3),
        exercise=up_to(0.8),
        overtreating=up_to(0.5),
        forgets_long_acting=up_to(0.08),
        temp_basals=up_to(1.5, 0.4),
        sensor_sd_mgdl=rng.uniform(2, 13),
        sensor_jitter_mgdl=rng.uniform(0, 5) * (rng.random() < 0.6),
        sensor_gain_spread=up_to(0.08),
        gaps=up_to(1.5),
    )
