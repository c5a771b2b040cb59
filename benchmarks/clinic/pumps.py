"""What a pump does by itself, every five minutes."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numba import njit


class Device(IntEnum):
    PENS = 0
    PUMP = 1
    SUSPENDING = 2  # stops the basal before a low
    PROJECTING = 3  # doses for glucose half an hour ahead, with a correction at most hourly
    PID = 4  # with insulin feedback; ignores the basal schedule's shape
    MICROBOLUS = 5  # doses for where glucose will end up, in small boluses, as oref1 does
    ZONE_MPC = 6  # after Gondhalekar et al. (2016). Held out of the twin


class Algorithm(NamedTuple):
    device: int
    target_mgdl: float
    gain: float
    ahead_min: float
    trend_steps: int
    most: float  # the highest rate, over the scheduled one
    suspend_mgdl: float
    dead_zone_mgdl: float  # above the target, in which the schedule runs
    correction_share: float
    correction_mgdl: float
    duration_min: float  # of insulin, in its count of insulin on board
    counts_boluses: bool  # whether they hold the basal back
    rate_step: float  # U/h


def draw_algorithm(rng: np.random.Generator, device: Device, varied: bool) -> Algorithm:
    def about(usual: float, low: float, high: float) -> float:
        return float(rng.uniform(low, high) if varied else usual)

    return Algorithm(
        device=int(device),
        target_mgdl=rng.uniform(105, 125),
        gain=about(1, 0.5, 1.8) * rng.lognormal(0, 0.15),
        ahead_min=about(30, 15, 50),
        trend_steps=int(about(3, 1, 7)),
        most=about(3, 2, 5),
        suspend_mgdl=rng.uniform(70, 90),
        dead_zone_mgdl=max(about(0, -50, 50), 0.0),
        correction_share=0.6 * (about(1, 0, 1) > 0.3),
        correction_mgdl=about(180, 150, 210),
        duration_min=about(240, 150, 360),
        counts_boluses=about(1, 0, 1) > 0.15,
        rate_step=rng.choice([0.001, 0.025, 0.05]),
    )


@njit(cache=True, fastmath=True)
def on_board(given_u: np.ndarray, now: int, duration_min: float) -> float:
    total = 0.0
    for ago in range(1, min(int(duration_min / 5), now) + 1):
        spent = 5 * ago / duration_min
        total += given_u[now - ago] * (1 - spent * spent * (3 - 2 * spent))
    return total


@njit(cache=True, fastmath=True)
def decide(
    a: Algorithm,
    memory: np.ndarray,
    sensor: np.ndarray,
    basal_u_per_h: float,
    isf: float,
    boluses_u: float,
    extra_basal_u: float,
    carbs_u: float,
    since_bolus_min: float,
) -> tuple[float, float]:
    """The rate and the automatic bolus. `sensor` ends now, and the three amounts are those on board."""
    glucose = sensor[-1]
    trend = (glucose - sensor[-1 - a.trend_steps]) / (5 * a.trend_steps)
    if a.device <= Device.PUMP or glucose == 0:
        return basal_u_per_h, 0.0
    trend = trend if sensor[-1 - a.trend_steps] > 0 else 0.0
    ahead, active = glucose + a.ahead_min * trend, boluses_u + extra_basal_u
    rate, bolus = basal_u_per_h, 0.0
    if a.device == Device.PROJECTING:
        needed = (ahead - a.target_mgdl) / isf - active
        if not 0 < ahead - a.target_mgdl < a.dead_zone_mgdl:
            rate += a.gain * (needed if a.counts_boluses else needed + boluses_u)
        if ahead > a.correction_mgdl and since_bolus_min >= 60:
            bolus = a.correction_share * max(needed, 0.0)
    elif a.device == Device.PID:
        error = glucose - a.target_mgdl
        memory[0] = min(max(memory[0] + min(error, 40.0) / (90 * isf) * a.gain, -0.4 * rate), 0.4 * rate)
        feedback = 0.3 * (active if a.counts_boluses else extra_basal_u)
        rate += 0.6 * a.gain * (error + 1.5 * a.ahead_min * trend) / isf + memory[0] - feedback
    elif a.device == Device.MICROBOLUS:
        needed = (ahead - a.target_mgdl) / isf - active + 0.7 * carbs_u
        if needed > 0 and glucose > a.target_mgdl:
            bolus = min(0.3 * a.gain * needed, 0.5 * basal_u_per_h)
        else:
            rate += 2 * min(needed, 0.0)
    elif a.device == Device.ZONE_MPC:
        rate += _zone_mpc(a, glucose, trend, basal_u_per_h, isf, active - carbs_u, boluses_u)
    if min(ahead, glucose + 10) < a.suspend_mgdl:
        return 0.0, 0.0
    return min(max(rate, 0.0), a.most * basal_u_per_h), bolus


@njit(cache=True, fastmath=True)
def _zone_mpc(
    a: Algorithm, glucose: float, trend: float, basal: float, isf: float, active_u: float, boluses_u: float
) -> float:
    """The change of rate that, held for an hour, best keeps three predicted hours in the zone."""
    low, high = -basal, (a.most - 1) * basal
    if boluses_u > max(glucose - 110, 0.0) / isf + basal:  # the constraint on insulin on board
        high = 0.0
    for _ in range(16):
        change = (low + high) / 2
        slope = change / basal * (900.0 if change > 0 else 120.0) / a.gain
        for minutes in range(15, 181, 15):
            acted = 1 - (1 + minutes / 70) * np.exp(-minutes / 70)
            lowering = isf * acted * min(minutes / 90, 1.0)
            predicted = glucose + 35 * trend * (1 - np.exp(-minutes / 35)) - 0.6 * isf * active_u * acted
            predicted -= change * lowering
            above, below = max(predicted - a.target_mgdl - 15, 0.0), max(a.target_mgdl - 25 - predicted, 0.0)
            slope += (2 * below - above / (1 + np.exp(-2 * trend - 1))) * lowering * basal / 6
        low, high = (low, change) if slope > 0 else (change, high)
    return (low + high) / 2
