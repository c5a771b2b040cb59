"""The paper's lander windows, which start from Box2D's bodies in mid-flight."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from gymnasium.envs.box2d.lunar_lander import LunarLander

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.lander.lander import Lander
from otherwise.engine.worlds.lander.launch import Launch
from otherwise.engine.worlds.lander.world import LanderWorld

from .window import FIRST_STEP, Pilot, Window

EPISODE_STEPS = 250
WINDOWS_AN_EPISODE = 4


@dataclass(frozen=True, eq=False)
class LanderWindow(Window):
    world_name: ClassVar[str] = "lander"
    span: ClassVar[tuple[float, float]] = (-1.0, 1.0)
    settings: ClassVar[dict[str, Any]] = {"goal": "paper"}
    condition: ClassVar[str] = "abs(vx) < 0.18"
    fixed: ClassVar[str] = "0, 0"
    first: ClassVar[int] = 0

    bodies: Array  # [hull, leg, leg] x [x, y, angle, vx, vy, spin]
    ground_m: Array

    @classmethod
    def read(cls, row: pd.Series, steps: pd.DataFrame) -> Self:
        return cls(
            name=row.window,
            subject=str(row.gravity),
            observation=row["start_x":"start_leg1"].to_numpy(float),
            noise=steps[["noise0", "noise1"]].to_numpy(),
            actions=steps[["main", "side"]].to_numpy(np.float32).astype(float),
            bodies=row["hull_x":"leg1_spin"].to_numpy(float).reshape(3, 6),
            ground_m=row["ground0":].to_numpy(float),
        )

    @classmethod
    def record(cls, subject: str, pilot: Pilot, rng: np.random.Generator, steps: int) -> Iterator[Self]:
        launch = Launch.seeded(int(rng.integers(2**32)), float(subject))
        lander, starts = Lander(launch), []
        for first in range(FIRST_STEP, EPISODE_STEPS + steps, steps):
            starts.append(lander.follow(lambda _, observation: pilot(observation), first).snapshot())
        flight = lander.flight()
        airborne = [start for start in starts if start.step + steps < flight.airborne_steps]
        for number in rng.permutation(len(airborne))[:WINDOWS_AN_EPISODE]:
            first, bodies = airborne[number].step, airborne[number].bodies
            series = launch.noise[first : first + steps], flight.actions[first : first + steps]
            yield cls(
                f"{subject} at {first}", subject, flight.states[first], *series, bodies, launch.ground_m
            )

    @cached_property
    def world(self) -> LanderWorld:
        launch = Launch(float(self.subject), self.ground_m, self.noise, self.bodies)
        return LanderWorld.launched(launch, self.actions, self.name)

    def start(self, stock: bool = True) -> "GymnasiumRun":
        return GymnasiumRun(self)

    def distance(self, actions: Array) -> float:
        return float(np.linalg.norm(actions - self.actions[: len(actions)], axis=1).sum())

    def ruled(self, observation: Array) -> bool:
        return abs(observation[2]) < 0.18


class GymnasiumRun:
    """Gymnasium's own `step`. It shares no code with the engine's lander, which it checks."""

    def __init__(self, window: LanderWindow) -> None:
        self._env = env = LunarLander(continuous=True, gravity=float(window.subject))
        env.reset(seed=0)
        env.world.DestroyBody(env.moon)
        env.moon = env.world.CreateStaticBody()
        for edge in pairwise(zip(range(0, 21, 2), window.ground_m.tolist(), strict=True)):
            env.moon.CreateEdgeFixture(vertices=list(edge), density=0, friction=0.1)
        for body, motion in zip([env.lander, *env.legs], window.bodies.tolist(), strict=True):
            body.position, body.angle = motion[:2], motion[2]
            body.linearVelocity, body.angularVelocity = motion[3:5], motion[5]
        x, y, vx, vy, angle = window.observation[:5]
        env.prev_shaping = -100 * (np.hypot(x, y) + np.hypot(vx, vy) + abs(angle))
        draws = iter(window.noise.ravel().tolist())
        env.np_random = SimpleNamespace(uniform=lambda low, high: next(draws))
        self.observation, self.over = window.observation, False

    def step(self, action: Array) -> float:
        self.observation, reward, self.over, _, _ = self._env.step(np.asarray(action, np.float32))
        return float(reward)
