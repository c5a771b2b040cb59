"""Agents that fail in different ways, as functions of n observations. None is random."""

from dataclasses import replace

import numpy as np

from otherwise.engine import load_agent
from otherwise.engine.agent import Agent
from otherwise.engine.readers.agents import shipped_agent
from otherwise.engine.worlds.lander.pilots import batched_autopilot

KINDS = ("sinking", "steering", "tilted", "sluggish", "damaged", "half-damaged")


def flawed_agent(kind: str, rng: np.random.Generator) -> Agent:
    """The autopilot with signals misread, or the shipped network with noise in its weights."""
    if "damaged" in kind:
        agent, size = shipped_agent("lander"), rng.uniform(0.3, 0.5) * (0.6 if "half" in kind else 1)
        weights = {
            n: np.float32(w + size * w.std() * rng.normal(size=w.shape))
            for n, w in agent.network.weights.items()
        }
        return replace(agent, network=replace(agent.network, weights=weights), name=kind)
    scale, shift = np.ones(8), np.zeros(8)
    if kind == "sinking":
        scale[3] = rng.uniform(0.55, 0.85)
    elif kind == "steering":
        scale[[0, 2]] = rng.uniform(0, 0.6), rng.uniform(0.1, 0.5)
    elif kind == "tilted":
        shift[4], scale[3] = rng.choice([-1, 1]) * rng.uniform(0.06, 0.12), rng.uniform(0.7, 1)
    else:
        scale[[4, 5]] = rng.uniform(0.2, 0.5), rng.uniform(0.05, 0.3)
    return replace(load_agent(lambda seen: batched_autopilot(0, seen * scale + shift), "lander"), name=kind)
