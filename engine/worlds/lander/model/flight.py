"""A step of the flight model, in the air or on the ground, with Gymnasium's reward and its endings."""

import numpy as np
from numba import njit

from otherwise.engine.arrays import Array, Indices, Mask
from otherwise.engine.worlds.lander.model.air import lowest_corner, moved, near_ground, state_at
from otherwise.engine.worlds.lander.model.touchdown import SCRATCH, hull_contact, press, unfold
from otherwise.engine.worlds.lander.physics import MAIN_FUEL, SIDE_FUEL, throttle

# A flight's row holds these after its eight signals and its legs' two folds. SPEED is its last in the air
# before a touchdown, and LAST the reward that ended it, or 0.
STILL, GUST, TOUCHED, SPEED, FUEL, SHAPING, LAST, STEPS, COLUMNS = range(10, 19)
STEPS_TO_SLEEP = 25
CLEARANCE_M = 0.02


@njit(cache=True, nogil=True, inline="always")
def _worth(flights: Array, row: int) -> float:
    """Gymnasium's shaping."""
    x, y, vx, vy, angle, _ = state_at(flights, row)
    legs = flights[row, 6] + flights[row, 7]
    return 10 * legs - 100 * (np.sqrt(x**2 + y**2) + np.sqrt(vx**2 + vy**2) + abs(angle))


@njit(cache=True, nogil=True)
def fly_step(
    flights: Array, rows: Indices, actions: Array, draws: Array, gravity: float, ground_m: Array, gusts: Array
) -> None:
    """Moves these rows, each by its own of the actions and draws. `gusts` are in signals."""
    before, feet = np.empty(10), np.empty(SCRATCH)
    for place, row in enumerate(rows):
        flight, main, side, worth = flights[row], actions[place, 0], actions[place, 1], _worth(flights, row)
        for column in range(10):
            before[column] = flight[column]
        in_air = flight[6] + flight[7] == 0
        flight[TOUCHED] += not in_air
        if not flight[TOUCHED]:
            flight[SPEED] = np.sqrt(flight[2] ** 2 + flight[3] ** 2)
        after = moved(state_at(flights, row), main, side, draws[place, 0], draws[place, 1], gravity)
        for signal in range(6):
            flight[signal] = after[signal] + in_air * gusts[int(flight[GUST]), signal]
        flight[GUST] += in_air
        flight[STEPS] += 1
        wrecked = abs(flight[0]) >= 1
        if in_air and (wrecked or not near_ground(flight[0], flight[1], ground_m)):
            unfold(flights, row)
        elif not wrecked:
            press(before, flight, ground_m, feet)
            wrecked = hull_contact(state_at(flights, row), ground_m)[0] < CLEARANCE_M
        still = abs(flight[2]) < 0.002 and abs(flight[3]) < 0.0013 and abs(flight[5]) < 0.014
        flight[STILL] = (flight[STILL] + 1) * (still and not in_air)
        if wrecked or flight[STILL] >= STEPS_TO_SLEEP:
            flight[LAST] = -100.0 if wrecked else 100.0
        else:
            main_power, side_power = throttle(main, side)
            flight[FUEL] += MAIN_FUEL * main_power + SIDE_FUEL * abs(side_power)
            flight[SHAPING] += _worth(flights, row) - worth


@njit(cache=True, nogil=True)
def is_low(flights: Array, rows: Indices, ground_m: Array) -> Mask:
    """Whether each may meet the ground within three steps, or has met it."""
    low = np.empty(len(rows), np.bool_)
    for place, row in enumerate(rows):
        x, y, vx, vy, angle, spin = state_at(flights, row)
        reach_m = 0.05 + 0.5 * (abs(vx) + abs(vy)) + 0.15 * abs(spin)
        low[place] = flights[row, TOUCHED] or lowest_corner(x, y, angle, ground_m)[0] < reach_m
    return low
