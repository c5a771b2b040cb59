"""The weeks replayed in one piece under other settings, with the pump and the person reacting."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from otherwise.engine.arrays import Array, Indices
from otherwise.engine.errors import Unanswerable
from otherwise.engine.problem import Score
from otherwise.engine.question import Question
from otherwise.engine.readers.agents import shipped_agent
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.glucose.actions import MEAL
from otherwise.engine.worlds.glucose.factual import Copies, Factual, ReactingCopies
from otherwise.engine.worlds.glucose.lows import LOW_MGDL, stretches
from otherwise.engine.worlds.glucose.patient import Patient
from otherwise.engine.worlds.glucose.problem import GlucoseProblem
from otherwise.engine.worlds.glucose.review.changes import Changes
from otherwise.engine.worlds.glucose.review.doses import Doses
from otherwise.engine.worlds.glucose.review.therapy import Therapy
from otherwise.engine.worlds.glucose.settings import Settings, deviation
from otherwise.engine.worlds.glucose.simulator import GlucoseSimulator, Trace
from otherwise.engine.worlds.glucose.twin import Twin
from otherwise.engine.worlds.glucose.world import GlucoseWorld

TREATMENT_G, TREATMENT_COST = 15, 0.6  # a treated low a day counts as this much mean risk
FEWEST_DAYS, LEAST_OF_DAY = 5, 0.4  # days, and the share of each for which glucose and insulin are known
# Lows come first: the more of an hour of the day is low, the more mean risk a point of time low is worth.
LOW_PRICES = (4, 12), (0.2, 0.9)
REBOUND_MIN, FEWEST_LOWS = 60, 5
_SOFT_MGDL = 6  # a reading counts as low by degrees, from this far over the limit to this far under


@dataclass(frozen=True, eq=False)
class Replay:
    """Sets of changes x bodies x rows, or x days. A day's figure is its share of the whole period's."""

    glucose: Array  # NaN where there is no reading
    gains: Array  # the fall in mean risk, with treated lows counted in
    worths: Array  # that, less the price of more time low
    more_low: Array  # points of time under the target
    more_treated: Array  # lows a day
    more_insulin_u: Array  # a day, for body 0 alone
    delivered: Array  # the actions, with body 0's reactions

    @property
    def drawn(self) -> slice:
        """The twin's ensemble, or a virtual patient's only body."""
        return slice(2 * (self.gains.shape[1] > 2), None)


class Weeks:
    def __init__(self, world: GlucoseWorld) -> None:
        if world.patient is None:
            raise Unanswerable(world.obstacle)
        self.world, self.steps, episode = world, world.steps, world.episode
        self.therapy: Therapy = {}
        self.read = np.isfinite(episode.sensor_mgdl[: self.steps])
        self.known = self.read & np.isfinite(episode.doses_u_per_min[: self.steps])
        dates = episode.times[: self.steps].astype("datetime64[D]")
        self.dates, day = np.unique(dates[self.known], return_inverse=True)
        self.shares = np.zeros((self.steps, len(self.dates)))  # of each row in its day's part of a mean
        self.shares[self.known, day] = 1 / self.known.sum()
        quarters = np.unique(np.flatnonzero(self.known) * episode.step_min // 15, return_index=True)[1]
        if (
            days := np.sum(np.bincount(day[quarters]) * max(episode.step_min, 15) >= LEAST_OF_DAY * 1440)
        ) < FEWEST_DAYS:
            raise Unanswerable(
                f"A review needs {FEWEST_DAYS} days on which glucose and insulin are both known, and these "
                f"files hold {days}. Export two weeks."
            )
        self.doses = Doses(world.imputed, world.patient.reactions)
        self.factual = Factual(world.imputed, world.patient, (0, self.steps), Settings())
        self.factual.patient = _snacking_as_seen(self.factual)
        hour, lows = self.doses.hours[: self.steps].astype(int), _lowness(self.factual.glucose[: self.steps])
        low, known = (np.bincount(hour, each, 24) for each in (100 * lows * self.known, self.known))
        self.low_percents = _around(low) / np.maximum(_around(known), 1)  # at each hour of the day
        self._low_prices = np.interp(self.low_percents, *LOW_PRICES)[hour]

    def asking(self, therapy: Therapy, settings: Settings) -> Self:
        """With these settings in force, and this goal and these limits. The body stays the person's own."""
        other = copy(self)
        other.therapy, other.factual = therapy, copy(self.factual)
        other.factual.settings = settings.model_copy(update={"sensitivity": 1, "absorption": 1})
        return other

    @property
    def settings(self) -> Settings:
        return self.factual.settings

    @property
    def background_u_per_min(self) -> Array:
        return self.factual.bodies.background_u_per_min[: self.world.episode.steps]

    def replay(self, candidates: Sequence[Changes], bodies: int = 1, rules: Sequence[str] = ()) -> Replay:
        """In the first so many of the twin's bodies."""
        basal = self.therapy.get("basal")
        scheduled = np.nan_to_num(basal.values[(2 * self.doses.hours).astype(int)]) if basal else np.zeros(1)
        lived = [self.doses.under(changes, scheduled, self.background_u_per_min) for changes in candidates]
        plans, standing = map(np.array, zip(*lived, strict=True))
        return self.play(plans, standing, bodies, rules)

    def play(self, plans: Array, standing: np.ndarray, bodies: int = 1, rules: Sequence[str] = ()) -> Replay:
        """Of n x rows x PARTS actions, and n x rows of STANDING."""
        steps, factual, step_min = self.steps, self.factual, self.doses.step_min
        plans, standing = plans[:, :steps], standing[:, :steps].copy()
        for name, most in (
            ("most_u_per_h", self.settings.max_basal_u_per_h),
            ("most_u", self.settings.max_bolus_u),
        ):
            standing[name] = 0 if most is None else max(most, 1e-9)
        problem = _Problem(self, standing, factual.everyone[:bodies], tuple(rules))
        played = rollout(problem, plans)
        trace, copies = played.trace, problem.living.copies
        glucose, recorded = trace.bodies[..., :steps], factual.glucose[:steps]
        treated = np.zeros(glucose.shape)
        if isinstance(copies, ReactingCopies):
            treated = copies.lanes.done[..., MEAL].reshape(glucose.shape) / TREATMENT_G
        more_treated = treated @ self.shares * 1440 / step_min
        risk = deviation(glucose, self.settings) ** 2 - deviation(recorded, self.settings) ** 2
        gains = -risk @ self.shares - TREATMENT_COST * more_treated
        low = 100 * (_lowness(glucose) - _lowness(recorded))
        worths = gains - (low * self._low_prices) @ self.shares
        more_u = copies.doses - factual.doses[:steps] + standing["background_u_per_min"]
        shown = np.where(self.known, glucose, np.where(self.read, recorded, np.nan))
        delivered = played.actions + (0 if trace.reactions is None else trace.reactions)
        return Replay(
            shown, gains, worths, low @ self.shares, more_treated, more_u @ self.shares * 1440, delivered
        )


def _around(hourly: np.ndarray) -> Array:
    return hourly + np.roll(hourly, 1) + np.roll(hourly, -1)


def _snacking_as_seen(factual: Factual) -> Patient:
    """With snacks that raise glucose no more than the recorded lows allow.

    Weeks hold dozens of lows. Were a snack taken to do more than it did, each that a change moves or spares
    would add a swing of its own, and no change would seem to help.
    """
    patient, imputed, reach = factual.patient, factual.imputed, REBOUND_MIN // factual.imputed.step_min
    if not isinstance(patient, Twin) or (reactions := patient.reactions) is None:
        return patient
    snack, glucose, steps = reactions.snacks[0], factual.glucose, len(factual.doses)
    low = imputed.sensor < snack["under_mgdl"]
    starts = np.array([start for start, _ in stretches(low, imputed.step_min)], int)
    starts = starts[np.diff(starts, prepend=-steps) > 4 * reach]
    if len(starts) < FEWEST_LOWS:
        return patient
    carbs_g, after = imputed.carbs_g[:steps].copy(), starts[:, None] + np.arange(reach + 1)
    carbs_g[starts] += snack["grams"]
    fed = Copies(imputed, factual.bodies_eating(carbs_g), factual.everyone[:1], 1, steps).dose(
        factual.doses[None]
    )
    modelled = np.median((factual.changed(fed)[0, 0] - glucose)[after].max(axis=1))
    rows = np.flatnonzero(low)[:, None] + np.arange(reach + 1)
    seen, snacks = np.median(glucose[rows].max(axis=1) - glucose[rows[:, 0]]), reactions.snacks.copy()
    snacks["rise_mgdl"] *= min(seen / max(modelled, 1), 1)
    return replace(patient, reactions=replace(reactions, snacks=snacks))


def _lowness(glucose_mgdl: Array) -> Array:
    return np.clip(0.5 + (LOW_MGDL - glucose_mgdl) / (2 * _SOFT_MGDL), 0, 1)


class _Living(GlucoseSimulator):
    standing: np.ndarray

    def reset(self, copies: int, seed: int | None = None) -> Array:
        observations = super().reset(copies, seed)
        if isinstance(self.copies, ReactingCopies):
            self.copies.lanes.standing[:] = self.standing
        return observations


class _Problem(GlucoseProblem):
    """The whole recording as one window, so that `rollout` holds it to the rules and the limits."""

    def __init__(self, weeks: Weeks, standing: np.ndarray, members: Indices, rules: tuple[str, ...]) -> None:
        factual, window = weeks.factual, (0, weeks.steps)
        rulebook = weeks.world.rulebook(rules)
        super().__init__(Question(kind="whatif"), window, rulebook, shipped_agent("glucose"), factual)
        self.living = _Living(factual, members, weeks.steps, 0 if factual.patient.reactions else None)
        self.living.standing = standing

    def simulator(self, exact: bool) -> GlucoseSimulator:
        return self.living

    def score(self, trace: Trace, actions: Array) -> Score:
        nothing = np.zeros(len(actions))
        return Score(nothing, nothing, nothing, {})
