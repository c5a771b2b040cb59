"""A flight in one browser tab."""

from dataclasses import dataclass, replace
from functools import cache
from typing import cast

import numpy as np

from otherwise.engine.agent import Agent
from otherwise.engine.chance import Luck
from otherwise.engine.episode import Episode, Receipt
from otherwise.engine.errors import InputError
from otherwise.engine.explanation import Explanation
from otherwise.engine.files import ASSETS
from otherwise.engine.question import Question
from otherwise.engine.recognition import recognised
from otherwise.engine.saved import reopen
from otherwise.engine.worlds.lander.questions import luck
from otherwise.engine.worlds.lander.record import Record
from otherwise.engine.worlds.lander.samples import PILOTS, sample_agent
from otherwise.engine.worlds.lander.settings import Settings
from otherwise.engine.worlds.lander.words import luck_of
from otherwise.engine.worlds.lander.world import LanderWorld
from otherwise.pages.widgets.lander.form import LanderForm
from otherwise.pages.widgets.visit import Visit


@dataclass(eq=False)
class LanderVisit(Visit[LanderForm]):
    setback: tuple[Question, str] | None = None  # why a question has no answer: cancelled, or refused
    on_screen: Record | None = None  # the flight that the player last showed

    def world(self) -> LanderWorld:
        return cast(LanderWorld, super().world())

    def record(self) -> Record:
        asked, flier = self.form.asked(), self.flier()
        elsewhere = Settings(**asked.settings).elsewhere, asked.after, asked.settings.get("goal"), flier
        return self.kept("record", elsewhere, lambda: self.world().record_under(asked, flier))

    def flier(self) -> Agent | None:
        """The agent that is in force, if it flew this recording."""

        def recognise(agent: Agent) -> Agent | None:
            try:
                return recognised(agent, self.episode.observations, self.episode.actions)
            except InputError:  # the answer tells why
                return None

        agent = self.agent if self.agent and self.form.agent == self.agent.name else None
        return agent and self.kept("flier", agent, lambda: recognise(agent))

    def luck(self) -> Luck | None:
        """Of a flight that failed, where its agent is at hand."""
        record, flier = self.record(), self.flier()
        if not flier or record.flight.ending == "landed" or self.form.goal == "paper":
            return None
        there = self.form.model_dump(include={"gravity", "wind_power", "turbulence_power"}, exclude_none=True)
        rescue = self.known(Question(kind="rescue", settings=there, agent=flier.name))
        return (
            luck_of(rescue)
            if rescue
            else self.kept("luck", record, lambda: luck(self.world(), flier, **there))
        )

    def reopen(self, saved: Explanation) -> None:
        """One that was saved from a sample gets that sample's agent back."""
        agents = map(sample_agent, [*PILOTS, "ppo-agent"])
        self.agent = self.sample_agent = next(
            (own for own in agents if own.name == saved.question.agent), None
        )
        super().reopen(saved)

    def kinds(self) -> tuple[list[str], str]:
        """The kinds of question that make sense for this flight, and the usual one."""
        asked, flight = self.form.asked(), self.record().flight
        settings = Settings(**asked.settings)
        fine = settings.accepts(flight)
        restricted = asked.rules or settings.limited  # the recorded landing may then be out of reach
        failed = not fine and (flight.lost or flight.ending == "landed" or self.flier() is not None)
        usual = "rescue" if failed else "window"
        return ["rescue", "window", "own"][fine and not restricted :], usual

    def kind(self) -> str:
        kinds, usual = self.kinds()
        return self.form.question if self.form.question in kinds else usual

    def question(self) -> Question:
        form = self.form.but(question=self.kind())
        if form.question == "own" and form.window is None:
            windows = self.world().windows(form.asked(), self.flier())
            form = form.but(window=windows[len(windows) // 2])
        return form.asked()

    def adopt(self, question: Question) -> None:
        """Only its rules, settings and options: a question that was the usual one stays so."""
        self.form = self.form.asking(question).but(question=self.form.question, window=self.form.window)

    def follow(self, other: Visit[LanderForm]) -> None:
        self.form, self.agent = other.form.but(window=None, size=0, changes=()), other.agent

    def known(self, question: Question) -> Explanation | None:
        """The talk's rescues were searched for in advance. They are flown anew all the same."""
        prepared = (
            replace(rescue, receipt=self.receipt)
            for rescue in (_showcase() if question.kind == "rescue" else ())
            if rescue.question == question
            and self.agent is self.sample_agent
            and _same(rescue.episode, self.episode)
        )
        return super().known(question) or next(prepared, None)


@cache
def _showcase() -> list[Explanation]:
    return [reopen(path) for path in (ASSETS / "showcase").glob("*-rescue.json")]


def _same(one: Episode, other: Episode) -> bool:
    return all(np.array_equal(value, vars(other)[name]) for name, value in vars(one).items())


def new_visit(episode: Episode, receipt: Receipt | None, title: str) -> LanderVisit:
    return LanderVisit(episode, receipt, title, LanderForm())
