"""Whole flights in Box2D, within the rules and limits, from which a rescue is chosen."""

from dataclasses import dataclass

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.lander import commands
from otherwise.engine.worlds.lander.flight import Flight
from otherwise.engine.worlds.lander.pilots import batched_autopilot
from otherwise.engine.worlds.lander.problem import RescueProblem

EXTRA_STEPS = 450  # that a drafted rescue may fly past the end of the unchanged flight


@dataclass(frozen=True, eq=False)
class Candidate:
    plan: Array  # horizon x 2: what is done wherever no rule holds
    flight: Flight
    saved: bool
    cost: float


class Candidates:
    """`best` is the cheapest so far that comes to rest on the pad, if any does."""

    def __init__(self, problem: RescueProblem) -> None:
        self.problem, self.settings, self.horizon = problem, problem.settings, problem.horizon
        self.fuel_price = max(self.settings.fuel_price - 1, 0.0)
        self.best: Candidate | None = None
        self.latest_start = -1  # of all the changes that saved it
        self.unchanged = self._noted(problem.project(problem.unchanged())[0], 0, problem.held)
        self.last_step = min(problem.held.steps + EXTRA_STEPS, self.horizon)

    def without(self, side_engine: str) -> "Candidates":
        problem, question = self.problem, self.problem.question
        question = question.but(settings=question.settings | {"dead_engine": side_engine})
        return Candidates(
            RescueProblem(question, problem.rulebook, problem.crew, problem.record, problem.given)
        )

    def fly(self, plan: Array) -> Candidate:
        first = self.first_change(plan)
        resumed = self.problem.resumed(self.unchanged.flight, first, self.horizon)
        return self._noted(plan, first, rollout(resumed, plan[None, first:]).trace[0])

    def take_over(self, first: int, patience: int) -> Candidate:
        """Gymnasium's autopilot flies from step `first`, for at most `patience` steps."""
        plan, recorded, limits = self.unchanged.plan.copy(), self.problem.recorded, self.settings.limits

        def sparing(step: int, observations: Array) -> Array:
            wanted = batched_autopilot(step, observations)[None]
            plan[step] = commands.project(wanted, recorded[step : step + 1], limits)[0, 0]
            return plan[step]

        resumed = self.problem.resumed(self.unchanged.flight, first, patience, sparing)
        return self._noted(plan, first, rollout(resumed, np.empty((1, 0, 2))).trace[0])

    def cost(self, flight: Flight) -> float:
        """Its distance, and its fuel where that has a higher price than usual."""
        return commands.distance(flight.actions, self.problem.given) + self.fuel_price * flight.fuel

    def first_change(self, plan: Array) -> int:
        changed = np.flatnonzero((plan != self.unchanged.plan).any(axis=1))
        return int(changed.min(initial=self.unchanged.flight.steps - 1))

    def share_saved_under_other_noise(self, plan: Array, flights: int) -> float:
        """The same commands, with new engine noise from the first change on."""
        resumed = self.problem.resumed(self.unchanged.flight, first := self.first_change(plan), self.horizon)
        return float(rollout(resumed, np.tile(plan[first:], (flights, 1, 1)), seed=1).allowed.mean())

    def _noted(self, plan: Array, start: int, flight: Flight) -> Candidate:
        candidate = Candidate(plan, flight, self.settings.accepts(flight), self.cost(flight))
        if candidate.saved:
            self.best = min(self.best or candidate, candidate, key=lambda other: other.cost)
            self.latest_start = max(self.latest_start, start)
        return candidate
