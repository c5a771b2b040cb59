"""Simulated annealing of a whole descent, down to rest, on the flight model with its legs."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.lander.commands import MAIN, SIDE, projected
from otherwise.engine.worlds.lander.model.air import moved, near_ground, state_at
from otherwise.engine.worlds.lander.model.moves import copy_rows, mutate, ruled, tolerance
from otherwise.engine.worlds.lander.model.stretch import Stretch
from otherwise.engine.worlds.lander.model.touchdown import FRICTION, SCRATCH, hull_contact, press, unfold
from otherwise.engine.worlds.lander.physics import FPS, HALF_WIDTH_M, MAIN_FUEL, SIDE_FUEL, throttle
from otherwise.engine.worlds.lander.solvers.rescue.steering import GAINS, steer

# A trail has a row before each step: the eight signals, both legs' folds, and then these.
# ROUGHNESS is 0 before the touchdown, and negative after one that was gentle enough.
SPENT, DOUBTS, STILL_STEPS, ROUGHNESS = range(10, 14)
STEPS_TO_SLEEP = 28  # Box2D needs half a second at rest
LEVEL = 0.1  # within this x, both feet are on the pad


class Aim(NamedTuple):
    weight: float  # in distance, of each unit of fault: about a metre, or a metre a second
    clearance_m: float  # that the hull must keep
    reach: float  # the largest x to rest at
    tilt: float  # the most at touchdown, as the model is less true of a landing on one leg
    touchdown_speed: float
    fuel_price: float  # in distance


class Draft(NamedTuple):
    plan: Array
    steps: int  # until its flight is decided
    spent: float
    fault: float  # 0 for a landing


@njit(cache=True, nogil=True)
def draft_descent(
    stretch: Stretch,
    aim: Aim,
    folds: Array,
    base: Array,
    steps: int,
    pinned: Array,
    effort: int,
    rng: np.random.Generator,
) -> Draft:
    """The best pilot's changes to a plan that flew for so many steps.

    Its gains are those that are `pinned`, and free where that is NaN. Effort counts steps of the model.
    """
    trail, feet, plan = _trail(stretch, folds), np.empty(SCRATCH), base.copy()
    pilot, best = rng.random(GAINS), Draft(base.copy(), steps, math.inf, 0.0)
    trial, cost, work = pilot.copy(), math.inf, 0
    while work < effort:
        for gain in range(GAINS):
            if not math.isnan(pinned[gain]):
                trial[gain] = pinned[gain]
            elif work < effort / 6:
                trial[gain] = rng.random()
            else:
                shift = (rng.random() < 0.2) * 0.6 * (2 * rng.random() - 1) ** 3
                trial[gain] = min(max(pilot[gain] + shift, 0.0), 1.0)
        copy_rows(base, plan, 0, len(base))
        bar = cost + tolerance(0.05 * min(cost, 200.0), work / effort, rng)
        end, fault, used = _fly(stretch, aim, plan, trail, 0, feet, bar, trial, steps)
        new_cost, work = trail[end, SPENT] + aim.weight * fault + trail[end, DOUBTS], work + used
        if new_cost < bar:
            cost, pilot, trial = new_cost, trial, pilot
            if cost < best.spent + aim.weight * best.fault:
                best = Draft(plan.copy(), end, trail[end, SPENT], fault)
    _forget_after(best, stretch)
    return best


@njit(cache=True, nogil=True)
def anneal_descent(
    stretch: Stretch, aim: Aim, folds: Array, plan: Array, effort: int, heat: float, rng: np.random.Generator
) -> Draft:
    """The cheapest plan met."""
    recorded, limits, paid_from = stretch.recorded, stretch.limits, stretch.recorded_steps
    trail, feet, no_pilot = _trail(stretch, folds), np.empty(SCRATCH), np.empty(0)
    trial, kept, plan = trail.copy(), plan.copy(), plan.copy()
    best, cost = Draft(plan.copy(), 0, math.inf, 0.0), math.inf
    first, last, end, work = 0, 0, len(plan), 0
    while work < effort:
        bar = cost + tolerance(heat, work / effort, rng)
        if work:
            first, last = mutate(plan, recorded, limits, end, rng)
            # Most moves spend more than any landing could repay, and need not be flown.
            more, same, work = 0.0, True, work + 4
            for t in range(first, last):
                if plan[t, MAIN] != kept[t, MAIN] or plan[t, SIDE] != kept[t, SIDE]:
                    more += _spending(plan[t, MAIN], plan[t, SIDE], recorded, t, paid_from, aim.fuel_price)
                    more -= _spending(kept[t, MAIN], kept[t, SIDE], recorded, t, paid_from, aim.fuel_price)
                    same = False
            if same or trail[end, SPENT] + more > bar:
                copy_rows(kept, plan, first, last)
                continue
        copy_rows(trail, trial, first, first + 1)
        reached, fault, used = _fly(stretch, aim, plan, trial, first, feet, bar, no_pilot, len(plan))
        new_cost, work = trial[reached, SPENT] + aim.weight * fault + trial[reached, DOUBTS], work + used
        if new_cost >= bar:
            copy_rows(kept, plan, first, last)
            continue
        cost, end = new_cost, reached
        copy_rows(trial, trail, first, end + 1)
        copy_rows(plan, kept, first, last)
        if cost < best.spent + aim.weight * best.fault:
            best = Draft(plan.copy(), end, trail[end, SPENT], fault)
    _forget_after(best, stretch)
    return best


@njit(cache=True, nogil=True)
def _forget_after(draft: Draft, stretch: Stretch) -> None:
    """Takes back the edits that come after the flight is decided."""
    for t in range(draft.steps, len(draft.plan)):
        for engine in range(2):
            recorded = stretch.recorded[t, engine]
            draft.plan[t, engine] = projected(engine, recorded, recorded, stretch.limits)


@njit(cache=True, nogil=True)
def _trail(stretch: Stretch, folds: Array) -> Array:
    trail = np.zeros((len(stretch.recorded) + 1, ROUGHNESS + 1))
    for column in range(10):
        trail[0, column] = stretch.air.start[column] if column < 8 else folds[column - 8]
    trail[0, ROUGHNESS] = -trail[0, 6] - trail[0, 7]
    return trail


@njit(cache=True, nogil=True, inline="always")
def _spending(main: float, side: float, recorded: Array, t: int, paid_from: int, fuel_price: float) -> float:
    main_power, side_power = throttle(main, side)
    fuel = fuel_price * (MAIN_FUEL * main_power + SIDE_FUEL * abs(side_power))
    if t >= paid_from:
        return math.sqrt(main_power**2 + side_power**2) + fuel
    return math.sqrt((main - recorded[t, MAIN]) ** 2 + (side - recorded[t, SIDE]) ** 2) + fuel


@njit(cache=True, nogil=True)
def _fly(
    stretch: Stretch,
    aim: Aim,
    plan: Array,
    trail: Array,
    first: int,
    feet: Array,
    bar: float,
    pilot: Array,
    steps: int,
) -> tuple[int, float, int]:
    """Fills the trail from step `first` until the flight is decided, or has spent more than `bar`.

    Returns that row, the fault and the effort. A pilot, unless it is empty, writes into the plan.
    """
    air, recorded, paid_from, limits, bounds, prescribed = stretch
    _, gravity, ground_m, noise, drift = air
    work = 1
    for t in range(first, len(plan)):
        if len(pilot):
            for engine, wanted in enumerate(steer(pilot, trail, t, steps, plan[t, MAIN], plan[t, SIDE])):
                plan[t, engine] = projected(engine, wanted, recorded[t, engine], limits)
        main, side, doubts = ruled(bounds, prescribed, plan, trail, t)
        after = moved(state_at(trail, t), main, side, noise[t, 0], noise[t, 1], gravity)
        in_air = trail[t, 6] + trail[t, 7] == 0
        for signal in range(6):
            trail[t + 1, signal] = after[signal] + in_air * drift[t, signal]
        for column in range(6, ROUGHNESS + 1):
            trail[t + 1, column] = trail[t, column]
        trail[t + 1, SPENT] += _spending(main, side, recorded, t, paid_from, aim.fuel_price)
        trail[t + 1, DOUBTS] += doubts
        work += 1
        if trail[t + 1, SPENT] > bar:
            return t + 1, 1.0, work
        if abs(after[0]) >= 1:
            leaving = 1 + 5 * abs(after[2]) + 5 * abs(after[3])
            return t + 1, 2 * _fault(aim, trail, t + 1, gravity, leaving), work
        if in_air and not near_ground(after[0], after[1], ground_m):
            unfold(trail, t + 1)
            continue
        work += 1 if in_air else 3
        press(trail[t], trail[t + 1], ground_m, feet)
        x, _, vx, vy, _, spin = state = state_at(trail, t + 1)
        clearance, closing = hull_contact(state, ground_m)
        legs_down = trail[t + 1, 6] + trail[t + 1, 7]
        if trail[t, ROUGHNESS] == 0 and (legs_down or clearance < aim.clearance_m):
            hard = max(math.hypot(trail[t, 2], trail[t, 3]) - aim.touchdown_speed, 0.0)
            askew = max(abs(trail[t, 4]) - aim.tilt, 0.0) + max(abs(trail[t, 5]) - 2 * aim.tilt, 0.0) / 3
            trail[t + 1, ROUGHNESS] = 10 * hard + 3 * askew or -1.0
        if clearance < aim.clearance_m:
            return t + 1, _fault(aim, trail, t + 1, gravity, 0.25 + closing), work
        still = legs_down == 2 and abs(vx) < 0.002 and abs(vy) < 0.0013 and abs(spin) < 0.014
        trail[t + 1, STILL_STEPS] = (trail[t, STILL_STEPS] + 1) * (still and main <= 0 and abs(side) <= 0.5)
        # With the recording over and no rule to fire an engine, a lander that is rising on its legs is safe.
        settling = t >= paid_from and len(bounds) == 0 and legs_down == 2 and vy >= 0 and abs(spin) < 0.1
        rest = _rest(x, vx, gravity)
        foregone = max(abs(x), abs(2 * rest - x)) < LEVEL or still or min(abs(x), abs(rest)) > 0.45
        if trail[t + 1, STILL_STEPS] >= STEPS_TO_SLEEP or (settling and foregone and _idle(plan, t)):
            return t + 1, _fault(aim, trail, t + 1, gravity, 0.0), work
    aloft = 5 * (abs(trail[-1, 1]) + abs(trail[-1, 2]) + abs(trail[-1, 3]))
    return len(plan), _fault(aim, trail, len(plan), gravity, 0.3 + aloft), work


@njit(cache=True, nogil=True, inline="always")
def _idle(plan: Array, t: int) -> bool:
    return plan[t, MAIN] <= 0 and abs(plan[t, SIDE]) <= 0.5


@njit(cache=True, nogil=True, inline="always")
def _rest(x: float, vx: float, gravity: float) -> float:
    """Where a slide on level ground would end."""
    return x + vx * abs(vx) * (FPS / HALF_WIDTH_M) ** 2 / (2 * FRICTION * -gravity) / HALF_WIDTH_M


@njit(cache=True, nogil=True, inline="always")
def _fault(aim: Aim, trail: Array, row: int, gravity: float, impact: float) -> float:
    """How far a flight that ends in this row is from a landing. Graded, so that annealing has a slope."""
    x, _, vx, _, angle, spin = state_at(trail, row)
    slide = _rest(x, vx, gravity) - x
    astray = max(abs(x + 0.3 * math.tanh(slide / 0.3)) - aim.reach, 0.0) * HALF_WIDTH_M
    askew = 3 * max(abs(angle + 0.3 * spin) - 0.45, 0.0) + 2 * max(abs(vx) - 0.4, 0.0)
    rough = max(trail[row, ROUGHNESS], 0.0)
    return impact + (impact > 0) * askew + astray + rough + 0.05 * (astray + rough > 0)
