"""The agent that made some recordings, and the task that it had there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from otherwise.engine.agent import Agent, Spaces
from otherwise.engine.errors import InputError
from otherwise.engine.readers.agents import load_agent
from otherwise.engine.recognition import recognised
from otherwise.engine.repairing.task import Actor, Task
from otherwise.engine.worlds import world_named


@dataclass(frozen=True, eq=False)
class Subject:
    task: Task
    agent: Agent

    @classmethod
    def of(cls, episodes: Sequence[Any], agent: Any, settings: Mapping[str, Any]) -> "Subject":
        """An agent that did not make the first episode is refused."""
        first, world = episodes[0], world_named(episodes[0].world)
        if not hasattr(world, "repair"):
            raise InputError(
                f"{first.name}: is a {first.world} recording, in which no agent can be tried anew."
            )
        task = world.repair.task([episode for episode in episodes if episode.world == first.world], settings)
        return cls(task, recognised(_fitted(agent, first.world, task), first.observations, first.actions))

    def rival(self, agent: Any) -> "Subject":
        """Another agent, at the same task."""
        return Subject(self.task, _fitted(agent, str(self.agent.world), self.task))

    @property
    def name(self) -> str:
        return str(self.agent.name)

    def actor(self, seed: int) -> Actor:
        """It explores if it did so in the recording."""
        controller = self.agent.controller(seed)
        return lambda observations: controller(0, observations)


def _fitted(agent: Any, world: str, task: Task) -> Agent:
    inputs = range(len(task.signals), len(task.signals) + 1)
    return load_agent(agent, world).fitted(
        world, Spaces(inputs, len(task.low), task.low, task.high, task.choices)
    )
