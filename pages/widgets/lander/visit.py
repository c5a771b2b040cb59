"""A flight in one browser tab."""

from dataclasses import dataclass, replace
from functools import cache
from typing import cast

import numpy as np

from otherwise.engine.episode import Episode, Receipt
from otherwise.engine.explanation import Explanation
from otherwise.engine.files import ASSETS
from otherwise.engine.question import Question
from otherwise.engine.saved import reopen
from otherwise.engine.worlds.lander.record import Record
from otherwise.engine.worlds.lander.settings import Settings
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
        return self.world().record_under(self.form.asked())

    def kinds(self) -> tuple[list[str], str]:
        """The kinds of question that make sense for this flight, and the usual one."""
        asked, flight = self.form.asked(), self.record().flight
        settings = Settings(**asked.settings)
        fine = settings.accepts(flight)
        restricted = asked.rules or settings.limited  # the recorded landing may then be out of reach
        usual = "rescue" if flight.lost or (flight.ending == "landed" and not fine) else "window"
        return ["rescue", "window", "own"][fine and not restricted :], usual

    def kind(self) -> str:
        kinds, usual = self.kinds()
        return self.form.question if self.form.question in kinds else usual

    def question(self) -> Question:
        form = self.form.but(question=self.kind())
        if form.question == "own" and form.window is None:
            windows = self.world().windows(form.asked())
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
            if rescue.question == question and _same(rescue.episode, self.episode)
        )
        return super().known(question) or next(prepared, None)


@cache
def _showcase() -> list[Explanation]:
    return [reopen(path) for path in (ASSETS / "showcase").glob("*.json")]


def _same(one: Episode, other: Episode) -> bool:
    return all(np.array_equal(value, vars(other)[name]) for name, value in vars(one).items())


def new_visit(episode: Episode, receipt: Receipt | None, title: str) -> LanderVisit:
    return LanderVisit(episode, receipt, title, LanderForm())
