"""Building an episode's environment. A file chooses among what is registered, and names no code to run."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from pydantic import BaseModel, PositiveInt

from otherwise.engine.errors import InputError
from otherwise.engine.readers.trajectories import acting_wrappers
from otherwise.engine.validation import checked
from otherwise.engine.worlds.gym.episode import GymEpisode

Factory = Callable[[], gymnasium.Env]

OWN = "Give the environment yourself, with --env FILE.py:NAME or, in Python, env=your_function"
# Gymnasium's own wrappers whose arguments are plain numbers.
HONOURED = {
    *("ClipAction", "DiscretizeAction", "RepeatAction", "RescaleAction", "StickyAction", "TimeLimit"),
    *("DelayObservation", "FilterObservation", "FlattenObservation", "FrameStackObservation"),
    *("MaxAndSkipObservation", "NormalizeObservation", "RescaleObservation", "ReshapeObservation"),
    *("TimeAwareObservation", "ClipReward", "NormalizeReward"),
}
LARGEST_COUNT = 10_000  # such as of skipped frames


class _Wrapper(BaseModel):
    name: str
    entry_point: str = ""
    kwargs: dict[str, Any] | None = None


class _Spec(BaseModel):
    id: str
    kwargs: dict[str, Any] = {}
    max_episode_steps: PositiveInt | None = None
    additional_wrappers: tuple[_Wrapper, ...] = ()


def factory_of(episode: GymEpisode) -> Factory:
    if episode.factory:
        return episode.factory
    name = episode.name
    if not episode.spec:
        raise InputError(f"{name}: does not say which environment it is of. {OWN}.")
    given = episode.spec | {"additional_wrappers": acting_wrappers(episode.spec)}
    spec = checked(_Spec, given, f"{name}: the environment's")
    if spec.id not in gymnasium.registry:
        raise InputError(f"{name}: is of {spec.id[:60]}, which Gymnasium has not registered. {OWN}.")
    wrappers = spec.additional_wrappers
    for wrapper in wrappers:
        if wrapper.name not in HONOURED or not wrapper.entry_point.startswith("gymnasium.wrappers."):
            raise InputError(
                f"{name}: was recorded through the wrapper {wrapper.name[:60]}, which a file may not ask "
                f"for. {OWN}."
            )
    registered = gymnasium.registry[spec.id]
    own = {key: value for key, value in spec.kwargs.items() if registered.kwargs.get(key, ...) != value}
    if own.get("render_mode"):  # no window; but some environments, if drawn, have more bodies
        own["render_mode"] = "rgb_array"
    for arguments in (own, *(wrapper.kwargs or {} for wrapper in wrappers)):
        if risky := [key for key, value in arguments.items() if not _plain(value)]:
            raise InputError(f"{name}: a file may not set the environment's {risky[0][:60]} so. {OWN}.")
    chosen = replace(registered, kwargs=registered.kwargs | own, max_episode_steps=spec.max_episode_steps)
    return partial(_wrapped, chosen, [(wrapper.name, wrapper.kwargs or {}) for wrapper in wrappers])


def _plain(value: Any) -> bool:
    """Text that could name a file or a module is not."""
    if isinstance(value, list | dict):
        return all(map(_plain, value.values() if isinstance(value, dict) else value))
    if isinstance(value, str):
        return re.fullmatch(r"[\w-]*", value) is not None
    return not isinstance(value, int) or abs(value) <= LARGEST_COUNT


def _wrapped(spec: EnvSpec, wrappers: list[tuple[str, Mapping[str, Any]]]) -> gymnasium.Env:
    env = gymnasium.make(replace(spec, disable_env_checker=True))
    for name, arguments in wrappers:
        env = getattr(gymnasium.wrappers, name)(env, **arguments)
    return env


def made(factory: Factory, name: str) -> gymnasium.Env:
    try:
        env = factory()
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, gymnasium.error.DependencyNotInstalled) and "mujoco" in str(error).lower():
            raise InputError(f'{name}: needs MuJoCo. In the checkout, run: pip install ".[mujoco]"') from None
        raise InputError(f"{name}: the environment cannot be made: {error!r}.") from error
    if not isinstance(env, gymnasium.Env):
        raise InputError(f"{name}: the function must return one Gymnasium Env, not a {type(env).__name__}.")
    return env
