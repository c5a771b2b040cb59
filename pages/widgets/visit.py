"""One episode in one browser tab: what is asked of it, and what was worked out. Another starts clean."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import streamlit as st

from otherwise.engine.agent import Agent
from otherwise.engine.archive import Progress
from otherwise.engine.asking import ask
from otherwise.engine.episode import Receipt
from otherwise.engine.errors import InputError
from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Question
from otherwise.engine.world import World, open_world
from otherwise.pages.widgets.form import Form
from otherwise.pages.widgets.memory import Value, kept
from otherwise.pages.widgets.policies import policy_named

OwnForm = TypeVar("OwnForm", bound=Form)
REMEMBERED = 8  # answers, so that a talk steps back at once and a rescue outlasts a look at something else


@dataclass(eq=False)
class Visit(Generic[OwnForm]):
    episode: Any
    receipt: Receipt | None
    title: str  # whose recording, or which episode
    form: OwnForm
    agent: Agent | None = None
    sample_agent: Agent | None = None
    pins: list[Question] = field(default_factory=list)
    _answers: list[tuple[Question, Explanation]] = field(default_factory=list)
    _kept: dict[str, tuple[Any, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.usual = self.form

    def world(self) -> World:
        return self.kept("world", self.episode, lambda: open_world(self.episode))

    def come_with(self, agent: Agent) -> None:
        """A sample comes with the agent that made it."""
        self.agent = self.sample_agent = agent
        self.form = self.usual = self.form.but(agent=agent.name)

    def question(self) -> Question:
        return self.form.asked()

    def choose(self, **values: Any) -> None:
        self.form = self.form.but(**values)

    def adopt(self, question: Question) -> None:
        self.form = self.form.asking(question)

    def reopen(self, saved: Explanation) -> None:
        """It stands as it was saved, for as long as its question does."""
        self.form = self.form.reading(saved.view)[0].asking(saved.question.but(window=saved.window))
        self.pins = list(saved.pins)
        self.remember(self.question(), replace(saved))  # a copy, or the visit would keep its own key alive

    def follow(self, other: "Visit[OwnForm]") -> None:
        """Takes over what should outlast a step to another episode of the same recording."""

    def bound(
        self, name: str, value: Any = ..., then: Callable[[Any], object] | None = None, key: str = ""
    ) -> dict[str, Any]:
        """The keywords that make a widget show a field of the form, and set it.

        For a widget that is no field, `value` is what it shows, and `then` takes what the user made of it.
        """
        key, value = f"{self.episode.world}.{name}{key}", getattr(self.form, name) if value is ... else value
        if st.session_state.get(key, ...) != value:
            st.session_state[key] = value
        change = then or (lambda new: self.choose(**{name: new}))
        return {"key": key, "on_change": lambda: change(st.session_state[key])}

    def kept(self, name: str, depends_on: Any, make: Callable[[], Value]) -> Value:
        return kept(name, depends_on, make, self._kept)

    def known(self, question: Question) -> Explanation | None:
        known = (answer for asked, answer in self._answers if asked == question.but(size=0))
        return next((answer.sized(question.size) for answer in known), None)

    def remember(self, question: Question, explanation: Explanation) -> None:
        self._answers = [(question.but(size=0), explanation), *self._answers][:REMEMBERED]

    def answer(self, question: Question, progress: Progress | None = None) -> Explanation:
        if known := self.known(question):
            return known
        agent, policy = self.agent_of(question), policy_named(self.episode.world, question.policy)
        explanation = replace(ask(self.world(), question, agent, policy, progress), receipt=self.receipt)
        self.remember(question, explanation)
        return explanation

    def agent_of(self, question: Question) -> Agent | None:
        if question.agent not in (None, self.agent and self.agent.name):
            raise InputError(
                f"This question names the agent {question.agent}. Upload it, or remove it above."
            )
        return self.agent if question.agent else None

    def forget(self) -> None:
        self._answers.clear()
        self._kept.clear()
