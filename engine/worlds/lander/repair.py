"""Fresh flights for trying and repairing an agent: in Gymnasium, and fast on the flight model."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import gymnasium
import numpy as np
from numba import njit
from numpy.typing import NDArray

from otherwise.engine.arrays import Array, Indices, Mask
from otherwise.engine.errors import InputError
from otherwise.engine.files import ASSETS
from otherwise.engine.repairing.task import Task
from otherwise.engine.validation import checked
from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.lander.flight import ending_of
from otherwise.engine.worlds.lander.lander import Lander
from otherwise.engine.worlds.lander.launch import Launch
from otherwise.engine.worlds.lander.model.air import GUST_EFFECT
from otherwise.engine.worlds.lander.model.flight import COLUMNS, FUEL, LAST, SHAPING, STEPS, fly_step
from otherwise.engine.worlds.lander.physics import SIGNALS, TIME_LIMIT, throttles
from otherwise.engine.worlds.lander.pilots import batched_autopilot
from otherwise.engine.worlds.lander.rebuild import wind_of
from otherwise.engine.worlds.lander.settings import Settings
from otherwise.engine.worlds.lander.world import LanderWorld

SAMPLE = ASSETS / "samples" / "lander" / "ppo-agent.csv", ASSETS / "agents" / "lander.safetensors"
Weather = tuple[float, tuple[float, float] | None]  # gravity, and the powers of wind and turbulence


def task(episodes: Sequence[LanderEpisode], settings: Mapping[str, Any]) -> Task:
    """Under the recordings' gravities and winds, or the settings'. To succeed is to rest on the pad."""
    if others := settings.keys() - {"gravity", "wind_power", "turbulence_power"}:
        raise InputError(
            f"Setting {min(others)}: new flights take only gravity, wind_power and turbulence_power."
        )
    asked = checked(Settings, settings)
    weathers = list(dict.fromkeys(_weather(episode, *asked.elsewhere) for episode in episodes))
    return Task(
        environments=[partial(_environment, *weather) for weather in weathers],
        steps=TIME_LIMIT,
        signals=SIGNALS,
        low=-np.ones(2),
        high=np.ones(2),
        rulebook=LanderWorld.rulebook,
        ending=lambda observations, rewards, _: ending_of(rewards[-1], observations[-1, 0]),
        successes=["landed"],
        good_return=400,
        things="flights",
        view=("x", "y"),
        throttles=throttles,
        autopilot=lambda observations: batched_autopilot(0, observations),
        model=lambda: ModelBatch(weathers),
        moments={
            "pass y = 0.5": lambda seen: _before(seen[:, 1] < 0.5),
            "touch down": lambda seen: _before(seen[:, 6] + seen[:, 7] > 0),
        },
        episode=lambda seed, *series: _episode(seed, *weathers[seed % len(weathers)], *series),
    )


def _before(holds: Mask) -> int | None:
    return max(int(holds.argmax()) - 1, 0) if holds.any() else None


def _episode(seed: int, gravity: float, wind: tuple[float, float] | None, *series: Any) -> LanderEpisode:
    observations, actions, rewards = series
    name = f"the new flight of seed {seed}"
    return LanderEpisode(name, seed, gravity, observations, actions, rewards, wind is not None, *(wind or ()))


def _weather(
    episode: LanderEpisode, gravity: float | None, power: float | None, turbulence: float | None
) -> Weather:
    usual = wind_of(episode) or (0.0, 0.0)
    wind = usual[0] if power is None else power, usual[1] if turbulence is None else turbulence
    return gravity or episode.gravity, wind if any(wind) else None


def _environment(gravity: float, wind: tuple[float, float] | None) -> gymnasium.Env:
    windy: dict[str, Any] = (
        {"enable_wind": True, "wind_power": wind[0], "turbulence_power": wind[1]} if wind else {}
    )
    return gymnasium.make(
        "LunarLander-v3", continuous=True, gravity=gravity, disable_env_checker=True, **windy
    )


class ModelBatch:
    def __init__(self, weathers: Sequence[Weather]) -> None:
        self._weathers = weathers

    def reset(self, seeds: Sequence[int]) -> Array:
        distinct, self._launch = np.unique(seeds, return_inverse=True)
        starts = [_start(seed, self._weathers[seed % len(self._weathers)]) for seed in distinct.tolist()]
        first, *launches = map(np.array, zip(*starts, strict=True))
        self._launches, self._flights = launches, first[self._launch]
        return self._flights[:, :8].astype(np.float32)

    def step(self, rows: Indices, actions: Array) -> tuple[Array, Array, Mask]:
        return _step(self._flights, rows, actions.astype(float), self._launch, *self._launches)

    def endings(self) -> list[str]:
        return [ending_of(reward, x) for reward, x in self._flights[:, [LAST, 0]].tolist()]


@lru_cache(maxsize=256)
def _start(seed: int, weather: Weather) -> tuple[Array, float, Array, Array, Array]:
    lander, row = Lander(launch := Launch.seeded(seed, *weather)), np.zeros(COLUMNS)
    row[:10] = *lander.state, *lander.folds
    gusts = np.zeros((TIME_LIMIT, 6)) if launch.gusts is None else launch.gusts @ GUST_EFFECT
    return row, launch.gravity, launch.ground_m, launch.noise, gusts


@njit(cache=True, nogil=True)
def _step(
    flights: Array,
    rows: Indices,
    actions: Array,
    launches: Indices,
    gravities: Array,
    grounds_m: Array,
    noises: Array,
    gusts: Array,
) -> tuple[NDArray, Array, Mask]:
    """`fly_step`, for flights that each have a launch of their own."""
    seen, rewards = np.empty((len(rows), 8), np.float32), np.empty(len(rows))
    for place, row in enumerate(rows):
        flight, launch, own = flights[row], launches[row], slice(place, place + 1)
        earned, draws = flight[SHAPING] - flight[FUEL], noises[launch, int(flight[STEPS]) :]
        fly_step(flights, rows[own], actions[own], draws, gravities[launch], grounds_m[launch], gusts[launch])
        rewards[place] = flight[SHAPING] - flight[FUEL] + flight[LAST] - earned
        for signal in range(8):
            seen[place, signal] = flight[signal]
    return seen, rewards, flights[:, LAST][rows] != 0
