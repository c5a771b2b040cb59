"""Whole flights in Box2D, within the rules and limits, from which a rescue is chosen."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.lander import commands, physics
from otherwise.engine.worlds.lander.flight import Flight
from otherwise.engine.worlds.lander.lander import Lander, Pilot
from otherwise.engine.worlds.lander.model.course import fixed_actions
from otherwise.engine.worlds.lander.pilots import autopilot
from otherwise.engine.worlds.lander.record import Record
from otherwise.engine.worlds.lander.settings import Settings
from otherwise.engine.worlds.rulebook import Rulebook

EXTRA_STEPS = 450  # that a drafted rescue may fly past the end of the unchanged flight


@dataclass(frozen=True, eq=False)
class Sortie:
    plan: Array  # horizon x 2: what is done wherever no rule holds
    flight: Flight  # from step 0
    saved: bool
    cost: float


class Sorties:
    """`best` is the cheapest so far that comes to rest on the pad, if any does."""

    def __init__(self, record: Record, settings: Settings, rulebook: Rulebook, recorded: Array) -> None:
        self.launch, self.settings, self.rulebook, self.recorded = record.launch, settings, rulebook, recorded
        self._record = record
        self.horizon = max(len(recorded), physics.TIME_LIMIT)
        self.fuel_price = max(settings.fuel_price - 1, 0.0)
        self._padded = np.pad(recorded, ((0, self.horizon - len(recorded)), (0, 0)))
        self._prescribed = fixed_actions(rulebook, self._padded)
        self.bound = bool(rulebook.rules) or settings.limited
        self.best: Sortie | None = None
        self.latest_start = -1  # of all the changes that saved it
        plan = commands.admit(self._padded[None], self._padded, settings.limits)[0]
        self.unchanged: Sortie = self._noted(plan, 0, self._play(Lander(self.launch), plan))
        self.last_step = min(self.unchanged.flight.steps + EXTRA_STEPS, self.horizon)

    @property
    def allowed(self) -> bool:
        """Whether the rules and limits let every engine fire as it was recorded."""
        return np.array_equal(self.unchanged.flight.throttles, self._record.flight.throttles)

    def without(self, side_engine: str) -> "Sorties":
        settings = self.settings.model_copy(update={"dead_engine": side_engine})
        return Sorties(self._record, settings, self.rulebook, self.recorded)

    def fly(self, plan: Array) -> Sortie:
        first = self.first_change(plan)
        lander = self._play(self.lander_at(first), plan)
        return self._noted(plan, first, lander)

    def take_over(self, first: int, patience: int) -> Sortie:
        """Gymnasium's autopilot flies from step `first`, for at most `patience` steps."""
        plan, limits = self.unchanged.plan.copy(), self.settings.limits

        def pilot(step: int, observation: NDArray) -> Array:
            wanted = autopilot(step, observation)
            for engine, recorded in enumerate(self._padded[step]):
                plan[step, engine] = commands.admitted(engine, wanted[engine], recorded, limits)
            return plan[step]

        lander = self.lander_at(first).follow(self._obeying(pilot), min(first + patience, self.horizon))
        return self._noted(plan, first, lander)

    def lander_at(self, step: int, sortie: Sortie | None = None) -> Lander:
        return Lander(self.launch).skip((sortie or self.unchanged).flight.actions[:step])

    def cost(self, flight: Flight) -> float:
        """Its distance, and its fuel where that has a higher price than usual."""
        return commands.distance(flight.actions, self.recorded) + self.fuel_price * flight.fuel

    def first_change(self, plan: Array) -> int:
        changed = np.flatnonzero((plan != self.unchanged.plan).any(axis=1))
        return int(changed.min(initial=self.unchanged.flight.steps - 1))

    def share_saved_under_other_noise(self, sortie: Sortie, flights: int) -> float:
        """The same commands, with new engine noise from the first change on."""
        first, rng = self.first_change(sortie.plan), np.random.default_rng(1)
        snapshot, noise = self.lander_at(first).snapshot(), self.launch.noise.copy()
        lander, before, saved = Lander(replace(self.launch, noise=noise)), sortie.flight.between(0, first), 0
        for _ in range(flights):
            noise[:] = rng.uniform(-1, 1, noise.shape)
            after = self._play(lander.restore(snapshot), sortie.plan).flight()
            saved += self.settings.accepts(before.then(after))
        return saved / flights

    def _play(self, lander: Lander, plan: Array) -> Lander:
        if not self.rulebook.rules:
            return lander.play(plan[lander.step :])
        return lander.follow(self._obeying(lambda step, _: plan[step]), self.horizon)

    def _obeying(self, pilot: Pilot) -> Pilot:
        def act(step: int, observation: NDArray) -> NDArray:
            seen = observation[None].astype(np.float64)
            rule = self.rulebook.first_holding(seen)[0]
            if rule < 0:
                return np.asarray(pilot(step, observation))
            if (table := self._prescribed[rule]) is not None:
                return table[step]
            assert self.rulebook.agent is not None
            return self.rulebook.agent(seen)[0]

        return act if self.rulebook.rules else pilot

    def _noted(self, plan: Array, start: int, lander: Lander) -> Sortie:
        flight = self.unchanged.flight.between(0, start).then(lander.flight()) if start else lander.flight()
        sortie = Sortie(plan, flight, self.settings.accepts(flight), self.cost(flight))
        if sortie.saved:
            self.best = min(self.best or sortie, sortie, key=lambda other: other.cost)
            self.latest_start = max(self.latest_start, start)
        return sortie
