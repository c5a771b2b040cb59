"""Everything that decides a flight apart from its actions."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from Box2D import b2EdgeShape
from gymnasium.envs.box2d.lunar_lander import LunarLander

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.lander.physics import GROUND_X_M, TIME_LIMIT


@dataclass(frozen=True, eq=False)
class Launch:
    """A start, with the noise and wind that every flight from it meets.

    The start is Gymnasium's reset with `seed` or, where `bodies` is given, those bodies over `ground_m`.
    """

    gravity: float
    ground_m: Array  # the terrain's heights at x = 0, 2, ..., 20 m
    noise: Array  # steps x 2: the engines' uniform draws in [-1, 1]
    bodies: Array | None = None  # [hull, leg, leg] x [x, y, angle, vx, vy, spin], in Box2D's units
    gusts: Array | None = None  # [force, torque] for each step that starts with both legs in the air
    seed: int = 0
    wind: tuple[float, float] | None = None  # Gymnasium's wind_power and turbulence_power

    @classmethod
    def seeded(
        cls, seed: int, gravity: float, wind: tuple[float, float] | None = None, steps: int = TIME_LIMIT
    ) -> "Launch":
        env = _reset(seed, gravity, wind)
        ground_m = np.array([env.sky_polys[0][0][1], *(polygon[1][1] for polygon in env.sky_polys)])
        gusts = None if wind is None else gusts_from(int(env.wind_idx), int(env.torque_idx), steps) * wind
        return cls(gravity, ground_m, env.np_random.uniform(-1, 1, (steps, 2)), None, gusts, seed, wind)

    @property
    def terrain_m(self) -> Array:
        """11 x [x, y]; the pad is between points 4 and 6."""
        return np.column_stack([GROUND_X_M, self.ground_m])

    def build(self) -> LunarLander:
        """Gymnasium's environment, just before the first step."""
        env = _reset(self.seed, self.gravity, self.wind)
        if self.bodies is not None:
            env.world.DestroyBody(env.moon)
            env.moon = moon = env.world.CreateStaticBody()
            for edge in pairwise(self.terrain_m.tolist()):
                moon.CreateFixture(shape=b2EdgeShape(vertices=list(edge)), density=0, friction=0.1)
            place(env, self.bodies)
        return env


def gusts_from(wind_index: int, torque_index: int, steps: int) -> Array:
    """steps x 2: Gymnasium's pattern of wind and turbulence, at power 1."""

    def pattern(first: int) -> list[float]:
        indices = range(first, first + steps)
        return [math.tanh(math.sin(0.02 * index) + math.sin(math.pi * 0.01 * index)) for index in indices]

    return np.column_stack([pattern(wind_index), pattern(torque_index)])


def place(env: LunarLander, bodies: Array) -> None:
    for body, (x, y, angle, vx, vy, spin) in zip(env.drawlist, bodies.tolist(), strict=True):
        body.position, body.angle = (x, y), angle
        body.linearVelocity, body.angularVelocity = (vx, vy), spin


def _reset(seed: int, gravity: float, wind: tuple[float, float] | None) -> LunarLander:
    env = LunarLander(continuous=True, gravity=gravity, enable_wind=wind is not None)
    if wind is not None:
        env.wind_power, env.turbulence_power = wind
    env.reset(seed=seed)
    return env
