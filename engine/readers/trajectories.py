"""Episodes of a Gymnasium environment as a file holds them, before a world takes them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from otherwise.engine.errors import InputError
from otherwise.engine.readers import limits
from otherwise.engine.readers.environment import Environment

ONLOOKERS = (
    *("DataCollector", "HumanRendering", "Monitor", "OrderEnforcing", "PassiveEnvChecker"),
    *("EpisodeRecorder", "RecordEpisodeStatistics", "RecordFlights", "RecordVideo", "RenderCollection"),
)
WHAT_TO_RECORD = (
    "Record each step's observation, action and reward, and the seed given to reset(): "
    "Otherwise's RecordEpisodes or Minari's DataCollector does that."
)


@dataclass(frozen=True, eq=False)
class Trajectory:
    """The arrays are as stored, and not yet checked. There is one observation more than there are steps."""

    place: str  # for messages
    seed: int | None
    options: dict[str, Any]  # given to reset()
    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    terminations: np.ndarray
    truncations: np.ndarray
    instance: str = field(
        default="", kw_only=True
    )  # of the environment, where several were recorded together


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    format: str
    spec: dict[str, Any] | None  # Gymnasium's EnvSpec as JSON. Its entry point and wrappers name code to run.
    episodes: tuple[Trajectory, ...]
    env: Environment = field(default_factory=Environment)  # a file gives it names, and never its function

    @property
    def wrappers(self) -> list[Any]:
        return acting_wrappers(self.spec or {})


def acting_wrappers(spec: dict[str, Any]) -> list[Any]:
    """Those of a spec's wrappers that do more than look on, unchecked."""
    listed = spec.get("additional_wrappers")
    return [
        wrapper
        for wrapper in (listed if isinstance(listed, list) else ())
        if not isinstance(wrapper, dict) or wrapper.get("name") not in ONLOOKERS
    ]


def no_trajectory(name: str, cause: str) -> InputError:
    return InputError(f"{name}: {cause}, so it holds no trajectory. {WHAT_TO_RECORD}")


def too_long(name: str) -> InputError:
    return InputError(
        f"{name}: a recording may have at most {limits.EPISODES:,} episodes and {limits.ROWS:,} steps, "
        f"of {limits.BYTES // limits.MEGABYTE} MB in all."
    )


def seed(value: Any, place: str) -> int | None:
    """From an integer or its digits. A float beyond 2**53 has lost some, and would give another episode."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    if text in ("None", "nan", "", "-1"):
        return None
    if isinstance(value, float) and value < 2**53:
        text = text.removesuffix(".0")
    if not (text.isdecimal() and len(text) <= 40):
        raise InputError(f"{place}: the seed {text[:40]} is not a whole number with all its digits.")
    return int(text)
