"""The flight that answers are measured against, with its launch and how faithful that is."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.explanation import Arm
from otherwise.engine.worlds.lander import physics
from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.lander.flight import Ending, Flight, outcome, rows_in_air
from otherwise.engine.worlds.lander.lander import Lander, Snapshot
from otherwise.engine.worlds.lander.launch import Launch
from otherwise.engine.worlds.lander.model import flight as model

EXACT = 1e-4  # the largest difference in any signal that still counts as the same flight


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
    ending: Ending  # of the recording itself
    elsewhere: bool = False  # whether it was flown again in another world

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
        ending = flight.ending if exact else outcome(episode)
        return cls(
            launch, flight, kept * misses, kept * reward_misses, exact, float(errors.max()), in_flight, ending
        )

    def flown(self, launch: Launch, flight: Flight) -> "Record":
        """In another world."""
        none = np.zeros((flight.steps, 8))
        there = {"misses": none, "reward_misses": none[:, 0], "ending": flight.ending, "elsewhere": True}
        return replace(self, launch=launch, flight=flight, **there)  # type: ignore[arg-type]

    @cached_property
    def snapshots(self) -> list[Snapshot]:
        """Before each step."""
        lander, found = Lander(self.launch), []
        for main, side in self.flight.actions.tolist():
            found.append(lander.snapshot())
            lander.act(main, side)
        return found

    @cached_property
    def model_rows(self) -> Array:
        """The flight before each step, as the model holds one."""
        flight, rows = self.flight, np.zeros((self.flight.steps, model.COLUMNS))
        steps, angles = np.arange(flight.steps), np.array([moment.bodies[:, 2] for moment in self.snapshots])
        rows[:, :8] = flight.states[:-1]
        rows[:, 8:10] = (np.abs(angles[:, 1:] - angles[:, :1]) - physics.LEG_REST).clip(0)
        rows[:, model.GUST], rows[:, model.STEPS] = [moment.gust for moment in self.snapshots], steps
        rows[:, model.TOUCHED], rows[:, model.SPEED] = (
            steps > flight.airborne_steps,
            flight.touchdown_speed or 0,
        )
        rows[1:, model.FUEL] = np.cumsum(physics.fuel(flight.actions[:-1]))
        rows[1:, model.SHAPING] = np.cumsum(flight.rewards[:-1]) + rows[1:, model.FUEL]
        return rows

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

    def arm(self) -> Arm:
        return self.series(self.flight, self.flight.actions, 0)

    def series(self, flight: Flight, given: Array, trusted: int) -> Arm:
        """Of a whole flight, whose last actions were `given` more finely than Box2D takes them.

        The recording's misses apply up to the first change, and at least through so many steps.
        """
        observations, rewards = flight.observations.astype(np.float64), flight.rewards
        paid = self.shared(flight, trusted)
        seen = min(max(self.shared(flight, 0) + 1, paid), flight.steps, self.flight.steps)
        observations[:seen] += self.misses[:seen]
        observations[:, 6:] = observations[:, 6:].clip(0, 1)
        rewards[:paid] += self.reward_misses[:paid]
        actions = np.concatenate([flight.actions[: flight.steps - len(given)], given])
        return {"actions": actions, "observations": observations, "rewards": rewards}

    def shared(self, flight: Flight, trusted: int) -> int:
        """How many of a whole flight's first steps are as recorded, and at least so many."""
        steps = min(flight.steps, self.flight.steps)
        same = int(np.cumprod((flight.actions[:steps] == self.flight.actions[:steps]).all(axis=1)).sum())
        return min(max(same, trusted), steps)

    def drawn(self, actions: Array) -> Flight:
        """The flight of these actions, with its poses."""
        return Lander(self.launch, drawn=True).play(actions).flight()
