"""The user's own Python, named as FILE.py:NAME on the command line or in a call. It is never an upload."""

import importlib.util
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError

SHAPES = "It must turn n x signals observations into n x d actions."


def is_named(text: str | PathLike[str]) -> bool:
    file, _, name = str(text).rpartition(":")
    return file.endswith(".py") and name.isidentifier()


def named(text: str | PathLike[str]) -> Any:
    """The file runs once, and again after it has changed."""
    file, _, name = str(text).rpartition(":")
    if not (path := Path(file).resolve()).is_file():
        raise InputError(f"{file}: there is no such file.")
    if not hasattr(module := _module(path, path.stat().st_mtime_ns), name):
        raise InputError(f'{file}: defines no "{name}".')
    return getattr(module, name)


@cache
def _module(path: Path, changed: int) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"_otherwise_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))  # for the files beside it
    try:
        with redirect_stdout(sys.stderr):  # the standard output may be JSON
            spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path.name}: failed to run: {type(error).__name__}: {error}") from error
    return module


@dataclass(frozen=True)
class Named:
    """A named function, which another process finds again by that name."""

    text: str

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    @cached_property
    def _function(self) -> Callable[..., Any]:
        return named(self.text)

    def __getstate__(self) -> dict[str, str]:
        return {"text": self.text}


@dataclass(frozen=True, eq=False)
class Call:
    """A function that is not ours, held to the shapes of an agent. It sees float32, as in Gymnasium."""

    name: str
    function: Callable[[NDArray], Any]

    def __call__(self, observations: NDArray) -> Array:
        try:
            outputs = np.asarray(self.function(observations.astype(np.float32)), np.float64)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}".rstrip(". \n")
            raise InputError(
                f"{self.name}: failed on {_shape(observations)} observations: {cause}. {SHAPES}"
            ) from error
        if outputs.ndim not in (1, 2) or len(outputs) != len(observations):
            raise InputError(
                f"{self.name}: gave {_shape(outputs)} for {_shape(observations)} observations. {SHAPES}"
            )
        if observations.any() and not np.isfinite(outputs).all():  # zeros only ask for its shape
            raise InputError(f"{self.name}: gave an action that is not a number.")
        return outputs.reshape(len(observations), -1)


def _shape(array: NDArray) -> str:
    return " x ".join(map(str, array.shape)) or "1"
