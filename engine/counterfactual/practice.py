"""The windows that a policy learns from, and is judged on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from otherwise.engine.counterfactual.frontier import knee
from otherwise.engine.counterfactual.policy import Policy
from otherwise.engine.counterfactual.recipe import Recipe
from otherwise.engine.episode import Episode
from otherwise.engine.errors import InputError, Unanswerable
from otherwise.engine.readers.agents import shipped_agent
from otherwise.engine.worlds import world_class
from otherwise.engine.worlds.protocol import World
from otherwise.engine.worlds.rulebook import Dynamics, Pilot, Rulebook
from otherwise.engine.worlds.trials import Trials

WINDOWS_AN_EPISODE = 3
MOST_MISSES = 500  # windows in a row that carry no what-if
CLEAR_GAIN = 5  # in least gains: what a score counts as a success


def check_world(world_name: str, episodes: Iterable[Episode]) -> None:
    for episode in episodes:
        if episode.world != world_name:
            raise InputError(f"{episode.name}: is a {episode.world} recording, not a {world_name} one.")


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
                    scene = world.scene(window)
                except Unanswerable:
                    continue
                misses = 0
                yield Dynamics(scene, rulebook)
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
        if len(better := np.flatnonzero(trials.gain >= CLEAR_GAIN * dynamics.scene.least_gain)):
            point = better[knee(trials.distance[better], trials.gain[better])]
            result[:] = 1, trials.gain[point], trials.distance[point]
    return Score(*results.mean(axis=0).tolist())
