"""The flight that answers are measured against, with its launch and how faithful that is."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.explanation import Arm
from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.lander.flight import Flight, gain_split, rows_in_air
from otherwise.engine.worlds.lander.lander import Lander, Pilot
from otherwise.engine.worlds.lander.launch import Launch
from otherwise.engine.worlds.lander.physics import TIME_LIMIT

EXACT = 1e-4  # the largest difference in any signal that still counts as the same flight
COASTING_STEPS = 250


@dataclass(frozen=True, eq=False)
class Record:
    """What a rebuilt flight misses is added to both arms, so that unchanged actions give the recording."""

    launch: Launch
    flight: Flight  # the recorded actions, from the launch
    misses: Array  # steps x 8: the recorded observations, less the flight's
    reward_misses: Array
    exact: bool
    error: float  # the largest miss in position, speed or tilt
    error_in_flight: float

    @classmethod
    def of(cls, episode: LanderEpisode, launch: Launch) -> "Record":
        flight = Lander(launch).play(episode.actions).flight()
        misses = episode.observations[: flight.steps].astype(np.float64) - flight.observations
        errors = np.abs(misses[:, :6]).max(axis=1)
        exact = bool(
            launch.bodies is None and flight.steps == episode.steps and np.abs(misses).max() <= EXACT
        )
        reward_misses = episode.rewards[: flight.steps] - flight.rewards
        airborne = min(flight.airborne_steps + 1, rows_in_air(episode) or episode.steps)
        in_flight = float(errors[:airborne].max())
        kept = 0.0 if exact else 1.0
        return cls(launch, flight, kept * misses, kept * reward_misses, exact, float(errors.max()), in_flight)

    @property
    def caveat(self) -> str | None:
        """None for a flight that its seed reproduces."""
        if self.exact:
            return None
        how = "rebuilt from its observations, with the engine noise and the terrain beside the pad inferred"
        if self.launch.bodies is None:
            how = "only nearly what its seed gives"
        on_ground = f" and {self.error:.2g} on the ground" if self.error > self.error_in_flight else ""
        error = f"up to {self.error_in_flight:.2g} in the air{on_ground}"
        return f"Not exact: this flight is {how}; its error is {error}."

    def arm(self, stop: int) -> Arm:
        return self.tail(0, self.flight.between(0, stop))

    def tail(self, first: int, flight: Flight) -> Arm:
        """The series of a flight that starts at step `first`."""
        steps = slice(first, first + flight.steps)
        observations = flight.observations + self.misses[steps]
        observations[:, 6:] = observations[:, 6:].clip(0, 1)
        rewards = flight.rewards + self.reward_misses[steps]
        return {"actions": flight.actions, "observations": observations, "rewards": rewards}

    def rescued(self, flight: Flight) -> Arm:
        """The series of a whole flight. Only until its first change do the recording's misses apply."""
        shared = min(flight.steps, self.flight.steps)
        same = int(np.cumprod((flight.actions[:shared] == self.flight.actions[:shared]).all(axis=1)).sum())
        observations, rewards = flight.observations.astype(np.float64), flight.rewards
        observations[: min(same + 1, shared)] += self.misses[: min(same + 1, shared)]
        rewards[:same] += self.reward_misses[:same]
        return {"actions": flight.actions, "observations": observations, "rewards": rewards}

    def drawn(self) -> Flight:
        """The flight again, with its poses."""
        return Lander(self.launch, drawn=True).play(self.flight.actions).flight()

    def fly_on(self, lander: Lander, pilot: Pilot | None = None) -> Lander:
        """With a pilot, or the recorded actions and then none. It is cut short where the recording is."""
        steps, ended = self.flight.steps, self.flight.ending != "unfinished"
        if pilot:
            return lander.follow(pilot, max(steps, TIME_LIMIT * ended))
        coasting = np.zeros((COASTING_STEPS * ended, 2))
        return lander.play(self.flight.actions[lander.step :]).play(coasting)

    def details(self, whole: Flight, before: Flight, after: Flight) -> dict[str, Any]:
        """For a whole counterfactual flight, and both arms' stretches in the window."""
        flights = {"original": self.flight, "counterfactual": whole}
        return {
            "exact": self.exact,
            "caveat": self.caveat,
            "warning": None,
            "reconstruction_error": None if self.exact else self.error,
            "gain_split": gain_split(before, after),
            "fuel": {"original": before.fuel, "counterfactual": after.fuel},
            "ending": {arm: flight.ending for arm, flight in flights.items()},
            "return": {arm: flight.result().total for arm, flight in flights.items()},
            "touchdown_speed": {arm: flight.touchdown_speed for arm, flight in flights.items()},
            "becomes_crash": whole.lost and not self.flight.lost,
        }
