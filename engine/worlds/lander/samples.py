"""The agent that flew each sample."""

from dataclasses import replace
from functools import cache

from otherwise.engine.agent import Agent
from otherwise.engine.files import ASSETS
from otherwise.engine.readers.agents import load_agent, shipped_agent

PILOTS = {"crash": "wobbly", "near-miss": "wobbly", "hard-landing": "hasty", "wasteful-hover": "timid"}


@cache
def sample_agent(sample: str) -> Agent:
    if sample not in PILOTS:
        return replace(shipped_agent("lander"), name="the shipped PPO")
    agent = load_agent(f"{ASSETS / 'agents' / 'pilots.py'}:{PILOTS[sample]}", "lander")
    return replace(agent, name=f"a {PILOTS[sample]} pilot")
