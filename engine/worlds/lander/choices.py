"""A flight as a choice of engines at each step, for recovering preferences."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from otherwise.engine.preferences.panel import Individual
from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.lander.flight import outcome

HEIGHT_EDGES = (0.25, 0.75)
FAST_DESCENT = -0.4
TILT_RAD = 0.1

ABSORBING_STATE = "Flight over"
STATES = (
    *(
        ", ".join(words)
        for words in product(
            ("High", "Midway", "Low"), ("slow", "sinking fast"), ("tilted left", "level", "tilted right")
        )
    ),
    "Touching down",
    ABSORBING_STATE,
)
ACTIONS = ("Coast", "Left engine", "Right engine", "Main engine", "Main + left", "Main + right")
PERIODS = "steps"
UNUSABLE = "no step was flown"
NOTICE = None


def individuals(flight: LanderEpisode, alone: bool) -> Iterator[Individual]:
    _, height, _, climb, angle, _, left_leg, right_leg = flight.observations.T
    level = len(HEIGHT_EDGES) - np.digitize(height, HEIGHT_EDGES)
    tilt = np.digitize(-angle, (-TILT_RAD, TILT_RAD))  # a positive angle is anticlockwise
    airborne = 6 * level + 3 * (climb < FAST_DESCENT) + tilt
    state = np.where(left_leg + right_leg > 0, STATES.index("Touching down"), airborne)
    main, side = flight.actions.T
    action = 3 * (main > 0) + (side < -0.5) + 2 * (side > 0.5)
    rows = np.stack([state, action, np.r_[state[1:], STATES.index(ABSORBING_STATE)]])
    ending = outcome(flight)
    yield Individual(
        flight.name, rows, {"Landed on the pad": ending == "landed", "Crashed": ending == "crashed"}
    )


def phrases(state: str, action: str) -> tuple[str, str]:
    engines = action.lower().removesuffix(" engine").replace("+", "and")
    doing = "coast" if action == "Coast" else f"fire the {engines} engine{'s' if '+' in action else ' alone'}"
    return f"When {' and '.join(state.lower().replace('midway', 'midway down').rsplit(', ', 1))}", doing


def style_name(state: str, action: str) -> str:
    doing = {"Coast": "Coasting", "Main engine": "Main engine alone"}.get(action, "Side engines")
    place = {"High": "high up", "Midway": "midway", "Low": "near the ground"}
    return f"{doing} {place.get(state.split(',')[0], 'at touchdown')}"
