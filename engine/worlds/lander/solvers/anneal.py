"""Simulated annealing of a window's plan on the flight model."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.lander.commands import MAIN, SIDE
from otherwise.engine.worlds.lander.model.air import blocked, moved, state_at
from otherwise.engine.worlds.lander.model.moves import copy_rows, mutate, ruled, tolerance
from otherwise.engine.worlds.lander.model.stretch import Stretch
from otherwise.engine.worlds.lander.physics import MAIN_FUEL, SIDE_FUEL, throttle
from otherwise.engine.worlds.lander.settings import HARDNESS_PRICE

# A trail has a row before each step: the eight signals, then these running totals.
DISTANCE, FUEL, EDITS, DOUBTS = range(8, 12)
FORBIDDEN = 1e4  # the cost of each edit too many, and of each step cut off by the ground
SHELVES = 48


class Goal(NamedTuple):
    price: float  # of each unit of distance
    fuel_price: float
    touchdown_speed: float
    budget: float
    excess_price: float  # of each unit of distance over the budget
    max_edits: float


@njit(cache=True, nogil=True)
def anneal(
    stretch: Stretch, goal: Goal, plan: Array, rounds: int, heat: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The cheapest plan met in each of SHELVES equal parts of the budget, and its cost (inf for none)."""
    air, recorded, _, limits, bounds, prescribed = stretch
    start, gravity, ground_m, noise, drift = air
    steps = len(plan)
    shelves, costs = np.empty((SHELVES, steps, 2)), np.full(SHELVES, np.inf)
    trail = np.zeros((steps + 1, DOUBTS + 1))
    trail[0, :8] = start
    trial, kept, plan = trail.copy(), plan.copy(), plan.copy()
    cost, end, first, last = math.inf, steps, 0, 0
    for done in range(rounds):
        if done:
            first, last = mutate(plan, recorded, limits, end, rng)
        copy_rows(trail, trial, first, first + 1)
        reached, new_cost = steps, 0.0
        for t in range(first, steps):
            main, side, doubts = ruled(bounds, prescribed, plan, trial, t)
            after = moved(state_at(trial, t), main, side, noise[t, 0], noise[t, 1], gravity)
            for signal in range(6):
                trial[t + 1, signal] = after[signal] + drift[t, signal]
            main_power, side_power = throttle(main, side)
            change = math.sqrt((main - recorded[t, MAIN]) ** 2 + (side - recorded[t, SIDE]) ** 2)
            trial[t + 1, DISTANCE] = trial[t, DISTANCE] + change
            trial[t + 1, FUEL] = trial[t, FUEL] + MAIN_FUEL * main_power + SIDE_FUEL * abs(side_power)
            trial[t + 1, EDITS] = trial[t, EDITS] + (
                change > 0 and (main, side) == (plan[t, MAIN], plan[t, SIDE])
            )
            trial[t + 1, DOUBTS] = trial[t, DOUBTS] + doubts
            if blocked(trial[t + 1, 0], trial[t + 1, 1], trial[t + 1, 4], ground_m):
                reached, new_cost = t + 1, FORBIDDEN * (steps - t)
                break
        new_cost += _cost(goal, trial, reached)
        distance = trial[reached, DISTANCE]
        shelf = min(int(distance / (goal.budget + 1e-12) * SHELVES), SHELVES - 1)
        if distance <= goal.budget and trial[reached, EDITS] <= goal.max_edits and new_cost < costs[shelf]:
            costs[shelf] = new_cost
            copy_rows(plan, shelves[shelf], 0, steps)
        new_cost += goal.excess_price * max(distance - goal.budget, 0.0)
        if new_cost < cost + tolerance(heat, done / rounds, rng):
            cost, end = new_cost, reached
            copy_rows(trial, trail, first, reached + 1)
            copy_rows(plan, kept, first, last)
        else:
            copy_rows(kept, plan, first, last)
    return shelves, costs


@njit(cache=True, nogil=True, inline="always")
def _cost(goal: Goal, trail: Array, end: int) -> float:
    x, y, vx, vy, angle, _ = state_at(trail, end)
    speed = math.sqrt(vx**2 + vy**2)
    cost = 100 * (math.sqrt(x**2 + y**2) + speed + abs(angle)) + goal.fuel_price * trail[end, FUEL]
    cost += goal.price * trail[end, DISTANCE] + HARDNESS_PRICE * max(speed - goal.touchdown_speed, 0.0)
    return cost + 5 * trail[end, DOUBTS] + FORBIDDEN * max(trail[end, EDITS] - goal.max_edits, 0.0)
