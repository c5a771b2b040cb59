"""The facts of Gymnasium's lander that Box2D and the flight model share: engines, units, shape and reward.

Box2D works in metres. Signals are Gymnasium's observation: x and y are 0 at rest on the pad's middle,
the pad reaches to x = ±0.2 and the world to ±1; a step is 0.02 s.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from otherwise.engine.arrays import Array

SIGNALS = ("x", "y", "vx", "vy", "angle", "angular_velocity", "left_leg", "right_leg")

FPS = 50
SCALE = 30.0  # Gymnasium gives lengths in pixels, so many to the metre
HALF_WIDTH_M = 600 / SCALE / 2
HALF_HEIGHT_M = 400 / SCALE / 2
REST_HEIGHT_M = 400 / SCALE / 4 + 18 / SCALE  # where y is 0
PAD_HEIGHT_M = 0.99 * 400 / SCALE / 4
PAD_REACH = 0.2
GROUND_X_M = np.linspace(0, 2 * HALF_WIDTH_M, 11)
TIME_LIMIT = 1000

HULL_M = np.array([(-14, 17), (-17, 0), (-17, -10), (17, -10), (17, 0), (14, 17)]) / SCALE
LEG_M = np.array([(-2, -8), (2, -8), (2, 8), (-2, 8)]) / SCALE
LEG_REST = 0.349  # the angle between the hull and a leg that bears no load

MAIN_FUEL, SIDE_FUEL = 0.3, 0.03  # the reward that a step at full throttle costs
LEAST_MAIN, LEAST_SIDE = 0.001, 0.501  # the smallest commands that fire an engine
PARTS = ("position", "speed", "tilt", "fuel", "touchdown")


@njit(cache=True, nogil=True)
def throttle(main: float, side: float) -> tuple[float, float]:
    """The power of the main engine, and that of a side engine, negative for the left one."""
    return (
        (min(main, 1.0) + 1.0) * 0.5 if main > 0.0 else 0.0,
        min(max(side, -1.0), 1.0) if abs(side) > 0.5 else 0.0,
    )


def throttles(actions: NDArray) -> Array:
    """`throttle`, for an array of actions."""
    return _throttles(np.array(actions, np.float64, order="C").reshape(-1, 2)).reshape(np.shape(actions))


@njit(cache=True, nogil=True)
def _throttles(actions: Array) -> Array:
    for action in actions:
        action[0], action[1] = throttle(action[0], action[1])
    return actions


@njit(cache=True, nogil=True)
def kicks(
    x_m: float, y_m: float, sin: float, cos: float, main: float, side: float, draw0: float, draw1: float
) -> tuple[tuple[tuple[float, float], tuple[float, float]], ...]:
    """Each engine's impulse and the point where it acts, for a hull at (x, y) and two uniform draws.

    The operations are in Gymnasium's order, so that Box2D gets the same numbers to the bit.
    """
    main_power, side_power = throttle(main, side)
    along, across = draw0 / SCALE, draw1 / SCALE
    nozzle = 4 / SCALE + 2 * along
    dx, dy = sin * nozzle - cos * across, -cos * nozzle - sin * across
    main_kick = (-dx * 13.0 * main_power, -dy * 13.0 * main_power), (x_m + dx, y_m + dy)
    nozzle = 3 * across + np.sign(side_power) * 12 / SCALE
    dx, dy = sin * along - cos * nozzle, -cos * along - sin * nozzle
    point = x_m + dx - sin * 17 / SCALE, y_m + dy + cos * 14 / SCALE
    return main_kick, ((-dx * 0.6 * abs(side_power), -dy * 0.6 * abs(side_power)), point)


def to_signals(x_m: float, y_m: float, angle: float, vx: float, vy: float, spin: float) -> tuple[float, ...]:
    """The first six signals, for a hull's state in Box2D."""
    return (
        (x_m - HALF_WIDTH_M) / HALF_WIDTH_M,
        (y_m - REST_HEIGHT_M) / HALF_HEIGHT_M,
        vx * HALF_WIDTH_M / FPS,
        vy * HALF_HEIGHT_M / FPS,
        angle,
        20.0 * spin / FPS,
    )


def to_body(signals: NDArray) -> Array:
    """The inverse of `to_signals`."""
    x, y, vx, vy, angle, spin = np.moveaxis(signals[..., :6].astype(np.float64), -1, 0)
    position = (x + 1) * HALF_WIDTH_M, y * HALF_HEIGHT_M + REST_HEIGHT_M
    return np.stack(
        [*position, angle, vx * FPS / HALF_WIDTH_M, vy * FPS / HALF_HEIGHT_M, spin * FPS / 20], -1
    )


def speed(signals: NDArray) -> Array:
    return np.hypot(signals[..., 2], signals[..., 3])


def fuel(actions: NDArray) -> Array:
    """What each action costs in reward."""
    return np.abs(throttles(actions)) @ np.array([MAIN_FUEL, SIDE_FUEL])


def reward_parts(states: Array, actions: NDArray) -> Array:
    """steps x PARTS: Gymnasium's reward while the episode goes on, for steps + 1 states."""
    position, tilt = np.hypot(states[:, 0], states[:, 1]), np.abs(states[:, 4])
    worth = [-100 * position, -100 * speed(states), -100 * tilt, 10 * states[:, 6:].sum(axis=1)]
    *motion, legs = np.diff(worth)
    return np.column_stack([*motion, -fuel(actions), legs])
