"""A lander in Gymnasium's own Box2D world.

Gymnasium builds the world and we step it, which is over twice as fast as its `step` and lets the noise be
given. The tests hold the two equal to the bit.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from Box2D import b2Body
from numpy.typing import NDArray

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.lander.flight import Ending, Flight, ending_of
from otherwise.engine.worlds.lander.launch import Launch, place
from otherwise.engine.worlds.lander.physics import FPS, LEG_REST, kicks, to_signals

Pilot = Callable[[int, NDArray[np.float32]], Sequence[float] | NDArray]  # step, observation -> action


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A moment to return to. Box2D's solver keeps state of its own, so what follows is close, not exact."""

    step: int
    gust: int
    bodies: Array


class Lander:
    ending: Ending

    def __init__(self, launch: Launch, drawn: bool = False) -> None:
        self.launch, self._env = launch, launch.build()
        self._hull, self._legs = self._env.drawlist[0], self._env.drawlist[1:]
        self.step = self._gust = 0
        self.noise = launch.noise
        self._drawn = drawn
        self._begin()

    @property
    def observation(self) -> NDArray[np.float32]:
        return np.array(self.state, np.float32)

    @property
    def state(self) -> tuple[float, ...]:
        return self._states[-1]

    @property
    def flying(self) -> bool:
        return self.ending == "unfinished"

    @property
    def folds(self) -> Array:
        """How far each leg is turned up from where it rests, in radians."""
        return np.array([abs(leg.angle - self._hull.angle) - LEG_REST for leg in self._legs]).clip(0)

    def flight(self) -> Flight:
        """What has happened since the start, or the last `skip` or `restore`."""
        poses = np.array(self._poses)[:, :, :3] if self._drawn else None
        return Flight(np.array(self._states), np.array(self._actions).reshape(-1, 2), self.ending, poses)

    def skip(self, actions: Array) -> "Lander":
        """Play actions that are known not to end the flight, and keep no record of them."""
        for main, side in actions.tolist():
            self._move(main, side)
        self._begin()
        return self

    def play(self, actions: NDArray) -> "Lander":
        """Play actions, as float32, until they or the flight end."""
        for main, side in actions.astype(np.float32).tolist():
            if not (self.flying and self.act(main, side)):
                break
        return self

    def act(self, main: float, side: float) -> bool:
        """One step. Returns whether the flight goes on."""
        self._move(main, side)
        self._actions.append((main, side))
        self._note()
        if not self._hull.awake:
            self.ending = ending_of(100, self.state[0])
        elif self._env.game_over or abs(self.state[0]) >= 1:
            self.ending = ending_of(-100, self.state[0])
        return self.flying

    def follow(self, pilot: Pilot, until: int) -> "Lander":
        while self.flying and self.step < until:
            self.play(np.array([pilot(self.step, self.observation)]))
        return self

    def snapshot(self) -> Snapshot:
        return Snapshot(self.step, self._gust, np.array(list(self._bodies())))

    def restore(self, snapshot: Snapshot) -> "Lander":
        for body in self._env.drawlist:
            body.awake = False  # restarts its count of time at rest
            body.awake = True
        place(self._env, snapshot.bodies)
        self._env.world.Step(0, 0, 0)  # brings the contacts up to date
        self._env.game_over = False
        self.step, self._gust = snapshot.step, snapshot.gust
        self._begin()
        return self

    def _begin(self) -> None:
        self.ending = "unfinished"
        self._states: list[tuple[float, ...]] = []
        self._actions: list[tuple[float, float]] = []
        self._poses: list[list[tuple[float, ...]]] = []
        self._note()

    def _move(self, main: float, side: float) -> None:
        hull, gusts = self._hull, self.launch.gusts
        if gusts is not None and not (self._legs[0].ground_contact or self._legs[1].ground_contact):
            force, torque = gusts[self._gust].tolist()
            hull.ApplyForceToCenter((force, 0.0), True)
            hull.ApplyTorque(torque, True)
            self._gust += 1
        if main > 0 or abs(side) > 0.5:
            position, angle, draws = hull.position, hull.angle, self.noise[self.step].tolist()
            pushes = kicks(position.x, position.y, math.sin(angle), math.cos(angle), main, side, *draws)
            if main > 0:
                hull.ApplyLinearImpulse(*pushes[0], True)
            if abs(side) > 0.5:
                hull.ApplyLinearImpulse(*pushes[1], True)
        self._env.world.Step(1.0 / FPS, 180, 60)
        self.step += 1

    def _note(self) -> None:
        legs = float(self._legs[0].ground_contact), float(self._legs[1].ground_contact)
        self._states.append(to_signals(*_motion(self._hull)) + legs)
        if self._drawn:
            self._poses.append(list(self._bodies()))

    def _bodies(self) -> Iterable[tuple[float, ...]]:
        return map(_motion, self._env.drawlist)


def _motion(body: b2Body) -> tuple[float, float, float, float, float, float]:
    position, velocity = body.position, body.linearVelocity
    return position.x, position.y, body.angle, velocity.x, velocity.y, body.angularVelocity
