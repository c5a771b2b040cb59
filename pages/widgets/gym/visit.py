"""An episode of any environment in one browser tab."""

import os
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self, cast

from pydantic import BaseModel

from otherwise.engine.agent import Agent
from otherwise.engine.episode import Episode, Receipt
from otherwise.engine.explanation import Explanation
from otherwise.engine.files import ASSETS
from otherwise.engine.question import Edit, Question
from otherwise.engine.readers.agents import load_agent
from otherwise.engine.readers.environment import VARIABLE, Environment
from otherwise.engine.worlds.gym.episode import GymEpisode
from otherwise.engine.worlds.gym.figures import span_of
from otherwise.engine.worlds.gym.film import Film, film
from otherwise.engine.worlds.gym.settings import Settings
from otherwise.engine.worlds.gym.world import WINDOW_STEPS, GymWorld
from otherwise.pages.widgets.desk import Page
from otherwise.pages.widgets.form import Form
from otherwise.pages.widgets.visit import Visit

SAMPLES = {"pendulum": "Pendulum-v1", "walker": "BipedalWalker-v3", "hopper": "Hopper-v5"}
FIRST_EFFORT = 0.12  # of the search that gives the first answer
KEPT_FILMS = 4


class GymForm(Form, Settings, frozen=True):
    Settings: ClassVar[type[BaseModel]] = Settings

    question: Literal["window", "own"] = "window"
    part: str = ""  # the user's own change holds this part, by default the first, at a value
    value: float = 0.0
    signals: str = ""
    actions: str = ""
    whole: bool = False

    def asking(self, question: Question) -> Self:
        own = question.kind == "whatif"
        return Form.asking(self, question).but(question="own" if own else "window")


@dataclass(eq=False)
class GymVisit(Visit[GymForm]):
    cancelled: Question | None = None
    spare_agent: Agent | None = None
    _films: dict[Any, Film | None] = field(default_factory=dict)

    def world(self) -> GymWorld:
        names, episode = Environment(None, self.form.signals, self.form.actions), self.episode

        def opened() -> GymWorld:
            self._answers.clear()
            return GymWorld(
                replace(
                    episode, signals=names.signals or episode.signals, parts=names.actions or episode.parts
                )
            )

        return cast(GymWorld, self.kept("world", names, opened))

    def question(self) -> Question:
        form, asked = self.form, self.form.asked()
        if self.agent and form.after is None:
            asked = asked.but(agent=self.agent.name)
        if form.question == "window":
            return asked
        world = self.world()
        start, stop = form.window or (0, min(WINDOW_STEPS, world.steps))
        part = form.part if form.part in world.parts else world.parts[0]
        edits = form.changes or (Edit(part=part, start=start, stop=stop, value=form.value),)
        return asked.but(kind="whatif", window=(start, stop), edits=edits)

    def adopt(self, question: Question) -> None:
        """An address never names an agent, so one that is loaded acts until it is taken away."""
        if self.agent and self.question().agent and not question.agent:
            self.spare_agent, self.agent = self.agent, None
        super().adopt(question)

    def best_so_far(self, question: Question) -> tuple[Explanation, bool]:
        """A brief search's answer until the full one has a better, and whether that one is still to come."""
        if question.kind == "whatif":
            return self.answer(question), False
        effort = max(FIRST_EFFORT * self.form.effort, 0.05)
        brief = question.but(settings=question.settings | {"effort": effort})
        if not (full := self.known(question)):
            return (first := self.answer(brief)), first.examined and self.cancelled != question.but(size=0)
        return max(full, self.known(brief) or full, key=_most), False

    def film(self, explanation: Explanation, make: bool = False) -> Film | bool | None:
        """False until it has been made, and None where the environment cannot draw itself."""
        key = explanation.answer, span_of(explanation, self.form.whole)
        if make and key not in self._films:
            made = film(self.world().record.replay.start, explanation, key[1])
            self._films = dict([*self._films.items(), (key, made)][-KEPT_FILMS:])
        return self._films.get(key, False) if explanation.examined else None

    def follow(self, other: Visit[GymForm]) -> None:
        self.form, self.agent = other.form.but(window=None, size=0, changes=()), other.agent


def _most(explanation: Explanation) -> float:
    return explanation.frontier[-1].gain if explanation.frontier else 0


def new_visit(episode: Episode, receipt: Receipt | None, title: str) -> GymVisit:
    """A sample comes with its agent. An upload runs in the environment that `otherwise --env` named."""
    assert isinstance(episode, GymEpisode)
    if not title.startswith("Sample: "):
        factory = episode.factory or Environment(os.environ.get(VARIABLE)).factory
        return GymVisit(replace(episode, factory=factory), receipt, title, GymForm())
    sample = next(name for name, environment in SAMPLES.items() if environment == episode.environment)
    agent = load_agent(ASSETS / "agents" / f"{sample}.safetensors")
    return GymVisit(episode, receipt, title, GymForm(agent=agent.name), agent)


PAGE = Page(
    "gym",
    {"pendulum": "Pendulum", "walker": "BipedalWalker", "hopper": "Hopper (MuJoCo)"},
    "A Minari dataset of any Gymnasium environment: a zip of its folder, or its two files.",
    (),
    new_visit,
)
