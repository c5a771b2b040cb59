"""The user's own environment, which only the command line or a call in Python can give."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from otherwise.engine.errors import InputError
from otherwise.engine.readers import code

VARIABLE = "OTHERWISE_ENV"  # carries `otherwise --env` to the dashboard


@dataclass(frozen=True)
class Environment:
    """A function that makes it, or "FILE.py:NAME"; and names for its signals and the parts of its action."""

    make: Callable[[], Any] | str | None = None
    signals: Sequence[str] = ()
    actions: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not (self.make is None or isinstance(self.make, str) or callable(self.make)):
            raise InputError('env: give a function that makes the environment, or "FILE.py:NAME".')
        for names in ("signals", "actions"):
            given = getattr(self, names) or ()
            vars(self)[names] = tuple(map(str, given.split(",") if isinstance(given, str) else given))

    @classmethod
    def of(cls, given: Any) -> "Environment":
        return given if isinstance(given, cls) else cls(given)

    @property
    def factory(self) -> Callable[[], Any] | None:
        if not isinstance(self.make, str):
            return self.make
        if not code.is_named(self.make):
            raise InputError(f"--env {self.make}: write it as FILE.py:NAME.")
        code.named(self.make)  # so that a fault in it is told at once
        return code.Named(str(Path(self.make).resolve()))
