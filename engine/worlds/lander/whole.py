"""Questions in which someone flies on to the end: a change in a window, and a correction that holds."""

from collections.abc import Collection
from copy import copy
from dataclasses import asdict, replace
from functools import cached_property
from itertools import count
from typing import Any, cast

import numpy as np

from otherwise.engine.arrays import Array, Indices, Mask
from otherwise.engine.chance import FIRST_DRAWS, Luck, Trial, chance, luck
from otherwise.engine.problem import Score
from otherwise.engine.question import Question
from otherwise.engine.rollout import rollout
from otherwise.engine.rulebook import Rulebook
from otherwise.engine.simulator import Simulator
from otherwise.engine.worlds.lander import physics
from otherwise.engine.worlds.lander.branches import Box2DBranches, Ends, ModelBranches
from otherwise.engine.worlds.lander.crew import Crew
from otherwise.engine.worlds.lander.flight import RANKS, Flight
from otherwise.engine.worlds.lander.lander import Lander
from otherwise.engine.worlds.lander.problem import LanderProblem, RescueProblem
from otherwise.engine.worlds.lander.record import Record
from otherwise.engine.worlds.lander.simulators import Box2DSimulator

FAN, FAN_POINTS = 12, 40
OVERTIME = 250  # the steps that a search flies past the recording's end


class FlightProblem(LanderProblem):
    """The gain is the whole flight's. Its fast simulator, which the policy steers by, covers the window."""

    least_gain = 1.0

    @property
    def original(self) -> Flight:
        return self.record.flight

    def scored(self, whole: Flight) -> Flight:
        return whole

    @cached_property
    def alone(self) -> float:
        """What whoever flies on gains with no change, which is no credit to one."""
        if not self.crew.newcomer and self.record.exact:
            return 0.0
        free = copy(self)
        free.alone = 0.0
        return float(rollout(free, self.unchanged(), exact=True).gain[0])

    def score(self, trace: Any, actions: Array) -> Score:
        score = super().score(trace, actions)
        if not isinstance(trace, list):
            return score
        # Of a rebuilt flight, the recording's arm holds rewards that a changed one does not.
        missed = [self.record.reward_misses[self.record.shared(f, self.start + self.steps) :] for f in trace]
        gain = score.gain - [own.sum() for own in missed]
        faults = {"idle": (gain < self.alone + self.least_gain) | (score.distance == 0)}
        return replace(score, gain=gain, faults={**score.faults, **faults})

    def safe(self, flight: Flight) -> bool:
        """Whether it ends no worse than the recording, both as it was and as it is rebuilt."""
        worse = RANKS[flight.ending] < max(RANKS[self.original.ending], RANKS[self.record.ending])
        return not worse or np.array_equal(flight.actions, self.original.actions)

    def details(self, trace: list[Flight], actions: Array, governed: Indices, index: int) -> dict[str, Any]:
        alone = {"gain_without_change": self.alone} if self.crew.newcomer and self.controller else {}
        return super().details(trace, actions, governed, index) | alone

    def reason(self, refused: Collection[str]) -> str | None:
        if "guard" in refused and "touchdown" not in refused:
            return "Nothing better within your rules: the changes that earn more make the flight end worse."
        return super().reason(refused)

    def promise(self, plans: Array, starts: Indices) -> tuple[Array, Indices]:
        """On the model: what plans from step 0 are worth, flown on from their starts; and their last steps.

        The plans obey the rules already.
        """
        stops = np.array(self.record.flight.steps + OVERTIME)
        ends = Onward(self, self.record, starts, stops=stops, free=True).fly(plans)
        worth = ends.total - (self.settings.fuel_price - 1) * ends.fuel - self.hardness(ends.touchdown_speed)
        return worth - 100 * np.maximum(RANKS[self.record.flight.ending] - ends.rank, 0), ends.steps


class HoldProblem(RescueProblem):
    """The agent flies all of it but a hold or two. Rules and limits hold from the first step."""

    def __init__(
        self, question: Question, rulebook: Rulebook, crew: Crew, record: Record, given: Array
    ) -> None:
        super().__init__(question, rulebook, crew, record, given)
        self.controller = crew.controller(record)
        self.held = rollout(self, np.empty((1, 0, 2))).trace[0]
        self._base, self._pool, self._seeds = replace(record, flight=self.held), list[Lander](), count(1)

    def unchanged(self, copies: int = 1) -> Array:
        return super().unchanged(copies) * (np.nan if self.controller else 1)

    def simulator(self, exact: bool) -> Simulator:
        """With nobody flying it is the recording, which may be cut short."""
        steps = len(self.recorded) if self.controller else self.record.flight.steps
        return Box2DSimulator(self.record, self.before, steps)

    def trial(self, exact: bool, patience: int | None = None) -> Trial:
        """A search gives a flight up so many steps after both its plan's end and the recorded touchdown."""
        pool = self._pool if exact else None

        def merits(plans: Array, starts: Indices) -> Array:
            stops = None
            if patience is not None:
                planned = plans.shape[1] - np.isnan(plans[:, ::-1]).all(axis=2).argmin(axis=1)
                stops = np.maximum(planned, self.held.airborne_steps) + patience
            ends = Onward(self, self._base, starts, pool, stops).fly(plans, next(self._seeds))
            misses = 3 * np.maximum(np.abs(ends.x) - physics.PAD_REACH, 0) + ends.touchdown_speed
            near = (0.15 + 0.05 * ends.rank) / (1 + misses)
            return np.where(
                self._landed(ends), 1 + 0.4 / (1 + 2 * ends.touchdown_speed + 3 * np.abs(ends.x)), near
            )

        return merits

    def measured(self, plan: Array, start: int) -> dict[str, Any]:
        """The chances of landing without a plan and with it, and a few of those flights to be drawn."""
        plans = np.array([np.nan * plan, plan])
        onward = Onward(self, self._base, np.full(2 * FIRST_DRAWS, start), self._pool)
        ends = onward.fly(np.tile(plans, (FIRST_DRAWS, 1, 1)), next(self._seeds))
        paths, landed = np.array(cast(Box2DBranches, onward.branches).paths).round(3), self._landed(ends)
        points = np.linspace(0, ends.steps - start - 1, FAN_POINTS, dtype=int).T
        found: dict[str, Any] = {"fan": {}}
        for first, when in enumerate(("before", "after")):
            found[f"chance_{when}"] = chance(self.trial(exact=True), plans[first], start, landed[first::2])
            found["fan"][when] = [
                {"landed": bool(landed[n]), "path": paths[points[n], n].tolist()}
                for n in range(first, 2 * FAN, 2)
            ]
        return found

    def _landed(self, ends: Ends) -> Mask:
        return (ends.rank == RANKS["landed"]) & (ends.touchdown_speed <= self.settings.fastest_touchdown)

    @cached_property
    def luck(self) -> Luck:
        return luck(self.trial(exact=True), self.held.steps, 2, self.settings.accepts(self.held))

    def details(self, trace: list[Flight], actions: Array, governed: Indices, index: int) -> dict[str, Any]:
        return super().details(trace, actions, governed, index) | {"luck": asdict(self.luck), "holds": []}

    def reason(self, refused: Collection[str]) -> str:
        return self.needless or "No hold was found that lands it, within your rules and limits."


class Onward(LanderProblem):
    """Another problem's copies, which leave a flight at their own starts: with a pool, in Box2D."""

    def __init__(
        self,
        problem: LanderProblem,
        record: Record,
        starts: Indices,
        pool: list[Lander] | None = None,
        stops: Indices | None = None,
        free: bool = False,
    ) -> None:
        """`free` is without the rules."""
        first, stop = int(starts.min()), problem.start + len(problem.recorded)
        rulebook = Rulebook((), problem.rulebook.signals, np.asarray) if free else problem.rulebook
        super().__init__(problem.question, (first, stop), rulebook, problem.crew, problem.record)
        self.recorded = np.pad(problem.given, ((0, stop), (0, 0)))[first:stop]
        stops = np.minimum(stop if stops is None else stops, stop)
        self.branches: Simulator = (
            ModelBranches(record, starts, stops)
            if pool is None
            else Box2DBranches(record, starts, stops, pool)
        )

    def fly(self, plans: Array, seed: int | None = None) -> Ends:
        """`plans` count from step 0."""
        self.controller = self.crew.controller(self.record, seed)
        return rollout(self, plans[:, self.start :], seed=seed).trace

    def simulator(self, exact: bool) -> Simulator:
        return self.branches

    def score(self, trace: Any, actions: Array) -> Score:
        return Score(trace.total, np.zeros(len(actions)), np.zeros(len(actions)), {})
