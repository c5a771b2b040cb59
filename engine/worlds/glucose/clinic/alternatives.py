"""The same question asked in other ways: for other kinds of answer, and without each rule."""

from dataclasses import dataclass

import numpy as np

from otherwise.engine.asking import ask
from otherwise.engine.counterfactual.policy import Policy
from otherwise.engine.explanation import FREE, Explanation
from otherwise.engine.question import Question
from otherwise.engine.worlds.glucose.clinic.sides import decided
from otherwise.engine.worlds.glucose.imputed import PUMP_STEP_U
from otherwise.engine.worlds.glucose.settings import LIMITS
from otherwise.engine.worlds.glucose.world import GlucoseWorld


@dataclass(frozen=True)
class Cost:
    question: Question  # with this constraint alone, with none, or with all
    gain: float
    lost: float  # the share of the unconstrained answer's gain
    safe: bool


def kinds(world: GlucoseWorld, question: Question, policy: Policy | None = None) -> dict[str, Explanation]:
    """Up to three answers within the same rules and limits, each named by what it does with the insulin."""
    answers: dict[str, Explanation] = {}
    for only in ("timing", "bolus", "basal"):
        explanation = ask(
            world, question.but(settings=question.settings | {"only": only}, size=0), policy=policy
        )
        # Where the best value is of a kind already offered, a larger change may be of another.
        for other in map(explanation.choose, range(explanation.point, len(explanation.frontier))):
            if (name := _name(only, other)) and name not in answers:
                answers[name] = other
                break
    return answers


def _name(only: str, explanation: Explanation) -> str | None:
    """None where only the rules and limits acted."""
    answer = explanation.answer
    change = decided(explanation, answer) * np.equal(answer.governed, FREE)
    more, less = np.flatnonzero(change > 1e-9), np.flatnonzero(change < -1e-9)
    if not len(more) + len(less):
        return None
    if only == "basal":
        return "Basal"
    if len(more) and len(less) and answer.details["added_u"] < PUMP_STEP_U:
        return "Earlier" if more[0] < less[0] else "Later"
    return "More" if change.sum() > 0 else "Less"


def rule_costs(world: GlucoseWorld, shown: Explanation, policy: Policy | None = None) -> list[Cost]:
    """The best gain with no constraint, with each one alone and with all, within the same distance."""
    question, settings = shown.question.but(window=shown.window, size=0), shown.question.settings
    free = question.but(rules=(), settings={name: settings[name] for name in settings.keys() - LIMITS})
    distance = (
        shown.distance if shown.found else max(ask(world, free, policy=policy).distance, shown.distance)
    )
    questions = [free, *(free.but(rules=(rule,)) for rule in question.rules)]
    questions += [
        free.but(settings=free.settings | {name: settings[name]}) for name in LIMITS if name in settings
    ]
    questions += [question] * (len(questions) > 2)
    answers = [
        ask(world, asked.but(max_distance=distance + 1e-9), policy=policy).answer for asked in questions
    ]
    # Whatever is safe under a constraint is allowed without it, even if the search missed it there.
    best = max((answer.gain for answer in (*answers, shown.answer) if answer.safe), default=0)
    gains = [best, *(answer.gain for answer in answers[1:])]
    return [
        Cost(asked, gain, 1 - gain / best if best > 0 else float(gain < 0), answer.safe)
        for asked, gain, answer in zip(questions, gains, answers, strict=True)
    ]
