"""Dividing a user's episodes between training and judging."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from otherwise.engine.question import Window
from otherwise.engine.worlds.protocol import World

EVERY = 4  # one episode, or one stretch, in so many is held out
STRETCH = 1.5  # in windows


def split(worlds: Sequence[World]) -> tuple[Sequence[World], Sequence[World]]:
    """To train on, and to judge on: whole episodes where there are enough, otherwise stretches of each."""
    if len(worlds) >= EVERY:
        return [world for number, world in enumerate(worlds) if number % EVERY != 1], worlds[1::EVERY]
    kept, held = ([cast(World, _Stretches(world, held)) for world in worlds] for held in (False, True))
    return kept, held


@dataclass(frozen=True)
class _Stretches:
    """A world that offers for practice only the windows that lie wholly on one side of the division."""

    world: World
    held: bool

    def __getattr__(self, name: str) -> Any:
        return getattr(self.world, name)

    def under(self, settings: Mapping[str, Any]) -> Self:
        return replace(self, world=self.world.under(settings))

    def practice_window(self, rng: np.random.Generator, steps: int | None = None) -> Window | None:
        if window := self.world.practice_window(rng, steps):
            stretches = np.arange(*window) // (STRETCH * (window[1] - window[0]))
            if np.all((stretches % EVERY == 1) == self.held):
                return window
        return None
