"""A family of sparing pilots, which keep a plan's commands until the lander strays. They draft rescues."""

import math

from numba import njit

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.lander.physics import LEAST_MAIN, LEAST_SIDE

# A pilot is a row of gains, each from 0 to 1.
MAIN_FROM, SIDE_FROM, TARGET, HOMING, DAMPING, LEAN, FLARE, FORESIGHT, TILT_SLACK, SIDE_POWER = range(10)
FINAL_SPEED, DARING, HEADROOM, SPEED_SLACK, MAIN_POWER, GAINS = range(10, 16)


@njit(cache=True, nogil=True, inline="always")
def steer(pilot: Array, trail: Array, t: int, steps: int, main: float, side: float) -> tuple[float, float]:
    """The commands at step t of a trail, given those of a plan that flew for so many `steps`."""
    x, y, vx, vy, angle, spin = trail[t, 0], trail[t, 1], trail[t, 2], trail[t, 3], trail[t, 4], trail[t, 5]
    down = trail[t, 6] + trail[t, 7] > 0
    if t >= pilot[SIDE_FROM] * steps:
        lean = (0.1 + 0.8 * pilot[LEAN]) * min(1.0, pilot[FLARE] + 5 * max(y, 0.0))
        wanted = 1.2 * pilot[HOMING] * (x + 0.4 * pilot[TARGET] - 0.2) + 2 * pilot[DAMPING] * vx
        miss = min(max(wanted, -lean), lean) - angle - (0.3 + 1.7 * pilot[FORESIGHT]) * spin
        slack = 0.02 + 0.5 * pilot[TILT_SLACK] ** 2
        if abs(miss) > slack and not down:
            power = max(-math.copysign(1.0, miss) * side, LEAST_SIDE, 2 * pilot[SIDE_POWER] - 0.5)
            side = -math.copysign(power, miss)
        elif side * miss > slack / 4 or (down and trail[t, 6] + trail[t, 7] == 2 and vy > -0.05):
            side = 0.0
    if t >= pilot[MAIN_FROM] * steps:
        height = y - 1.2 * pilot[HEADROOM] * max(abs(x) - 0.2, 0.0)
        fastest = math.sqrt(
            (0.03 + 0.35 * pilot[FINAL_SPEED]) ** 2 + 2 * pilot[DARING] ** 2 * max(height, 0.0)
        )
        excess = -vy - fastest - (0.0 if down else 2 * min(height, 0.0))
        if excess > 0 and abs(angle) < 1.4:
            main = max(main, LEAST_MAIN, 2 * pilot[MAIN_POWER] - 0.5)
        elif excess < -1.5 * pilot[SPEED_SLACK] ** 2 or (down and vy > 0):
            main = 0.0
    return main, side
