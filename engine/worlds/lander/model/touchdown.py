"""The ground, for the flight model: legs that fold against a constant torque, and feet that slide.

Box2D's legs turn about the hull's origin and weigh almost nothing, so each is taken as a lever of no mass.
"""

import math

from numba import njit

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.lander.model.air import CENTRE_M, FOOT_M, INERTIA, MASS_KG, State, ground_at
from otherwise.engine.worlds.lander.physics import FPS, HALF_HEIGHT_M, HALF_WIDTH_M, REST_HEIGHT_M

LEG_TORQUE, UNFOLDING_RATE, MOST_FOLD = 40.0, 0.3, 0.5  # N m, rad/s, rad
FRICTION = math.sqrt(0.1 * 0.2)  # Box2D's mix of the ground's and the leg's
SKIN_M = 0.015
MOST_PASSES, SETTLED = 20, 3e-4  # with fewer, a lander on a slope creeps and never comes to rest
LEAST_LEVER_M = 0.05  # a push that passes nearer the hip, or inside it, cannot fold the leg
HULL_CORNERS_M = ((17 / 30, -10 / 30), (14 / 30, 17 / 30))  # of one side

# A foot's row of the scratch array. ARM is an impulse's lever about the centre, LEVER that about the hip.
NORMAL_X, NORMAL_Y, GAP, ARM_UP, ARM_ALONG, LEVER_UP, LEVER_ALONG, PUSH, RUB, RATE = range(10)
SCRATCH = 2, 10


@njit(cache=True, nogil=True, fastmath=True)
def press(before: Array, after: Array, ground_m: Array, feet: Array) -> None:
    """Corrects a step of free flight for the feet's contacts. A row holds 8 signals and both legs' folds."""
    x_m, y_m, angle = (before[0] + 1) * HALF_WIDTH_M, before[1] * HALF_HEIGHT_M + REST_HEIGHT_M, before[4]
    centre_x, centre_y = -CENTRE_M * math.sin(angle), CENTRE_M * math.cos(angle)
    for leg in range(2):
        side = 1 - 2 * leg  # Gymnasium's first leg is drawn on the right
        sin, cos = math.sin(angle + side * before[8 + leg]), math.cos(angle + side * before[8 + leg])
        rx, ry = side * FOOT_M[0] * cos - FOOT_M[1] * sin, side * FOOT_M[0] * sin + FOOT_M[1] * cos
        height_m, slope = ground_at(x_m + rx, ground_m)
        ny = 1 / math.sqrt(1 + slope**2)
        nx = -slope * ny
        feet[leg, NORMAL_X], feet[leg, NORMAL_Y] = nx, ny
        feet[leg, GAP] = max((y_m + ry - height_m) * ny - SKIN_M, 0.0)
        feet[leg, ARM_UP] = (rx - centre_x) * ny - (ry - centre_y) * nx
        feet[leg, ARM_ALONG] = -(rx - centre_x) * nx - (ry - centre_y) * ny
        feet[leg, LEVER_UP], feet[leg, LEVER_ALONG] = side * (rx * ny - ry * nx), -side * (rx * nx + ry * ny)
        feet[leg, PUSH] = feet[leg, RUB] = 0.0
    free = after[2] * FPS / HALF_WIDTH_M, after[3] * FPS / HALF_HEIGHT_M, after[5] * FPS / 20
    vx, vy, spin = free
    for _ in range(MOST_PASSES):
        last = vx, vy, spin
        for leg in range(2):
            vx, vy, spin = _resolve(feet, leg, before[8 + leg], vx, vy, spin)
        if abs(vx - last[0]) + abs(vy - last[1]) + abs(spin - last[2]) < SETTLED:
            break
    turn = (spin - free[2]) / FPS
    after[0] += ((vx - free[0]) / FPS + turn * centre_y) / HALF_WIDTH_M
    after[1] += ((vy - free[1]) / FPS - turn * centre_x) / HALF_HEIGHT_M
    after[2], after[3], after[5] = vx * HALF_WIDTH_M / FPS, vy * HALF_HEIGHT_M / FPS, spin * 20 / FPS
    after[4] += turn
    for leg in range(2):
        after[6 + leg] = feet[leg, PUSH] > 0 or feet[leg, RATE] > 0
        after[8 + leg] = min(max(before[8 + leg] + feet[leg, RATE] / FPS, 0.0), MOST_FOLD)


@njit(cache=True, nogil=True, inline="always")
def unfold(rows: Array, index: int) -> None:
    """A step of both legs, far from the ground. Gymnasium starts them a little folded."""
    for column in (8, 9):
        rows[index, column] = max(rows[index, column] - UNFOLDING_RATE / FPS, 0.0)


@njit(cache=True, nogil=True, inline="always")
def _resolve(
    feet: Array, leg: int, fold: float, vx: float, vy: float, spin: float
) -> tuple[float, float, float]:
    """One Gauss-Seidel pass over a foot. Where the leg's motor cannot stop the foot, the leg folds."""
    nx, ny, arm, lever = feet[leg, NORMAL_X], feet[leg, NORMAL_Y], feet[leg, ARM_UP], feet[leg, LEVER_UP]
    rate = -min(UNFOLDING_RATE, fold * FPS)
    rising = vx * nx + vy * ny + spin * arm + rate * lever
    if feet[leg, GAP] > 0.005:  # Box2D pushes only from the step after a foot comes down; till then it folds
        sinking = max(-rising - feet[leg, GAP] * FPS, 0.0)
        feet[leg, RATE] = rate + (lever > LEAST_LEVER_M) * sinking / max(lever, 0.3)
        return vx, vy, spin
    softness = 1 / MASS_KG + arm**2 / INERTIA
    needed = push = max(feet[leg, PUSH] - rising / softness, 0.0)
    if lever > LEAST_LEVER_M and fold < MOST_FOLD:
        push = min(needed, (LEG_TORQUE / FPS - feet[leg, RUB] * feet[leg, LEVER_ALONG]) / lever)
        rate += (needed - push) * softness / lever
    change = push - feet[leg, PUSH]
    vx, vy, spin = vx + change * nx / MASS_KG, vy + change * ny / MASS_KG, spin + change * arm / INERTIA
    arm = feet[leg, ARM_ALONG]
    sliding = vx * ny - vy * nx + spin * arm + rate * feet[leg, LEVER_ALONG]
    rub = min(
        max(feet[leg, RUB] - sliding / (1 / MASS_KG + arm**2 / INERTIA), -FRICTION * push), FRICTION * push
    )
    change = rub - feet[leg, RUB]
    feet[leg, PUSH], feet[leg, RUB], feet[leg, RATE] = push, rub, rate
    return vx + change * ny / MASS_KG, vy - change * nx / MASS_KG, spin + change * arm / INERTIA


@njit(cache=True, nogil=True, fastmath=True)
def hull_contact(state: State, ground_m: Array) -> tuple[float, float]:
    """The hull's clearance in metres, and how violently it closes on the ground, in m/s."""
    x, y, vx, vy, angle, spin = state
    sin, cos = math.sin(angle), math.cos(angle)
    least, closing = 1e3, 0.0
    for across, up in HULL_CORNERS_M:
        for out in (-across, across):
            rx, ry = out * cos - up * sin, out * sin + up * cos
            height_m, slope = ground_at((x + 1) * HALF_WIDTH_M + rx, ground_m)
            clearance = y * HALF_HEIGHT_M + REST_HEIGHT_M + ry - height_m
            if clearance < least:
                least = clearance
                closing = max(FPS * (slope * vx / HALF_WIDTH_M - vy / HALF_HEIGHT_M), 0.0) + 0.5 * abs(spin)
    return least, closing
