"""Recording flights, with their seeds, as the plain lander table."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from numpy.typing import NDArray

from otherwise.engine.errors import InputError
from otherwise.engine.files import write_atomically
from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.lander.physics import SIGNALS

HEADER = f"seed,gravity,step,{','.join(SIGNALS)},main,side,reward"
WIND_HEADER = ",enable_wind,wind_power,turbulence_power"


def to_table(episodes: Iterable[LanderEpisode]) -> str:
    """The plain lander table, with the wind's columns where any episode has wind."""
    episodes = list(episodes)
    windy = any(episode.enable_wind for episode in episodes)
    lines = [HEADER + WIND_HEADER * windy + "\n"]
    for episode in episodes:
        for step, row in enumerate(zip(episode.observations, episode.actions, episode.rewards, strict=True)):
            lines.append(_line(episode.seed, episode, windy, step, *row))
    return "".join(lines)


def _line(
    seed: int | None, world: Any, windy: bool, step: int, observation: NDArray, action: NDArray, reward: Any
) -> str:
    cells = ["" if seed is None else seed, world.gravity, step, *observation, *action, float(reward)]
    cells += [int(world.enable_wind), world.wind_power, world.turbulence_power] * windy
    return ",".join(map(str, cells)) + "\n"


class RecordFlights(gymnasium.Wrapper):
    """`env = RecordFlights(env, "flights.csv")` adds each episode to that file when it ends.

    Wrap the lander itself, inside any wrapper that rescales observations, actions or rewards. A reset
    without a seed gets one from the lander's own generator, so a seeded run stays repeatable.
    """

    def __init__(self, env: gymnasium.Env, path: str | PathLike[str]) -> None:
        super().__init__(env)
        if not getattr(env.unwrapped, "continuous", False) or not hasattr(env.unwrapped, "wind_power"):
            raise InputError("RecordFlights needs LunarLander-v3 with continuous=True.")
        self._path, self._lines = Path(path), list[str]()
        header = f"{HEADER}{WIND_HEADER}\n".encode()
        if not self._path.exists():
            write_atomically(self._path, header)
        with self._path.open("rb") as table:
            if table.readline() != header:
                raise InputError(
                    f"{path}: exists, and was not written by RecordFlights; choose another name."
                )

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        self._write()
        self._seed = int(self.np_random.integers(2**63)) if seed is None else seed
        self._observation, info = self.env.reset(seed=self._seed, options=options)
        return self._observation, info

    def step(self, action: NDArray) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        action = np.asarray(action, np.float32)  # what is recorded is then what was flown
        observation, reward, over, cut, info = self.env.step(action)
        step = len(self._lines)
        self._lines.append(_line(self._seed, self.unwrapped, True, step, self._observation, action, reward))
        self._observation = observation
        if over or cut:
            self._write()
        return observation, reward, over, cut, info

    def close(self) -> None:
        self._write()
        super().close()

    def _write(self) -> None:
        with self._path.open("ab", buffering=0) as table:  # in one piece, as other landers may share the file
            table.write("".join(self._lines).encode())
        self._lines = []
