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
from otherwise.engine.worlds.lander.model.air import GUST_EFFECT, moved, near_ground, state_at
from otherwise.engine.worlds.lander.model.touchdown import SCRATCH, hull_contact, press, unfold
from otherwise.engine.worlds.lander.physics import (
    MAIN_FUEL,
    SIDE_FUEL,
    SIGNALS,
    TIME_LIMIT,
    throttle,
    throttles,
)
from otherwise.engine.worlds.lander.pilots import batched_autopilot
from otherwise.engine.worlds.lander.rebuild import wind_of
from otherwise.engine.worlds.lander.settings import Settings
from otherwise.engine.worlds.lander.world import LanderWorld

SAMPLE = ASSETS / "samples" / "lander" / "ppo-agent.csv", ASSETS / "agents" / "lander.safetensors"
Weather = tuple[float, tuple[float, float] | None]  # gravity, and the powers of wind and turbulence
STILL, GUST, WORTH, REWARD = range(10, 14)  # a flight's row holds these after its eight signals and two folds
STEPS_TO_SLEEP = 25
CLEARANCE_M = 0.02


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
    )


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
        self._launches, self._flights, self._step = launches, first[self._launch], 0
        return self._flights[:, :8].astype(np.float32)

    def step(self, rows: Indices, actions: Array) -> tuple[Array, Array, Mask]:
        self._step += 1
        return _step(self._flights, rows, actions, self._step - 1, self._launch, *self._launches)

    def endings(self) -> list[str]:
        return [ending_of(reward, x) for reward, x in self._flights[:, [REWARD, 0]].tolist()]


@lru_cache(maxsize=256)
def _start(seed: int, weather: Weather) -> tuple[Array, float, Array, Array, Array]:
    lander = Lander(launch := Launch.seeded(seed, *weather))
    row = np.array([*lander.state, *lander.folds, 0, 0, 0, 0])
    row[WORTH] = _worth(row)
    gusts = np.zeros((TIME_LIMIT, 6)) if launch.gusts is None else launch.gusts @ GUST_EFFECT
    return row, launch.gravity, launch.ground_m, launch.noise, gusts


@njit(cache=True, nogil=True, inline="always")
def _worth(row: Array) -> float:
    """Gymnasium's shaping."""
    away, speed = np.sqrt(row[0] ** 2 + row[1] ** 2), np.sqrt(row[2] ** 2 + row[3] ** 2)
    return -100 * (away + speed + abs(row[4])) + 10 * (row[6] + row[7])


@njit(cache=True, nogil=True)
def _step(
    flights: Array,
    rows: Indices,
    actions: Array,
    step: int,
    launches: Indices,
    gravities: Array,
    grounds_m: Array,
    noises: Array,
    gusts: Array,
) -> tuple[NDArray, Array, Mask]:
    seen, rewards, over = (
        np.empty((len(rows), 8), np.float32),
        np.empty(len(rows)),
        np.zeros(len(rows), np.bool_),
    )
    before, feet = np.empty(10), np.empty(SCRATCH)
    for place, row in enumerate(rows):
        launch, main, side = launches[row], float(actions[place, 0]), float(actions[place, 1])
        flight, ground_m = flights[row], grounds_m[launch]
        for column in range(10):
            before[column] = flight[column]
        draws = noises[launch, step, 0], noises[launch, step, 1]
        after, in_air = (
            moved(state_at(flights, row), main, side, *draws, gravities[launch]),
            flight[6] + flight[7] == 0,
        )
        for signal in range(6):
            flight[signal] = after[signal] + in_air * gusts[launch, int(flight[GUST]), signal]
        flight[GUST] += in_air
        wrecked = abs(flight[0]) >= 1
        if in_air and not near_ground(min(max(after[0], -1.0), 1.0), after[1], ground_m):
            unfold(flights, row)
        elif not wrecked:
            press(before, flight, ground_m, feet)
            wrecked = hull_contact(state_at(flights, row), ground_m)[0] < CLEARANCE_M
        main_power, side_power = throttle(main, side)
        still = abs(flight[2]) < 0.002 and abs(flight[3]) < 0.0013 and abs(flight[5]) < 0.014
        flight[STILL] = (flight[STILL] + 1) * (still and not in_air)
        worth = _worth(flight)
        rewards[place] = worth - flight[WORTH] - MAIN_FUEL * main_power - SIDE_FUEL * abs(side_power)
        flight[WORTH] = worth
        if wrecked or flight[STILL] >= STEPS_TO_SLEEP:
            rewards[place], over[place] = -100.0 if wrecked else 100.0, True
        flight[REWARD] = rewards[place]
        for signal in range(8):
            seen[place, signal] = flight[signal]
    return seen, rewards, over
