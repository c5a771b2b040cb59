"""The worlds, by name. Each is imported when first used."""

from importlib import import_module
from pkgutil import resolve_name
from typing import Any

from otherwise.engine.episode import Episode, Recording
from otherwise.engine.errors import InputError
from otherwise.engine.explanation import Explanation
from otherwise.engine.worlds.protocol import World

WORLDS = {
    "glucose": "otherwise.engine.worlds.glucose.world:GlucoseWorld",
    "lander": "otherwise.engine.worlds.lander.world:LanderWorld",
}


def world_named(name: str) -> Any:
    """A world's package. Its `__init__.pyi` is its registration."""
    return import_module(f"{__name__}.{name}")


Source = Recording | Episode | World


def world_class(name: str) -> type[World]:
    if name not in WORLDS:
        raise InputError(f'There is no world "{name}"; choose {" or ".join(WORLDS)}.')
    return resolve_name(WORLDS[name])


def episode_of(source: Source) -> Episode:
    if isinstance(source, Recording):
        return source.episode()
    return source if isinstance(source, Episode) else source.episode


def open_world(source: Source) -> World:
    """Bind an episode to its simulator. This may fit a twin, so keep the result to ask several questions."""
    if not isinstance(source, Recording | Episode):
        return source
    episode = episode_of(source)
    return world_class(episode.world)(episode)


def verify(explanation: Explanation) -> float:
    """The largest difference between an explanation and its replay in the stock simulator."""
    return open_world(explanation.episode).under(explanation.question.settings).verify(explanation)
