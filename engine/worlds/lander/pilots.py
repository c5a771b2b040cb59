"""Pilots, good and bad, and the episodes that they fly."""

from types import SimpleNamespace

import numpy as np
from gymnasium.envs.box2d.lunar_lander import heuristic
from numba import njit
from numpy.typing import NDArray
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt

from otherwise.engine.agent import Agent
from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError
from otherwise.engine.simulator import Controller
from otherwise.engine.validation import checked
from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.lander.lander import Lander, Pilot
from otherwise.engine.worlds.lander.launch import Launch
from otherwise.engine.worlds.lander.physics import TIME_LIMIT, throttle

CONTINUOUS = SimpleNamespace(
    unwrapped=SimpleNamespace(continuous=True)
)  # all that `heuristic` asks of an env
FLAWS = ("shaky", "late", "misjudging", "weak", "distracted", "aimless")


def autopilot(step: int, observation: NDArray) -> NDArray:
    """Gymnasium's own `heuristic`."""
    return heuristic(CONTINUOUS, observation)


def batched_autopilot(step: int, observations: Array) -> Array:
    """`autopilot` to the bit, for many at once."""
    x, y, vx, vy, angle, spin, *legs = observations.astype(np.float32).T
    down = legs[0] + legs[1] > 0
    turn = ((x * 0.5 + vx).clip(-0.4, 0.4) - angle) * 0.5 - spin
    rise = np.where(down, 0, (0.55 * np.abs(x) - y) * 0.5) - vy * 0.5
    return np.column_stack([rise * 20 - 1, np.where(down, 0, -turn * 20)]).clip(-1, 1).astype(np.float64)


def follower(path: Array, actions: Array) -> Controller:
    """Gives the recorded commands, steering back to the recorded observations; after them, the autopilot."""
    path, actions = np.array(path, np.float64, order="C"), np.array(actions, np.float64, order="C")

    def act(step: int, observations: Array) -> Array:
        if step >= len(actions):
            return batched_autopilot(step, observations)
        return _followed(np.array(observations, np.float64, order="C"), path[step], *actions[step])

    return act


@njit(cache=True, nogil=True)
def _followed(observations: Array, recorded: Array, main: float, side: float) -> Array:
    """A command that would fire its engine as the recorded one did stays as it was."""
    actions, usual = np.empty((len(observations), 2)), throttle(main, side)
    for row, seen in enumerate(observations):
        x, y, vx, vy, angle, spin = seen[:6] - recorded[:6]
        aloft = not (seen[6] or seen[7])
        rise = -20 * vy - 15 * y * aloft
        turn = 10 * (angle - min(max(0.5 * x + vx, -0.3), 0.3) + 2 * spin) * aloft
        own_main = min(max(min(max(main, -0.3), 1) + rise, -1), 1)
        own_side = min(max(min(max(side, -1), 1) + turn, -1), 1)
        own = throttle(own_main, own_side)
        actions[row] = main if own[0] == usual[0] else own_main, side if own[1] == usual[1] else own_side
    return actions


def pilot_of(agent: Agent) -> Pilot:
    return lambda step, observation: agent(observation[None])[0]


def flawed(pilot: Pilot, flaw: str, rng: np.random.Generator) -> Pilot:
    """The pilot with one of FLAWS, of a random size, and a slight tremor."""
    size = rng.uniform(0.2, 1)
    memory, tremor, seen = rng.uniform(0, 0.97), np.zeros(2), []
    shake = {"shaky": 2 * size, "aimless": 0.3 + 0.7 * size}.get(flaw, 0.2 * rng.random())
    bias = size * rng.normal(0, [0.3, 0.3, 0.1, 0.4, 0.1, 0.0, 0.0, 0.0]) * (flaw == "misjudging")
    lag, lapse = round(16 * size) * (flaw == "late"), rng.integers(10, 140)

    def act(step: int, observation: NDArray) -> NDArray:
        nonlocal tremor
        tremor = memory * tremor + np.sqrt(1 - memory**2) * rng.normal(0, shake, 2)
        seen.append(observation)
        action = np.array(pilot(step, seen[max(len(seen) - 1 - lag, 0)] + bias))
        if flaw == "weak":
            action[0] = min(action[0], 0.5 - 0.6 * size)
        if flaw == "aimless" or (flaw == "distracted" and 0 <= step - lapse < 90 * size):
            action[:] = 0
        return (action + tremor).clip(-1, 1)

    return act


class _Launching(BaseModel, allow_inf_nan=False):
    seed: NonNegativeInt
    gravity: float = Field(gt=-12, lt=0)
    wind: tuple[float, float] | None
    steps: PositiveInt


def fly(
    pilot: Pilot | Agent,
    seed: int,
    gravity: float = -10.0,
    wind: tuple[float, float] | None = None,
    name: str = "flight",
    steps: int = TIME_LIMIT,
) -> LanderEpisode:
    """The episode that Gymnasium would give. `wind` is its wind_power and turbulence_power."""
    launch = checked(
        _Launching, {"seed": seed, "gravity": gravity, "wind": wind, "steps": steps}, "The flight's"
    )
    seed, gravity, wind, steps = launch.seed, launch.gravity, launch.wind, launch.steps
    if not callable(pilot):
        raise InputError(
            "A pilot is an agent from `load_agent`, or a function of the step and the observation."
        )
    pilot = pilot_of(pilot) if isinstance(pilot, Agent) else pilot
    flight = Lander(Launch.seeded(seed, gravity, wind)).follow(pilot, min(steps, TIME_LIMIT)).flight()
    return LanderEpisode(name, seed, gravity, *flight.series, wind is not None, *(wind or ()))
