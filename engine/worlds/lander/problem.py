"""Questions about a flight: the best change in a window, and a rescue. Arms run to the flight's end."""

from collections.abc import Collection, Sequence
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np

from otherwise.engine.arrays import Array, Indices
from otherwise.engine.explanation import Arm
from otherwise.engine.problem import Problem, Score
from otherwise.engine.question import Question, Window
from otherwise.engine.rollout import rollout
from otherwise.engine.rulebook import Rulebook
from otherwise.engine.simulator import Controller, Simulator
from otherwise.engine.worlds.lander import commands, physics
from otherwise.engine.worlds.lander.crew import Crew
from otherwise.engine.worlds.lander.flight import Flight, gain_split
from otherwise.engine.worlds.lander.model.air import Air, air_of
from otherwise.engine.worlds.lander.record import Record
from otherwise.engine.worlds.lander.settings import HARDNESS_PRICE, Settings
from otherwise.engine.worlds.lander.simulators import Box2DSimulator, ModelSimulator, ModelTrace

COASTING_STEPS = 250  # with the engines off, once the recorded actions have run out
EXACT_STEPS = 3000  # about what Box2D may spend on a frontier
# Commands that probes hold over a span, most telling first. NaN keeps the recorded one.
BROAD = ((0, 0), (1, np.nan), (0, np.nan), (np.nan, 0), (np.nan, -1), (np.nan, 1), (1, -1), (1, 1))
GENTLE = ((physics.LEAST_MAIN, np.nan), (np.nan, -physics.LEAST_SIDE), (np.nan, physics.LEAST_SIDE))
HELD = np.array([*BROAD, *GENTLE])
SPANS = ((0, 1), (0, 0.5), (0.5, 1), (0, 0.15), (0.85, 1))  # as shares of the window


class LanderProblem(Problem):
    """The gain is in the window alone. Limits hold from its start to the flight's end."""

    least_gain = 0.1

    def __init__(
        self, question: Question, window: Window, rulebook: Rulebook, crew: Crew, record: Record
    ) -> None:
        super().__init__(question, window, rulebook, crew.agent.controller())
        self.record, self.settings, whole = record, Settings(**question.settings), record.flight
        self.crew, self.controller, self.given = crew, crew.controller(record), whole.actions
        self.limited, self.horizon = self.settings.limited, self.steps
        self.before, self.flight = whole.between(0, self.start), whole.between(*window)
        # A recording that is cut short cuts the other arm short too, whoever flies.
        more = (physics.TIME_LIMIT if self.controller else COASTING_STEPS) * (whole.ending != "unfinished")
        more = np.clip(physics.TIME_LIMIT - whole.steps, 0, more)
        self.recorded = np.concatenate([whole.actions[self.start :], np.zeros((more, 2))])
        self.in_free_flight = not (self.flight.states[:, 6:].any() or self.flight.lost)
        # Each point is flown from step 0, and on until it ends, which a change in the air brings sooner.
        later = (whole.steps - self.start) // (3 if self.in_free_flight else 1)
        self.frontier_points = int(np.clip(EXACT_STEPS // (self.start + later + 1) - 2, 2, 9))
        self._restoring: Box2DSimulator | None = None

    @cached_property
    def air(self) -> Air:
        return air_of(self.record.launch, self.record.flight, self.start, self.steps)

    def simulator(self, exact: bool) -> Simulator:
        if exact:
            return Box2DSimulator(self.record, self.before, len(self.recorded))
        return self._restoring or ModelSimulator(self.air, self.flight)

    def in_box2d(self) -> Self:
        """The same problem, steered in Box2D: the model knows no contact but the recorded."""
        other = copy(self)
        other._restoring = simulator = Box2DSimulator(self.record, self.before, self.steps, restoring=True)
        simulator.reset(1)
        simulator.step(self.unchanged())
        other.flight = other.scored(simulator.trace()[0])
        return other

    def limit(self, actions: Array, first: int, stop: int) -> None:
        np.clip(actions[:, first:stop], *self._bounds, out=actions[:, first:stop])

    @cached_property
    def _bounds(self) -> Array:
        """A command past the engine's own range does no more, and stays as it is."""
        return np.where(
            np.abs(self.settings.limits) == 1, np.array([[-np.inf], [np.inf]]), self.settings.limits
        )

    def project(self, plans: Array) -> Array:
        return commands.project(
            np.ascontiguousarray(plans, np.float64), self.recorded[: self.steps], self.settings.limits
        )

    def probes(self) -> Array:
        share = (np.arange(self.steps) + 0.5) / self.steps
        inside = np.array([(low <= share) & (share < high) for low, high in SPANS])
        held = inside[:, None, :, None] & ~np.isnan(HELD)[:, None]
        return np.where(held, HELD[:, None], self.recorded[: self.steps]).reshape(-1, self.steps, 2)

    def score(self, trace: ModelTrace | list[Flight], actions: Array) -> Score:
        recorded = self.flight
        changes = np.hypot(*(actions[:, : self.steps] - self.recorded[: self.steps]).transpose(2, 0, 1))
        if isinstance(trace, ModelTrace):
            fuel = physics.fuel(actions).sum(axis=1) - recorded.fuel
            gain = (
                self._shaping(trace.states[:, -1])
                - self._shaping(recorded.states[-1])
                - self.settings.fuel_price * fuel
            )
            if recorded.touchdown is None and not recorded.lost:
                gain[trace.blocked & changes.any(axis=1)] -= (
                    100  # the model cannot tell what a contact brings
                )
            return Score(gain, changes.sum(axis=1), np.zeros(len(gain)), {})
        flights = [self.scored(flight) for flight in trace]
        gain = np.array([self._worth(flight) for flight in flights]) - self._worth(self.original)
        distance = np.array(
            [own[: whole.steps - self.start].sum() for own, whole in zip(changes, trace, strict=True)]
        )
        judged = self.settings.touchdown_speed is not None and actions.shape[1] == len(self.recorded)
        faults = {"touchdown": ~np.array([self._softer(flight) for flight in trace])} if judged else {}
        return Score(gain, distance, np.array([self.safe(flight) for flight in flights]) - 1.0, faults)

    @property
    def original(self) -> Flight:
        return self.flight

    def scored(self, whole: Flight) -> Flight:
        """The part of a flight that the goal covers."""
        return whole.between(self.start, self.start + self.steps)

    def safe(self, flight: Flight) -> bool:
        """Whether, in the window, it is lost no sooner than the recording."""
        return not flight.lost or (self.flight.lost and flight.steps >= self.flight.steps)

    def _softer(self, whole: Flight) -> bool:
        was = max(self.record.flight.touchdown_speed or np.inf, self.settings.fastest_touchdown)
        return not whole.lost and (whole.touchdown_speed or np.inf) < was

    def _shaping(self, states: Array) -> Array:
        speed, position = physics.speed(states), np.hypot(states[..., 0], states[..., 1])
        return -100 * (position + speed + np.abs(states[..., 4])) - self.hardness(speed)

    def hardness(self, speed: Array) -> Array:
        return HARDNESS_PRICE * np.maximum(speed - self.settings.fastest_touchdown, 0)

    def _worth(self, flight: Flight) -> float:
        """A softer touchdown is paid for at the touchdown or, before one, at the window's end."""
        hardness = self.hardness(physics.speed(flight.states[flight.airborne_steps]))
        return float(flight.result(self.settings.fuel_price).total - hardness)

    def arms(self, trace: list[Flight], actions: Array, chosen: Sequence[int]) -> tuple[Arm, list[Arm]]:
        whole = [
            self.record.series(trace[i], actions[i, : trace[i].steps - self.start], self.start + self.steps)
            for i in chosen
        ]
        return self.record.arm(), [
            {name: series[self.start :] for name, series in arm.items()} for arm in whole
        ]

    def details(self, trace: list[Flight], actions: Array, governed: Indices, index: int) -> dict[str, Any]:
        record, whole, after = self.record, trace[index], self.scored(trace[index])
        flights = {"original": record.flight, "counterfactual": whole}
        return {
            "safe": self.safe(after),
            "after": self.crew.after if self.controller else "recorded",
            "agent_flew": self.crew.flew,
            "exact": record.exact,
            "caveat": record.caveat,
            "reconstruction_error": None if record.exact else record.error,
            "gain_split": gain_split(self.original, after),
            "fuel": {"original": self.original.fuel, "counterfactual": after.fuel},
            "ending": {arm: flight.ending for arm, flight in flights.items()},
            "return": {arm: flight.result().total for arm, flight in flights.items()},
            "touchdown_speed": {arm: flight.touchdown_speed for arm, flight in flights.items()},
            "becomes_crash": whole.lost and not record.flight.lost,
        }

    def reason(self, refused: Collection[str]) -> str | None:
        if "touchdown" in refused:
            return "A softer touchdown is not reached from this window: no change in it lands more gently."
        return (
            "Nothing better within your rules: the changes that help would crash the lander."
            * ("guard" in refused)
            or None
        )


class RescueProblem(LanderProblem):
    """The least change, anywhere, that comes to rest on the pad. It may fly on past the recording."""

    least_gain = -np.inf

    def __init__(
        self, question: Question, rulebook: Rulebook, crew: Crew, record: Record, given: Array
    ) -> None:
        """`given` is the episode's own actions, which in another world may outlast the flight."""
        steps = max(len(given), physics.TIME_LIMIT)
        super().__init__(question, (0, steps), rulebook, crew, record)
        self.controller, self.given = None, given.astype(np.float64)
        self.recorded = np.pad(self.given, ((0, steps - len(given)), (0, 0)))
        self.needless: str | None = None  # why there is nothing to rescue
        self.held: Flight = rollout(self, self.project(self.recorded[None])).trace[
            0
        ]  # to the rules and limits

    def resumed(self, flight: Flight, first: int, steps: int, controller: Controller | None = None) -> Self:
        """The same problem for so many steps from a step of another flight on."""
        other = copy(self)
        other.start, other.before, other.controller = first, flight.between(0, first), controller
        other.recorded = self.recorded[first : first + steps]
        other.steps = other.horizon = len(other.recorded)
        return other

    def simulator(self, exact: bool) -> Simulator:
        return super().simulator(exact=True)

    def score(self, trace: Any, actions: Array) -> Score:
        gain = np.array([flight.result().total for flight in trace]) - self.record.flight.result().total
        distance = np.array([commands.distance(flight.actions, self.given) for flight in trace])
        lost = np.array([bool(self.needless) or not self.settings.accepts(flight) for flight in trace])
        return Score(gain, distance, np.zeros(len(gain)), {"lost": lost})

    def safe(self, flight: Flight) -> bool:
        return not flight.lost or self.record.flight.lost

    def arms(self, trace: list[Flight], actions: Array, chosen: Sequence[int]) -> tuple[Arm, list[Arm]]:
        return self.record.arm(), [self.record.series(trace[i], trace[i].actions, 0) for i in chosen]

    def details(self, trace: list[Flight], actions: Array, governed: Indices, index: int) -> dict[str, Any]:
        bound = not np.array_equal(self.held.throttles, self.record.flight.throttles)
        return super().details(trace, actions, governed, index) | {
            "ending_if_held": self.held.ending if bound else None
        }

    def reason(self, refused: Collection[str]) -> str:
        return self.needless or "No rescue was found within your rules and limits."
