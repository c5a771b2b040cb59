"""The windows that a policy learns from, and is judged on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from otherwise.engine.counterfactual.frontier import knee
from otherwise.engine.counterfactual.policy import Policy
from otherwise.engine.counterfactual.recipe import Recipe
from otherwise.engine.errors import InputError, Unanswerable
from otherwise.engine.readers.agents import shipped_agent
from otherwise.engine.worlds import world_class
from otherwise.engine.worlds.protocol import World
from otherwise.engine.worlds.rulebook import Dynamics, Pilot, Rulebook
from otherwise.engine.worlds.trials import Trials

WINDOWS_AN_EPISODE = 3
MOST_MISSES = 500


def practice(
    world_name: str,
    recipe: Recipe,
    rng: np.random.Generator,
    own: Sequence[World] = (),
    agent: Pilot | None = None,
) -> Iterator[Dynamics]:
    """Random windows without end: of the user's own episodes, or of new simulated ones."""
    kind, misses = world_class(world_name), 0
    subjects = recipe.subjects or kind.subjects
    while misses < MOST_MISSES:
        pick = int(rng.integers(len(own or subjects)))
        world = own[pick] if own else kind.simulate(subjects[pick], rng)
        world = world.under(recipe.settings)
        for _ in range(WINDOWS_AN_EPISODE):
            misses += 1
            if window := world.practice_window(rng, recipe.window_steps):
                rules = world.practice_rules(rng) if recipe.rules is None else recipe.rules
                rulebook = Rulebook(rules, world.signals, agent or shipped_agent(world_name))
                try:
                    yield Dynamics(world.scene(window), rulebook)
                except Unanswerable:
                    continue
                misses = 0
    raise InputError(
        "These episodes hold no window that can carry a what-if, so there is nothing to learn from."
    )


@dataclass(frozen=True)
class Score:
    """Of the policy's default answers, alone, on some windows."""

    success_rate: float
    gain: float  # means, with 0 for a window that was not improved
    distance: float


def score(policy: Policy, windows: Sequence[Dynamics]) -> Score:
    results = np.zeros((len(windows), 3))
    for result, dynamics in zip(results, windows, strict=True):
        trials = Trials(dynamics)
        policy.consult(trials, None)
        if len(better := np.flatnonzero(trials.gain >= 5 * dynamics.scene.least_gain)):
            point = better[knee(trials.distance[better], trials.gain[better])]
            result[:] = 1, trials.gain[point], trials.distance[point]
    return Score(*results.mean(axis=0).tolist())
