"""The worlds. Each is a folder whose `__init__.pyi` registers its parts, which load when first used."""

from importlib import import_module
from typing import Any

from otherwise.engine.errors import InputError

BUILT_IN = ("glucose", "lander")  # these have a simulator of their own, and come with an agent and a policy
WORLDS = (*BUILT_IN, "gym")


def world_named(name: str) -> Any:
    if name not in WORLDS:
        raise InputError(f'There is no world "{name}"; choose {" or ".join(WORLDS)}.')
    return import_module(f"{__name__}.{name}")
