"""Free flight as one rigid body, several hundred times faster than Box2D."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from otherwise.engine.arrays import Array, Mask
from otherwise.engine.worlds.lander.flight import Flight
from otherwise.engine.worlds.lander.launch import Launch
from otherwise.engine.worlds.lander.physics import FPS, HALF_HEIGHT_M, HALF_WIDTH_M, REST_HEIGHT_M, kicks

# Of the hull and both legs together, as Box2D has them with the legs at rest.
MASS_KG, INERTIA = 4.95889, 0.91225
CENTRE_M, HULL_CENTRE_M = 0.08875, 0.10131  # above the hull's origin
FOOT_M = 0.860, -0.609
OUTLINE_M = (FOOT_M, (0.985, -0.564), (0.803, -0.062), (0.467, 0.567))  # one side's corners
REACH_M = 1.14  # of the farthest corner

# What a step of unit force and of unit torque adds to each signal.
GUST_EFFECT = np.array([[1 / HALF_WIDTH_M, 0, HALF_WIDTH_M, 0, 0, 0], [0, 0, 0, 0, 1, 20]]) / FPS**2
GUST_EFFECT /= [[MASS_KG], [INERTIA]]

State = tuple[float, float, float, float, float, float]  # the first six signals


class Air(NamedTuple):
    """What a stretch of flight meets. Steps count from its start."""

    start: Array
    gravity: float
    ground_m: Array
    noise: Array
    drift: Array  # steps x 6, added after each step: the wind, and what the model missed of a known flight


def air_of(launch: Launch, known: Flight, first: int, steps: int, feels_ground: bool = False) -> Air:
    """For `steps` from step `first` of a known flight, whose actions then give its states.

    The ground's pushes are part of the drift, except for a model that `feels_ground` by itself.
    """
    down = np.pad(known.states[:, 6:].any(axis=1), (0, first + steps))
    noise, drift = launch.noise[first : first + steps], np.zeros((steps, 6))
    if launch.gusts is not None:
        drift = launch.gusts[(np.cumsum(~down) - 1)[first : first + steps]] @ GUST_EFFECT
    stretch = known.between(first, first + steps)
    misses = _misses(stretch.states, stretch.actions, noise, launch.gravity)
    trusted = np.arange(stretch.steps)
    if feels_ground:
        touched = down[first + trusted] | down[first + trusted + 1] | (first + trusted == known.steps - 1)
        trusted = trusted[~touched]
    drift[trusted] = misses[trusted]
    return Air(known.states[first].copy(), launch.gravity, launch.ground_m, noise, drift)


@njit(cache=True, nogil=True, inline="always")
def state_at(rows: Array, index: int) -> State:
    return rows[index, 0], rows[index, 1], rows[index, 2], rows[index, 3], rows[index, 4], rows[index, 5]


@njit(cache=True, nogil=True, fastmath=True)
def moved(state: State, main: float, side: float, draw0: float, draw1: float, gravity: float) -> State:
    x, y, vx, vy, angle, spin = state
    vx, vy, spin = vx * (FPS / HALF_WIDTH_M), vy * (FPS / HALF_HEIGHT_M) + gravity / FPS, spin * (FPS / 20)
    sin, cos = math.sin(angle), math.cos(angle)
    for impulse, point in kicks(CENTRE_M * sin, -CENTRE_M * cos, sin, cos, main, side, draw0, draw1):
        turn = (point[0] * impulse[1] - point[1] * impulse[0]) / INERTIA
        vx += impulse[0] / MASS_KG - turn * (HULL_CENTRE_M - CENTRE_M) * cos
        vy += impulse[1] / MASS_KG - turn * (HULL_CENTRE_M - CENTRE_M) * sin
        spin += turn
    x += (vx + spin * HULL_CENTRE_M * cos) / (FPS * HALF_WIDTH_M)
    y += (vy + spin * HULL_CENTRE_M * sin) / (FPS * HALF_HEIGHT_M)
    return x, y, vx * (HALF_WIDTH_M / FPS), vy * (HALF_HEIGHT_M / FPS), angle + spin / FPS, spin * (20 / FPS)


@njit(cache=True, nogil=True, inline="always")
def ground_at(x_m: float, ground_m: Array) -> tuple[float, float]:
    """Its height and its slope."""
    edge = min(max(int(x_m / 2), 0), 9)
    slope = (ground_m[edge + 1] - ground_m[edge]) / 2
    return ground_m[edge] + slope * (x_m - 2 * edge), slope


@njit(cache=True, nogil=True, fastmath=True)
def lowest_corner(x: float, y: float, angle: float, ground_m: Array) -> tuple[float, float]:
    """The clearance in metres of the corner that is nearest the ground below it, and that corner's x."""
    sin, cos = math.sin(angle), math.cos(angle)
    least, where = 1e3, 0.0
    for across, up in OUTLINE_M:
        for out in (-across, across):
            x_m = (x + 1) * HALF_WIDTH_M + out * cos - up * sin
            clearance = y * HALF_HEIGHT_M + REST_HEIGHT_M + out * sin + up * cos - ground_at(x_m, ground_m)[0]
            if clearance < least:
                least, where = clearance, x_m
    return least, where


@njit(cache=True, nogil=True, inline="always")
def near_ground(x: float, y: float, ground_m: Array) -> bool:
    nearest = int((x + 1) * (HALF_WIDTH_M / 2) + 0.5)
    beside = max(ground_m[max(nearest - 1, 0)], ground_m[min(nearest + 1, 10)])
    return y * HALF_HEIGHT_M + REST_HEIGHT_M < max(ground_m[nearest], beside) + REACH_M


@njit(cache=True, nogil=True, inline="always")
def blocked(x: float, y: float, angle: float, ground_m: Array) -> bool:
    """Whether free flight is over: at the ground, or out of bounds."""
    return abs(x) >= 1 or (near_ground(x, y, ground_m) and lowest_corner(x, y, angle, ground_m)[0] < 0.02)


@njit(cache=True, nogil=True)
def advance(air: Air, states: Array, actions: Array, first: int, stopped: Mask) -> None:
    """Fills n x steps + 1 x signals `states` from step `first` on; marks in `stopped` who was blocked."""
    noise, drift, ground_m = air.noise, air.drift, air.ground_m
    for copy in range(len(actions)):
        rows = states[copy]
        for t in range(first, first + actions.shape[1]):
            main, side = actions[copy, t - first, 0], actions[copy, t - first, 1]
            after = moved(state_at(rows, t), main, side, noise[t, 0], noise[t, 1], air.gravity)
            for signal in range(6):
                rows[t + 1, signal] = after[signal] + drift[t, signal]
            stopped[copy] |= blocked(rows[t + 1, 0], rows[t + 1, 1], rows[t + 1, 4], ground_m)


@njit(cache=True, nogil=True)
def _misses(states: Array, actions: Array, noise: Array, gravity: float) -> Array:
    misses = np.empty((len(actions), 6))
    for t in range(len(actions)):
        after = moved(state_at(states, t), actions[t, 0], actions[t, 1], noise[t, 0], noise[t, 1], gravity)
        for signal in range(6):
            misses[t, signal] = states[t + 1, signal] - after[signal]
    return misses
