"""The small random edits that annealing makes to a plan, and how rules act on one."""

import math

import numpy as np
from numba import njit

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.lander.commands import MAIN, SIDE, projected
from otherwise.engine.worlds.lander.physics import LEAST_MAIN, LEAST_SIDE

DOUBTFUL = 1e-4  # so near a rule's threshold, Box2D may fall on the other side of it


@njit(cache=True, nogil=True)
def mutate(
    plan: Array, recorded: Array, limits: Array, end: int, rng: np.random.Generator
) -> tuple[int, int]:
    """Changes one or two commands before `end`, or a run of them. Returns the span of steps touched."""
    first = second = int(rng.random() * 2 * end)  # twice the step, plus the engine
    kind, length = rng.random(), 1
    if kind < 0.75:
        for _ in range(2 * end):  # favours commands that are already edited
            first = int(rng.random() * 2 * end)
            if plan[first // 2, first % 2] != recorded[first // 2, first % 2]:
                break
        if kind < 0.2:
            second = first
        elif kind < 0.4:
            second = 2 * min(max(first // 2 + int(rng.random() * 9) - 4, 0), end - 1) + first % 2
    elif kind > 0.96:
        length = min(2 + int(rng.random() ** 2 * 14), end - first // 2)
    for place in range(1 + (second != first)):
        start, engine = divmod(second if place else first, 2)
        choice, size = rng.random(), 2 * rng.random() - 1
        for t in range(start, start + length):
            wanted = _proposal(engine, plan[t, engine], recorded[t, engine], choice, size)
            plan[t, engine] = projected(engine, wanted, recorded[t, engine], limits)
    return min(first, second) // 2, max(first, second) // 2 + length


@njit(cache=True, nogil=True)
def _proposal(engine: int, current: float, recorded: float, choice: float, size: float) -> float:
    if choice < 0.3 and current != recorded:
        return recorded
    if choice < 0.55 and (current > 0 if engine == MAIN else abs(current) > 0.5):
        return min(max(current, -1.0), 1.0) + 0.6 * size**3
    if choice > 0.85:
        return 0.0
    least = LEAST_MAIN if engine == MAIN else LEAST_SIDE
    power = least if abs(size) < 0.55 else 1.0
    return power if engine == MAIN else math.copysign(power, size)


@njit(cache=True, nogil=True, inline="always")
def ruled(bounds: Array, prescribed: Array, plan: Array, trail: Array, t: int) -> tuple[float, float, int]:
    """The action at a step of a trail, and how many rules nearly hold or nearly do not."""
    doubts = 0
    for clause in range(len(bounds)):
        slack = math.inf
        for column in range(16):
            value = trail[t, column] if column < 8 else abs(trail[t, column - 8])
            slack = min(slack, value - bounds[clause, 0, column], bounds[clause, 1, column] - value)
        doubts += 1e-12 < abs(slack) < DOUBTFUL
        if slack >= 0:
            return prescribed[clause, t, MAIN], prescribed[clause, t, SIDE], doubts
    return plan[t, MAIN], plan[t, SIDE], doubts


@njit(cache=True, nogil=True, inline="always")
def copy_rows(source: Array, target: Array, start: int, stop: int) -> None:
    for row in range(start, stop):
        for column in range(source.shape[1]):
            target[row, column] = source[row, column]


@njit(cache=True, nogil=True, inline="always")
def tolerance(heat: float, share_done: float, rng: np.random.Generator) -> float:
    """By how much a move may raise the cost and still be taken."""
    return -heat * (1 - share_done) ** 2 * math.log(1 - rng.random())
