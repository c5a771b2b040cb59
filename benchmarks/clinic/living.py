"""A person, their pump and their body, five minutes at a time."""

import numpy as np
from numba import njit

from . import physiology
from .diary import STEP_MIN
from .habits import Responses
from .physiology import SUGAR, TISSUE, Body, advance, serve
from .pumps import Algorithm, Device, decide, on_board

# What is planned for a step. The last four are a what-if's; a NaN leaves the matter to pump and person.
_PLANNED = ("eaten_g", "gut_speed", "logged_g", "meal_u", "basal_u_per_h", "isf", "long_acting_u_per_min")
PLAN = np.dtype([(name, float) for name in (*_PLANNED, "bolus_scale", "basal", "bolus", "treatment")])
_GIVEN = ("basal_u_per_h", "bolus_u", "correction_u", "automatic_u", "extra_basal_u", "covered_u")
RECORD = np.dtype([(name, float) for name in ("glucose", "sensor", *_GIVEN, "treatment_g", "logged_g")])
SINCE_BOLUS, SINCE_OWN_BOLUS, SINCE_TREATMENT, PUMP_MEMORY = range(physiology.STATES, physiology.STATES + 4)
STATES = PUMP_MEMORY + 1
FIRST_STEP = 8  # a pump looks this far back


@njit(cache=True)
def live(
    body: Body,
    algorithm: Algorithm,
    responses: Responses,
    plan: np.ndarray,
    moments: np.ndarray,
    record: np.ndarray,
    states: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Fills these steps of `record`, from `states[0]`. If `states` has room, it keeps each later one."""
    x, r = states[0].copy(), responses
    sensor, boluses, extra_basal = record["sensor"], record["bolus_u"], record["extra_basal_u"]
    covered = record["covered_u"]
    for step in range(start, stop):
        planned, moment, now = plan[step], moments[step], record[step]
        now.glucose = x[TISSUE]
        reading = min(max(np.rint(x[TISSUE] * moment.sensor_gain + moment.sensor_error), 40.0), 400.0)
        now.sensor = reading * moment.sensing
        rate, automatic, correction = planned.basal, 0.0, 0.0
        if np.isnan(planned.basal + planned.bolus + planned.treatment):
            active_u = on_board(boluses, step, algorithm.duration_min)
            looping = algorithm.device > Device.SUSPENDING
            rate, automatic = decide(
                algorithm,
                x[PUMP_MEMORY:],
                sensor[: step + 1],
                planned.basal_u_per_h * (1.0 if looping else moment.temp_basal),
                planned.isf,
                active_u,
                on_board(extra_basal, step, algorithm.duration_min) if looping else 0.0,
                on_board(covered, step, 180.0) if algorithm.device >= Device.MICROBOLUS else 0.0,
                x[SINCE_BOLUS],
            )
            rate, automatic = _rounded(rate, algorithm.rate_step), _rounded(automatic, 0.05)
            rate = rate if np.isnan(planned.basal) else planned.basal
            needed_u = (reading - r.correct_to_mgdl) / planned.isf
            needed_u = max(needed_u - active_u * r.minds_on_board, min(needed_u, 0.0))
            attention = r.correct_chance * (r.asleep_correcting if moment.asleep else 1.0) * moment.sensing
            if planned.meal_u > 0:
                automatic = 0.0
                correction = needed_u * moment.sensing * (r.corrects_at_meals > (needed_u < 0))
            elif reading > r.correct_mgdl and x[SINCE_OWN_BOLUS] >= r.correct_wait_min:
                correction = needed_u * (moment.correct_luck < attention and automatic == 0)
        own = _rounded(min(max(planned.meal_u + correction, 0.0), 25.0), r.dose_step_u)
        bolus = (own + automatic) * planned.bolus_scale if np.isnan(planned.bolus) else planned.bolus

        treatment = planned.treatment
        if np.isnan(treatment):
            attention = r.treat_chance * (r.asleep_treating if moment.asleep and reading > 54 else 1.0)
            due = reading < r.treat_mgdl and x[SINCE_TREATMENT] >= r.treat_wait_min
            treatment = np.rint(r.treat_g * moment.treat_size) * (due and moment.treat_luck < attention)

        now.basal_u_per_h, now.bolus_u, now.automatic_u = rate, bolus, automatic
        now.correction_u = own if planned.meal_u == 0 else 0.0
        now.extra_basal_u = (rate - planned.basal_u_per_h) * STEP_MIN / 60
        now.covered_u, now.treatment_g = planned.meal_u, treatment
        now.logged_g = planned.logged_g + treatment * (moment.log_luck < r.treat_logged)
        x[SINCE_BOLUS] = x[SINCE_BOLUS] * (bolus == 0) + STEP_MIN
        x[SINCE_OWN_BOLUS] = x[SINCE_OWN_BOLUS] * (bolus <= automatic * planned.bolus_scale) + STEP_MIN
        x[SINCE_TREATMENT] = x[SINCE_TREATMENT] * (treatment == 0) + STEP_MIN
        x[SUGAR] += 1000 * treatment * r.treats_with_sugar
        serve(x, planned.eaten_g + treatment * (not r.treats_with_sugar))
        u_per_min = rate / 60 + bolus / STEP_MIN + planned.long_acting_u_per_min
        speeds = (planned.gut_speed, moment.site_speed)
        advance(x, body, STEP_MIN, u_per_min, moment.sensitivity, moment.flux, speeds)
        if step + 1 - start < len(states):
            states[step + 1 - start] = x


@njit(cache=True)
def _rounded(amount: float, step: float) -> float:
    return np.rint(amount / step) * step
