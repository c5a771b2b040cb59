"""One window of a flight."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.explanation import Answer, Arm
from otherwise.engine.rules import Fixed
from otherwise.engine.worlds.lander import commands, words
from otherwise.engine.worlds.lander.flight import Flight
from otherwise.engine.worlds.lander.lander import Lander, Snapshot
from otherwise.engine.worlds.lander.launch import Launch
from otherwise.engine.worlds.lander.model.air import Air, air_of
from otherwise.engine.worlds.lander.model.course import prescribe
from otherwise.engine.worlds.lander.physics import LEAST_MAIN, LEAST_SIDE
from otherwise.engine.worlds.lander.record import Record
from otherwise.engine.worlds.lander.settings import Settings
from otherwise.engine.worlds.lander.window import learning, search
from otherwise.engine.worlds.lander.window.runs import BoxRun, Judge, ModelRun
from otherwise.engine.worlds.protocol import Rollout, Run
from otherwise.engine.worlds.trials import Trials

EXACT_STEPS = 3000  # about what Box2D may spend on a frontier

# Commands that probes hold over a span, most telling first. NaN keeps the recorded one.
BROAD = ((0, 0), (1, np.nan), (0, np.nan), (np.nan, 0), (np.nan, -1), (np.nan, 1), (1, -1), (1, 1))
HELD = np.array([*BROAD, (LEAST_MAIN, np.nan), (np.nan, -LEAST_SIDE), (np.nan, LEAST_SIDE)])
SPANS = ((0, 1), (0, 0.5), (0.5, 1), (0, 0.15), (0.85, 1))  # as shares of the window


@dataclass(frozen=True, eq=False)
class Cast:
    """Landers that rehearse the window again and again, without the flight before it."""

    landers: Sequence[Lander]
    snapshot: Snapshot
    judge: Judge


@dataclass(eq=False)
class LanderScene:
    least_gain = 0.1
    danger = "crash the lander"
    stakes = 5.0
    guard_price = 1.0

    record: Record
    settings: Settings
    first: int
    steps: int
    cast: Cast | None = None

    def __post_init__(self) -> None:
        self.launch: Launch = self.record.launch
        self.flight: Flight = self.record.flight.between(self.first, self.first + self.steps)
        self.recorded = self.flight.actions
        self.in_free_flight = not (self.flight.states[:, 6:].any() or self.flight.lost)
        # Each point is flown from step 0, and on until it ends, which a change in the air brings sooner.
        later = (self.record.flight.steps - self.first) // (3 if self.in_free_flight else 1)
        self.frontier_points = int(np.clip(EXACT_STEPS // (self.first + later + 1) - 2, 2, 9))
        self._judge, self._limits = Judge(self.flight, self.settings), self.settings.limits

    @cached_property
    def _air(self) -> Air:
        return air_of(self.launch, self.record.flight, self.first, self.steps)

    def start(self, copies: int, exact: bool = False) -> Run:
        misses = self.record.misses[self.first :]
        if exact:
            return BoxRun((self._at_start() for _ in range(copies)), self._judge, misses)
        if cast := self.cast:
            return BoxRun(
                (lander.restore(cast.snapshot) for lander in cast.landers[:copies]), cast.judge, misses
            )
        return ModelRun(self._air, self._judge, copies)

    def understudies(self, count: int) -> Cast:
        snapshot, landers = self._at_start().snapshot(), [Lander(self.launch) for _ in range(count)]
        recorded = landers[0].restore(snapshot).play(self.recorded).flight()
        return Cast(landers, snapshot, replace(self._judge, recorded=recorded))

    def _at_start(self) -> Lander:
        return Lander(self.launch).skip(self.record.flight.actions[: self.first])

    def admit(self, plans: Array) -> Array:
        return commands.admit(np.ascontiguousarray(plans, np.float64), self.recorded, self._limits)

    def distance(self, actions: Array) -> Array:
        change = actions - self.recorded
        return np.sqrt(change[..., 0] ** 2 + change[..., 1] ** 2).sum(axis=1)

    def prescribe(self, action: Fixed) -> Array:
        return prescribe(action, self.steps)

    def features(self, step: int, predicted: Rollout) -> Array:
        return learning.features(self._air, predicted.trace, self.recorded, step)

    def correct(self, step: int, corrections: Array) -> Array:
        return learning.corrected(self.recorded[step], corrections)

    def probes(self) -> Array:
        share = (np.arange(self.steps) + 0.5) / self.steps
        inside = np.array([(low <= share) & (share < high) for low, high in SPANS])
        held = inside[:, None, :, None] & ~np.isnan(HELD)[:, None]
        return np.where(held, HELD[:, None], self.recorded).reshape(-1, self.steps, 2)

    def search(self, trials: Trials, max_distance: float | None) -> None:
        search.search(self, trials, max_distance)

    def simplify(self, trials: Trials, max_edits: int, max_distance: float | None) -> Trials:
        """An edit is a step that differs from the recording, and that no rule governs."""
        simple = Trials(trials.dynamics)
        search.search(self, simple, max_distance, max_edits)
        return simple

    def original(self) -> Arm:
        return self.record.arm(self.first + self.steps)

    def answer(self, replayed: Rollout, index: int) -> Answer:
        lander, flight = replayed.trace[index]
        actions, original = replayed.actions[index, : flight.steps], self.record.flight
        whole = original.between(0, self.first).then(self.record.fly_on(lander).flight())
        warning, price = None, self.settings.fuel_price
        if np.any(actions != self.recorded[: flight.steps]):
            warning = words.warning(original, whole, None if flight.lost else "the recorded actions", price)
        sentence = words.changed(self.flight, replace(flight, actions=actions), self.first, price)
        details = self.record.details(whole, self.flight, flight) | {"sentence": sentence, "warning": warning}
        if warning:
            details["better"] = False  # whatever it gains in the window
        return Answer(
            gain=float(replayed.gain[index]),
            distance=commands.distance(actions, self.recorded),
            safe=bool(replayed.margin[index] >= 0),
            tail=self.record.tail(self.first, replace(flight, actions=actions)),
            governed=tuple(replayed.governed[index, : flight.steps].tolist()),
            summary=" ".join(filter(None, [sentence, warning, self.record.caveat])),
            details=details,
        )
