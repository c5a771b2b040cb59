"""The windows that a policy trains on. They are all of the user's own episodes."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np

from otherwise.engine.errors import InputError
from otherwise.engine.question import Window
from otherwise.engine.readers.environment import VARIABLE, Environment
from otherwise.engine.worlds.gym.episode import GymEpisode
from otherwise.engine.worlds.gym.world import WINDOW_STEPS, GymWorld

SUBJECTS, SUBJECTS_TITLE = ("",), None
GOALS: dict[str, str] = {}
EXAMPLE_RULE = "obs0 > 0.5 -> recorded"
MOST_SENT = 24  # to a job: each takes along the runs before it
# Each decision plays the window again in the environment itself, so rounds are few and stop with it.
RECIPE = {"settings": {"goal": "paper"}, "rounds": 120, "updates_per_round": 32, "warm_up_transitions": 600}


def simulate(subject: str, rng: np.random.Generator) -> NoReturn:
    raise InputError("A policy for your own environment learns from your episodes: give a dataset.")


def portable(episodes: Sequence[GymEpisode]) -> list[GymEpisode]:
    return [replace(episode, runs=episode.runs[: episode.position]) for episode in episodes[:MOST_SENT]]


def opened(episode: GymEpisode) -> GymWorld:
    """In a job of the dashboard, and so in the environment that `otherwise --env` named."""
    return GymWorld(replace(episode, factory=Environment(os.environ.get(VARIABLE)).factory))


def window(world: GymWorld, rng: np.random.Generator, steps: int | None = None) -> Window:
    steps = min(steps or WINDOW_STEPS, world.steps)
    return (start := int(rng.integers(world.steps - steps + 1))), start + steps


def rules(rng: np.random.Generator) -> Sequence[str]:
    return ()
