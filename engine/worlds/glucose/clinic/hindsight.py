"""How much an answer leans on hindsight: its doses again, with other meals and other sensor noise."""

from dataclasses import dataclass

import numpy as np

from otherwise.engine.explanation import FREE, Explanation
from otherwise.engine.question import Question
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.glucose.lows import guard_floor
from otherwise.engine.worlds.glucose.simulator import MISCOUNT
from otherwise.engine.worlds.glucose.world import GlucoseWorld

DRAWS = 40


@dataclass(frozen=True)
class Hindsight:
    draws: int
    helps: int
    safe: int  # no new or deeper low
    guarded: int  # nor for a twin's most responsive bodies

    @property
    def sentence(self) -> str:
        cautious = f" If insulin acts as strongly as the low guard assumes, in {self.guarded}."
        return (
            f"With meals miscounted by about {MISCOUNT:.0%} and other sensor noise, the answer still helps "
            f"in {self.helps} of {self.draws} replays, and causes no new or deeper low in {self.safe}."
        ) + cautious * (self.guarded < self.safe)


def hindsight(world: GlucoseWorld, explanation: Explanation, draws: int = DRAWS) -> Hindsight:
    """In each replay both arms meet the same meals and noise, and the rules decide anew."""
    question, answer = explanation.question, explanation.answer
    problem = world.problem(question, explanation.window)
    free = np.array(answer.governed[: problem.steps])[:, None] == FREE
    plans = np.where(free, answer.tail["parts"][: problem.steps], problem.unchanged(draws))
    unruled = world.problem(Question(settings=problem.settings.without_limits()), explanation.window)
    before, after = rollout(unruled, problem.unchanged(draws), True, 0), rollout(problem, plans, True, 0)
    change = (after.trace.bodies - before.trace.bodies)[:, problem.factual.sentinels]
    safe = (before.trace.glucose[:, None] + change >= guard_floor(before.trace.glucose)[:, None]).all(axis=2)
    return Hindsight(
        draws, int((after.gain > before.gain).sum()), int(safe[:, 0].sum()), int(safe.all(axis=1).sum())
    )
