"""Predicted behaviour after an intervention, beside that of virtual people who really adapt to it.

They maximise a known reward plus entropy in the glucose simulator, by policy gradient. They know more than
the bins show: the size of a meal, and whether they bolused lately. The fit sees their logs alone.

python benchmarks/preferences_simulator.py [--seed 0]
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import typer
from scipy.signal import lfilter

from otherwise.engine import (
    Misfire,
    RemoveAction,
    ShiftPayoff,
    intervene,
    panel_from_episodes,
    recover_preferences,
)
from otherwise.engine.arrays import Array, Indices
from otherwise.engine.preferences.outcomes import Outcome
from otherwise.engine.preferences.solving import log_softmax
from otherwise.engine.worlds.glucose.choices import ACTIONS, STATES, state_of
from otherwise.engine.worlds.glucose.cohort import cohort
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.settings import symmetric
from otherwise.engine.worlds.glucose.styles import live

ADULTS = [patient for name, patient in cohort().items() if name.startswith("adult")]
USUAL, SMALL, LARGE = (ACTIONS.index(name) for name in ("Usual basal", "Small bolus", "Large bolus"))
BASAL_SCALES, BOLUS_HOURS = np.array([0.2, 1, 1.8, 1, 1]), np.array([0, 0, 0, 1.5, 7])  # of the usual basal
EFFORT, RISK_WEIGHT, DISCOUNT = np.array([3.0, 0, 3, 3, 3]), 0.3, 0.95
TRACE, STEP, FEW = 0.9, 0.4, 30  # of the advantage's estimate; of the ascent; visits that count for half


@dataclass(frozen=True)
class World:
    payoff: Array  # of each action; minus infinity removes it
    failing: float = 0  # the share of large boluses that are not delivered


@dataclass(frozen=True)
class Lived:
    logs: list[GlucoseEpisode]
    states: Indices  # periods x people
    actions: Indices
    rewards: Array  # with the entropy

    @property
    def shares(self) -> Array:
        return np.bincount(self.actions.ravel(), minlength=len(ACTIONS)) / self.actions.size

    @property
    def welfare(self) -> float:
        return self.rewards.mean() / (1 - DISCOUNT)


def lived(logits: Array, world: World, copies: int, days: int, seed: int) -> Lived:
    people, rng, rows = ADULTS * copies, np.random.default_rng(seed), []
    basal_u_per_h = 60 * np.array([person.basal_u_per_min for person in people])
    log_policy = log_softmax(np.where(np.isinf(world.payoff), -np.inf, logits))

    def dose(glucose: Array, trend: Array, carbs_g: Array, since_bolus_min: Array) -> tuple[Array, Array]:
        state = 4 * state_of(glucose, trend, carbs_g) + 2 * (carbs_g > 35) + (since_bolus_min <= 120)
        action = (log_policy[state] + rng.gumbel(size=(len(people), len(ACTIONS)))).argmax(1)
        risk = 10 * symmetric(glucose) ** 2
        rows.append((state, action, world.payoff[action] - RISK_WEIGHT * risk - log_policy[state, action]))
        done = np.where((rng.random(len(people)) < world.failing) & (action == LARGE), USUAL, action)
        return BASAL_SCALES[done], BOLUS_HOURS[done] * basal_u_per_h

    return Lived(live(people, days, dose, rng), *map(np.array, zip(*rows, strict=True)))


def optimised(logits: Array, world: World, rounds: int, seed: int) -> Array:
    """Natural policy gradient. The mean of the later rounds evens out the sampling."""
    path, values = [], np.zeros(len(logits))
    for number in range(rounds):
        life = lived(logits, world, 8, 7, seed + number)
        states, cells = life.states[:-1], (life.states * len(ACTIONS) + life.actions)[:-1]
        for _ in range(8):
            errors = life.rewards[:-1] + DISCOUNT * values[life.states[1:]] - values[states]
            advantages = lfilter([1], [1, -DISCOUNT * TRACE], errors[::-1], axis=0)[::-1]
            values += _means(states, advantages, len(values), 1)
        logits = logits + STEP * _means(cells, advantages, logits.size, FEW).reshape(logits.shape).clip(-2, 2)
        path.append(log_softmax(logits))
    return np.mean(path[rounds // 2 :], axis=0)


def _means(groups: Indices, values: Array, size: int, damping: int) -> Array:
    return np.bincount(groups.ravel(), values.ravel(), size) / (
        np.bincount(groups.ravel(), minlength=size) + damping
    )


def main(seed: int = 0) -> None:
    seed *= 1000
    usual = World(-EFFORT)
    habit = optimised(np.tile(-EFFORT, (4 * len(STATES), 1)), usual, 60, seed)
    panel = panel_from_episodes(lived(habit, usual, 5, 14, seed + 100).logs)
    free, anchored = (recover_preferences(each, 1) for each in (panel, panel.anchored("Usual basal")))
    only = np.arange(len(ACTIONS))
    cases = {
        "Nothing": (free, ShiftPayoff(0), usual),
        "A: small bolus +1": (free, ShiftPayoff(1, SMALL), World(-EFFORT + (only == SMALL))),
        "A: large bolus -2": (free, ShiftPayoff(-2, LARGE), World(-EFFORT - 2 * (only == LARGE))),
        "B: half of large boluses fail": (anchored, Misfire(LARGE, USUAL, 0.5), replace(usual, failing=0.5)),
        "C: no large bolus": (free, RemoveAction(LARGE), World(np.where(only == LARGE, -np.inf, -EFFORT))),
        "C: no small bolus": (free, RemoveAction(SMALL), World(np.where(only == SMALL, -np.inf, -EFFORT))),
    }
    before, rows = lived(habit, usual, 20, 14, seed + 101), {}
    for name, (found, change, world) in cases.items():
        outcome = intervene(found, change)
        assert isinstance(outcome, Outcome)
        adapted, frozen = (
            lived(logits, world, 20, 14, seed + 101)
            for logits in (optimised(habit, world, 24, seed + 200), habit)
        )
        rows[name] = {
            "shares moved, %": 50 * abs(adapted.shares - before.shares).sum(),
            "error, predicted": 50 * abs(adapted.shares - outcome.after.action_shares[0]).sum(),
            "error, old habits": 50 * abs(adapted.shares - frozen.shares).sum(),
            "welfare, true": adapted.welfare - before.welfare,
            "welfare, predicted": outcome.welfare_change[0],
        }
    print(f"Shares before: {dict(zip(ACTIONS, before.shares.round(3).tolist(), strict=True))}")
    print(pd.DataFrame(rows).T.round(2).to_string())


if __name__ == "__main__":
    typer.run(main)
