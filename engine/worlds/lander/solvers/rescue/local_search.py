"""One candidate rescue, improved on the flight model and proved in Box2D by turns."""

from collections.abc import Mapping

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.lander.lander import Lander
from otherwise.engine.worlds.lander.model.air import air_of
from otherwise.engine.worlds.lander.model.stretch import Stretch, stretch_of
from otherwise.engine.worlds.lander.physics import PAD_REACH
from otherwise.engine.worlds.lander.solvers.rescue.candidates import Candidate, Candidates
from otherwise.engine.worlds.lander.solvers.rescue.descent import Aim, Draft, anneal_descent, draft_descent
from otherwise.engine.worlds.lander.solvers.rescue.steering import GAINS

FAULT_PRICE = 100.0  # in distance
CAUTION_STEP = 0.7


class LocalSearch:
    """Its `draft` is a whole plan, which flies as `base` does before step `first`."""

    def __init__(self, candidates: Candidates, base: Candidate, first: int, seed: int = 0) -> None:
        self._candidates, self._base, self._first = candidates, base, first
        self._span = slice(first, max(candidates.last_step, base.flight.steps))
        lander = Lander(candidates.problem.record.launch).skip(base.flight.actions[:first])
        self._rng, self._folds = np.random.default_rng([first, seed]), lander.folds
        self._spent_before, self._caution = candidates.cost(base.flight.between(0, first)), 0.0
        self.draft = Draft(base.plan, base.flight.steps, base.cost, 0.0 if base.saved else 1.0)
        self.misses = 0  # proofs in a row that did not land
        self._learn_from(base)

    def redraft(self, effort: int, gains: Mapping[int, float] = {}, price: float = FAULT_PRICE) -> None:
        """Lets the best pilot that has these gains change the draft. `price` is that of a fault."""
        pinned = np.array([gains.get(gain, np.nan) for gain in range(GAINS)])
        plan, steps = self.draft.plan[self._span], max(self.draft.steps - self._first, 0)
        self._keep(draft_descent(*self._task(price), plan, steps, pinned, effort, self._rng))

    def anneal(self, effort: int, heat: float, price: float = FAULT_PRICE) -> None:
        """`heat` is a share of what the draft spends."""
        plan, spent = self.draft.plan[self._span], self.draft.spent
        heat *= min(spent + 1, 15 + 0.2 * spent)
        self._keep(anneal_descent(*self._task(price), plan, effort, heat, self._rng))

    def prove(self, effort: int) -> None:
        """Flies the draft in Box2D, and makes the next: bolder after a landing, and warier otherwise."""
        candidate = self._candidates.fly(self.draft.plan)
        self.misses = 0 if candidate.saved else self.misses + 1
        self._caution += CAUTION_STEP * (self.misses or -1)
        self._learn_from(candidate)
        self.anneal(effort, 0.006)
        if (annealed := self.draft).fault:
            self.redraft(effort)
            self.draft = min(annealed, self.draft, key=_cost)

    def _keep(self, draft: Draft) -> None:
        plan = self._base.plan.copy()
        plan[self._span] = draft.plan
        self.draft = Draft(plan, self._first + draft.steps, self._spent_before + draft.spent, draft.fault)

    def _task(self, price: float) -> tuple[Stretch, Aim, Array]:
        caution = self._caution
        aim = Aim(
            weight=price,
            clearance_m=0.005 + 0.015 * caution,
            reach=PAD_REACH - 0.017 - 0.006 * caution,
            tilt=0.55 * 0.9**caution,
            touchdown_speed=self._candidates.settings.fastest_touchdown * (0.97 - 0.01 * max(caution, -2)),
            fuel_price=self._candidates.fuel_price,
        )
        return self._stretch, aim, self._folds

    def _learn_from(self, candidate: Candidate) -> None:
        """Corrects the model to a real flight."""
        problem, first = self._candidates.problem, self._first
        flight = candidate.flight if candidate.flight.steps > first else self._base.flight
        air = air_of(problem.record.launch, flight, first, self._span.stop - first, feels_ground=True)
        self._stretch = stretch_of(air, problem.given[first:], problem, flight.states[first:])


def _cost(draft: Draft) -> float:
    return draft.spent + FAULT_PRICE * (draft.fault + 0.5 * (draft.fault > 0))
