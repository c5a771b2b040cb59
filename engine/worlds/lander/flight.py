"""What happened in one flight, and the figures that follow from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.lander import physics
from otherwise.engine.worlds.lander.episode import LanderEpisode

Ending = Literal["landed", "landed off the pad", "crashed", "flew out of bounds", "unfinished"]
LAST_REWARDS = {"landed": 100.0, "landed off the pad": 100.0, "crashed": -100.0, "flew out of bounds": -100.0}
RANKS = {"landed": 3, "landed off the pad": 2, "unfinished": 1, "crashed": 0, "flew out of bounds": 0}
SAME_RETURN = 0.05  # a smaller difference does not show in one decimal


class Result(NamedTuple):
    """What a whole flight came to."""

    ending: Ending
    total: float  # its return

    def ends_worse_than(self, other: "Result") -> bool:
        return RANKS[self.ending] < RANKS[other.ending]

    def worse_than(self, other: "Result") -> bool:
        return self.ends_worse_than(other) or self.total <= other.total - SAME_RETURN

    def better_than(self, other: "Result") -> bool:
        """A wreck is never better, whatever it earned on the way."""
        return RANKS[self.ending] > 0 and other.worse_than(self) and not self.worse_than(other)


def ending_of(last_reward: float, x: float) -> Ending:
    if last_reward == 100:
        return "landed" if abs(x) <= physics.PAD_REACH else "landed off the pad"
    if last_reward == -100:
        return "flew out of bounds" if abs(x) >= 1 else "crashed"
    return "unfinished"


def fuel_burnt(actions: Array, ending: str) -> float:
    """In reward: 0.3 for a step of the main engine at full power. The step that ends a flight is free."""
    return float(physics.fuel(actions[:-1] if ending in LAST_REWARDS else actions).sum())


def outcome(episode: LanderEpisode) -> Ending:
    """How a recording ended, from its last row alone."""
    x, _, vx = episode.observations[-1, :3]
    return ending_of(episode.rewards[-1], x + vx / physics.HALF_WIDTH_M**2)


def rows_in_air(episode: LanderEpisode) -> int:
    """How many of a recording's observations come before the first with a leg down."""
    down = (episode.observations[:, 6:] > 0.5).any(axis=1)
    return int(down.argmax()) if down.any() else episode.steps


@dataclass(frozen=True, eq=False)
class Flight:
    states: Array  # steps + 1 x 8 signals: before each step, and after the last
    actions: Array  # steps x [main, side]
    ending: Ending
    poses: Array | None = None  # steps + 1 x [hull, leg, leg] x [x_m, y_m, angle], where it was asked for

    @property
    def steps(self) -> int:
        return len(self.actions)

    @property
    def observations(self) -> NDArray[np.float32]:
        return self.states[:-1].astype(np.float32)

    @property
    def throttles(self) -> Array:
        """steps x 2: the main engine's power, and a side engine's, negative for the left one."""
        return physics.throttles(self.actions)

    @property
    def lost(self) -> bool:
        return LAST_REWARDS.get(self.ending, 0) < 0

    @cached_property
    def parts(self) -> Array:
        """steps x [position, speed, tilt, fuel, touchdown], which sum to each step's reward."""
        parts = physics.reward_parts(self.states, self.actions)
        if self.ending in LAST_REWARDS and self.steps:
            parts[-1] = 0, 0, 0, 0, LAST_REWARDS[self.ending]
        return parts

    @property
    def rewards(self) -> Array:
        return self.parts.sum(axis=1)

    @property
    def series(self) -> tuple[NDArray[np.float32], NDArray[np.float32], Array]:
        """Observations, actions and rewards, as an episode holds them."""
        return self.observations, self.actions.astype(np.float32), self.rewards

    @cached_property
    def fuel(self) -> float:
        return fuel_burnt(self.actions, self.ending)

    def result(self, fuel_price: float = 1.0) -> Result:
        return Result(self.ending, float(self.rewards.sum() - (fuel_price - 1) * self.fuel))

    @cached_property
    def touchdown(self) -> int | None:
        """The step in which the lander first met the ground."""
        touching = np.flatnonzero(self.states[1:, 6:].any(axis=1))
        return int(touching[0]) if len(touching) else self.steps - 1 if self.ending == "crashed" else None

    @property
    def airborne_steps(self) -> int:
        return self.steps if self.touchdown is None else self.touchdown

    @property
    def free_steps(self) -> int:
        """Those in the air, short of one that loses the flight."""
        return min(self.airborne_steps, self.steps - self.lost)

    @property
    def touchdown_speed(self) -> float | None:
        """In the units of the signals vx and vy, on entering that step."""
        return None if self.touchdown is None else float(physics.speed(self.states[self.touchdown]))

    def between(self, start: int, stop: int) -> "Flight":
        ending = self.ending if stop >= self.steps else "unfinished"
        return Flight(self.states[start : stop + 1], self.actions[start:stop], ending)

    def then(self, later: "Flight") -> "Flight":
        states = np.concatenate([self.states[:-1], later.states])
        return replace(later, states=states, actions=np.concatenate([self.actions, later.actions]))


def gain_split(original: Flight, counterfactual: Flight) -> dict[str, float]:
    """The difference in return, by its source."""
    gains = counterfactual.parts.sum(axis=0) - original.parts.sum(axis=0)
    return dict(zip(physics.PARTS, gains.tolist(), strict=True))
