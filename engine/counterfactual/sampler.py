"""The windows that a policy learns from, and is judged on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from otherwise.engine.agent import Agent
from otherwise.engine.archive import Archive
from otherwise.engine.counterfactual.policy import Policy
from otherwise.engine.counterfactual.recipe import Recipe
from otherwise.engine.episode import Episode
from otherwise.engine.errors import InputError, Unanswerable
from otherwise.engine.frontier import knee
from otherwise.engine.problem import Problem
from otherwise.engine.question import Question, Window
from otherwise.engine.world import World
from otherwise.engine.worlds import world_named

WINDOWS_AN_EPISODE = 3
MOST_MISSES = 500  # windows in a row that carry no what-if
CLEAR_GAIN = 5  # in least gains: what counts as a success
HELD_OUT_EVERY = 4  # episodes or, where there are fewer, stretches of them
STRETCH = 1.5  # in windows


def usual_recipe(world: str) -> dict[str, Any]:
    """Where a world departs from the defaults of `Recipe`."""
    return getattr(world_named(world).sampler, "RECIPE", {})


def check_world(world_name: str, episodes: Iterable[Episode]) -> None:
    for episode in episodes:
        if episode.world != world_name:
            raise InputError(f"{episode.name}: is a {episode.world} recording, not a {world_name} one.")


def sample_problems(
    world_name: str,
    recipe: Recipe,
    rng: np.random.Generator,
    own: Sequence[World] = (),
    agent: Agent | None = None,
    held_out: bool | None = None,
) -> Iterator[Problem]:
    """Random windows without end: of new simulated episodes, or of the user's own.

    `held_out` divides those, and takes the part to judge on or the part to train on.
    """
    sampler, misses = world_named(world_name).sampler, 0
    subjects, by_stretch = recipe.subjects or sampler.SUBJECTS, 0 < len(own) < HELD_OUT_EVERY
    if held_out is not None and not by_stretch:
        own = [world for number, world in enumerate(own) if (number % HELD_OUT_EVERY == 1) == held_out]
    while misses < MOST_MISSES:
        pick = int(rng.integers(len(own or subjects)))
        world = own[pick] if own else sampler.simulate(subjects[pick], rng)
        for _ in range(WINDOWS_AN_EPISODE):
            misses += 1
            window = sampler.window(world, rng, recipe.window_steps)
            if window and not (by_stretch and held_out is not None and _strays(window, held_out)):
                rules = sampler.rules(rng) if recipe.rules is None else recipe.rules
                try:
                    problem = world.problem(Question(rules=rules, settings=recipe.settings), window, agent)
                except Unanswerable:
                    continue
                misses = 0
                yield problem
    raise InputError(
        "These episodes hold no window that can carry a what-if, so there is nothing to learn from."
    )


def _strays(window: Window, held_out: bool) -> bool:
    stretches = np.arange(*window) // (STRETCH * (window[1] - window[0]))
    return bool(np.any((stretches % HELD_OUT_EVERY == 1) != held_out))


@dataclass(frozen=True)
class Performance:
    """Of the policy's default answers, alone, on some windows."""

    success_rate: float
    gain: float  # means, with 0 for a window that was not improved
    distance: float


def performance(policy: Policy, problems: Sequence[Problem]) -> Performance:
    results = np.zeros((len(problems), 3))
    for result, problem in zip(results, problems, strict=True):
        policy.propose(archive := Archive(problem))
        if len(better := np.flatnonzero(archive.gain >= CLEAR_GAIN * problem.least_gain)):
            point = better[knee(archive.distance[better], archive.gain[better])]
            result[:] = 1, archive.gain[point], archive.distance[point]
    return Performance(*results.mean(axis=0).tolist())
