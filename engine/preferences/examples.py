"""Panels of simulated choices, whose segments are known."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.preferences import solving
from otherwise.engine.preferences.binning import panel_from_episodes
from otherwise.engine.preferences.panel import Choices, Indices, Panel
from otherwise.engine.preferences.problem import Problem, numbered
from otherwise.engine.worlds import BUILT_IN, world_named


@dataclass(frozen=True, eq=False)
class Simulation:
    panel: Panel
    true_reward: Array | None  # segments x states x actions; None where choices follow habits
    true_segment: Indices


def simulate(
    problem: Problem,
    reward: Array,
    shares: Array,
    individuals: int,
    periods: int,
    spells: int = 1,
    seed: int = 0,
) -> Simulation:
    """Optimal choices. A spell lasts `periods`, or until the absorbing state."""
    rng = np.random.default_rng(seed)
    policy = np.exp([solving.solve(problem, own) for own in reward])
    draw_action, draw_state = _sampler(policy, rng), _sampler(problem.transitions, rng)
    segment = rng.choice(len(shares), individuals, p=shares / shares.sum())
    rows = []
    for _ in range(spells):
        who = np.arange(individuals)
        state = rng.choice(problem.states, individuals, p=problem.initial / problem.initial.sum())
        for _ in range(periods):
            action = draw_action(segment[who], state)
            next_state = draw_state(action, state)
            rows.append(np.stack([who, state, action, next_state]))
            who, state = who[problem.live[next_state]], next_state[problem.live[next_state]]
    table = np.hstack(rows)
    choices = Choices(*table[:, np.argsort(table[0], kind="stable")])
    return Simulation(Panel(problem.name, numbered(individuals), choices, problem), reward, segment)


def serial_readers(seed: int = 0) -> Simulation:
    """Readers of a five-chapter serial pay for a locked chapter, wait until it is free, or quit."""
    states = list(product(range(5), ("locked", "free")))
    done, (read, wait, leave) = len(states), range(3)
    transitions, features = np.zeros((3, done + 1, done + 1)), np.zeros((done + 1, 3, 4))
    transitions[leave, :, done] = transitions[:, done, done] = 1
    for state, (chapter, access) in enumerate(states):
        transitions[read, state, 2 * chapter + 2] = 1
        transitions[wait, state, 2 * chapter + 1] += 0.6
        transitions[wait, state, state] += 0.4
        features[state, read, :3] = 1, access == "locked", chapter / 4
        features[state, wait, 3] = 1
    names = (*(f"Chapter {chapter + 1}, {access}" for chapter, access in states), "Finished or gone")
    problem = Problem(
        "Serial readers",
        transitions,
        np.eye(done + 1)[0],
        names,
        ("Read", "Wait", "Quit"),
        features,
        discount=0.9,
        exit_action=leave,
        absorbing_state=done,
    )
    # Joy of reading, price, suspense, and waiting: the patient mind the price, the eager mind the wait.
    weights = np.array([[1.0, -2.4, 0.3, -0.1], [1.2, -0.5, 0.8, -1.4]])
    return simulate(problem, np.moveaxis(features @ weights.T, 2, 0), np.array([0.6, 0.4]), 500, 60, 3, seed)


def park_walkers(seed: int = 0) -> Simulation:
    """Walkers in a park of 4 x 4 squares like the café and the pond, and avoid the mud."""
    squares = list(product(range(4), range(4)))
    moves = {"North": (-1, 0), "East": (0, 1), "South": (1, 0), "West": (0, -1)}
    places = {"café": [(0, 3)], "pond": [(3, 0)], "mud": [(1, 1), (1, 2), (2, 2)]}
    transitions = np.tile(0.1 * np.eye(16), (4, 1, 1))  # one step in ten is a pause
    for (action, move), (state, square) in product(enumerate(moves.values()), enumerate(squares)):
        row, column = np.clip(np.add(square, move), 0, 3)
        transitions[action, state, 4 * row + column] += 0.9
    at = np.array([[square in place for place in places.values()] for square in squares])
    names = tuple(
        ", ".join([f"{'ABCD'[column]}{row + 1}", *(name for name in places if (row, column) in places[name])])
        for row, column in squares
    )
    features = np.repeat(at[:, None] * 1.0, 4, axis=1)
    problem = Problem("Park walkers", transitions, np.full(16, 1 / 16), names, tuple(moves), features, 0.9)
    return simulate(problem, (features @ [0.8, 0.5, -1.0])[None], np.ones(1), 200, 40, seed=seed)


def known_styles(world: str, seed: int = 0) -> Simulation:
    """A world's recordings of people or agents with a few habits."""
    episodes, styles = world_named(world).styles.example(seed)
    return Simulation(panel_from_episodes(episodes), None, np.unique(styles, return_inverse=True)[1])


def examples() -> dict[str, tuple[str, Callable[[], Simulation]]]:
    """By its title, what each is and how to make it."""
    worlds = {name: world_named(name).styles for name in BUILT_IN}
    solved = {"Serial readers": serial_readers, "Park walkers": park_walkers}
    truth = "Their choices are simulated, so the true reward is known."
    return {styles.TITLE: (styles.ABOUT, partial(known_styles, name)) for name, styles in worlds.items()} | {
        title: (f"{make.__doc__} {truth}", make) for title, make in solved.items()
    }


def _sampler(table: Array, rng: np.random.Generator) -> Callable[[Indices, Indices], Indices]:
    """Draws from the distributions `table[i, j]` by one search, in which row n spans n to n + 1."""
    _, inner, outcomes = table.shape
    edges = (table / table.sum(-1, keepdims=True)).cumsum()

    def draw(i: Indices, j: Indices) -> Indices:
        row = i * inner + j
        return np.searchsorted(edges, row + rng.uniform(1e-9, 1 - 1e-9, len(row))) - row * outcomes

    return draw
