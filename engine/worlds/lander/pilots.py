"""Pilots, good and bad, and the episodes that they fly."""

from types import SimpleNamespace

import numpy as np
from gymnasium.envs.box2d.lunar_lander import heuristic
from numpy.typing import NDArray
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt

from otherwise.engine.agent import Agent
from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError
from otherwise.engine.validation import checked
from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.lander.lander import Lander, Pilot
from otherwise.engine.worlds.lander.launch import Launch
from otherwise.engine.worlds.lander.physics import TIME_LIMIT

CONTINUOUS = SimpleNamespace(
    unwrapped=SimpleNamespace(continuous=True)
)  # all that `heuristic` asks of an env
FLAWS = ("shaky", "late", "misjudging", "weak", "distracted", "aimless")


def autopilot(step: int, observation: NDArray) -> NDArray:
    """Gymnasium's own `heuristic`."""
    return heuristic(CONTINUOUS, observation)


def batched_autopilot(step: int, observations: Array) -> Array:
    return np.array([autopilot(step, own) for own in observations.astype(np.float32)], np.float32).astype(
        np.float64
    )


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
