"""Who flew a recording, and who flies on after a change."""

from dataclasses import dataclass

import numpy as np

from otherwise.engine.agent import Agent
from otherwise.engine.arrays import Array
from otherwise.engine.question import Question
from otherwise.engine.readers.agents import shipped_agent
from otherwise.engine.recognition import Stranger, recognised, replaying
from otherwise.engine.rules import parse_rule
from otherwise.engine.simulator import Controller
from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.lander.pilots import batched_autopilot, follower
from otherwise.engine.worlds.lander.record import Record

CONTROLLERS = ("recorded", "agent", "autopilot", "follower")


@dataclass(frozen=True)
class Crew:
    after: str  # one of CONTROLLERS
    agent: Agent  # the user's, or the shipped one
    flew: bool  # whether that agent made the recording

    @classmethod
    def of(cls, episode: LanderEpisode, question: Question, agent: Agent | None) -> "Crew":
        """Raises Stranger for an agent that did not fly it, unless the question gives it another job."""
        if question.settings.get("goal") == "paper":
            return cls(question.after or "recorded", agent or shipped_agent("lander"), False)
        if agent:
            try:
                return cls(
                    question.after or "agent", recognised(agent, episode.observations, episode.actions), True
                )
            except Stranger as error:
                if not question.after and all(parse_rule(rule).action != "policy" for rule in question.rules):
                    raise Stranger(
                        f"{error} To let it fly on after a window all the same, say so (--after agent)."
                    ) from None
        return cls(question.after or "follower", agent or shipped_agent("lander"), False)

    @property
    def steered(self) -> bool:
        """Whether the agent that flew it flies on."""
        return self.flew and self.after == "agent"

    @property
    def newcomer(self) -> bool:
        """Whether whoever flies on would leave the recording even if nothing were changed."""
        return self.after == "autopilot" or (self.after == "agent" and not self.flew)

    def controller(self, record: Record, seed: int | None = None) -> Controller | None:
        """A seed is for an agent that draws its actions. None replays the recorded ones."""
        if self.after == "recorded":
            return None
        arm = record.arm()
        if self.after == "follower":
            return _in_flight(follower(arm["observations"], arm["actions"]))
        own = _in_flight(self.agent.controller(seed) if self.after == "agent" else batched_autopilot)
        return replaying(own, arm["observations"], arm["actions"]) if self.steered and seed is None else own


def _in_flight(controller: Controller) -> Controller:
    """Asks it only about copies that are observed."""

    def act(step: int, observations: Array) -> Array:
        if (flying := ~np.isnan(observations[:, 0])).all():
            return controller(step, observations)
        actions = np.zeros((len(observations), 2))
        if flying.any():
            actions[flying] = controller(step, observations[flying])
        return actions

    return act
