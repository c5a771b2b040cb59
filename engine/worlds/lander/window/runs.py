"""Copies of a window that advance together: on the flight model, or in Box2D."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.lander import physics
from otherwise.engine.worlds.lander.flight import Flight
from otherwise.engine.worlds.lander.lander import Lander
from otherwise.engine.worlds.lander.model.air import Air, advance
from otherwise.engine.worlds.lander.settings import HARDNESS_PRICE, Settings
from otherwise.engine.worlds.protocol import Outcome


@dataclass(frozen=True, eq=False)
class Judge:
    """The objective and the guard, beside the recorded flight through the window."""

    recorded: Flight
    settings: Settings

    def gain(self, flight: Flight) -> float:
        return self._worth(flight) - self._recorded_worth

    def safe(self, flight: Flight) -> bool:
        """Whether it is lost no sooner than the recording."""
        return not flight.lost or (self.recorded.lost and flight.steps >= self.recorded.steps)

    def gains_in_flight(self, ends: Array, fuel: Array) -> Array:
        """`gain`, for flights that meet the ground as the recording does, from their last states and fuel."""
        return self._shaping(ends) - self.settings.fuel_price * fuel - self._recorded_in_flight

    @cached_property
    def _recorded_worth(self) -> float:
        return self._worth(self.recorded)

    @cached_property
    def _recorded_in_flight(self) -> Array:
        return self._shaping(self.recorded.states[-1]) - self.settings.fuel_price * self.recorded.fuel

    def _shaping(self, states: Array) -> Array:
        speed, position = physics.speed(states), np.hypot(states[..., 0], states[..., 1])
        return -100 * (position + speed + np.abs(states[..., 4])) - self._hardness(speed)

    def _hardness(self, speed: Array | float) -> Array:
        return HARDNESS_PRICE * np.maximum(speed - self.settings.fastest_touchdown, 0)

    def _worth(self, flight: Flight) -> float:
        """A softer touchdown is judged at the touchdown or, before one, at the window's end."""
        hardness = self._hardness(physics.speed(flight.states[flight.airborne_steps]))
        return float(flight.result(self.settings.fuel_price).total - hardness)


class ModelRun:
    """Its trace is the states, copies x steps + 1 x signals."""

    def __init__(self, air: Air, judge: Judge, copies: int) -> None:
        self._air, self._judge, self._step = air, judge, 0
        self._states = np.repeat(judge.recorded.states[None], copies, axis=0)
        self._actions = np.empty((copies, judge.recorded.steps, 2))
        self._blocked = np.zeros(copies, bool)

    def observe(self) -> Array:
        return self._states[:, self._step]

    def advance(self, actions: Array) -> None:
        advance(self._air, self._states, np.ascontiguousarray(actions), self._step, self._blocked)
        self._actions[:, self._step : self._step + actions.shape[1]] = actions
        self._step += actions.shape[1]

    def outcome(self) -> Outcome:
        recorded = self._judge.recorded
        gain = self._judge.gains_in_flight(self._states[:, -1], physics.fuel(self._actions).sum(axis=1))
        if recorded.touchdown is None and not recorded.lost:
            # The model cannot tell what a contact would bring, so it expects the worst.
            changed = (self._actions != recorded.actions).any(axis=(1, 2))
            gain[self._blocked & changed] -= 100
        return Outcome(gain, np.zeros(len(gain)), self._states)


class BoxRun:
    """Its trace is a list of (lander, its flight through the window)."""

    def __init__(self, landers: Iterable[Lander], judge: Judge, misses: Array) -> None:
        self._landers: Sequence[Lander] = list(landers)
        self._judge, self._misses, self._step = judge, misses, 0

    def observe(self) -> Array:
        observations = np.array([lander.observation for lander in self._landers], np.float64).reshape(-1, 8)
        return observations + self._misses[self._step]

    def advance(self, actions: Array) -> None:
        for lander, own in zip(self._landers, actions, strict=True):
            lander.play(own)
        self._step += actions.shape[1]

    def outcome(self) -> Outcome:
        flights = [lander.flight() for lander in self._landers]
        gain = np.array([self._judge.gain(flight) for flight in flights])
        margin = np.array([self._judge.safe(flight) for flight in flights]) - 1.0
        return Outcome(gain, margin, list(zip(self._landers, flights, strict=True)))
