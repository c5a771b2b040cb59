"""The same question asked in other ways: for other kinds of answer, and without each rule."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from otherwise.engine.counterfactual.explaining import explain
from otherwise.engine.counterfactual.policy import Policy
from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Question
from otherwise.engine.worlds.glucose.clinic.notes import departures
from otherwise.engine.worlds.glucose.edits import BOLUS_STEP_U
from otherwise.engine.worlds.glucose.world import GlucoseWorld

LIMITS = ("max_bolus_u", "max_basal_u_per_h", "max_added_u", "change_boluses", "change_basal")
KINDS: dict[str, dict[str, Any]] = {
    "Earlier": {"change_basal": False, "max_added_u": 0},
    "More": {"change_basal": False},
    "Basal": {"change_boluses": False},
}


@dataclass(frozen=True)
class Cost:
    name: str
    gain: float
    lost: float  # the share of the unconstrained answer's gain
    safe: bool


def ask(world: GlucoseWorld, question: Question, policy: Policy | None = None) -> Explanation:
    return explain(
        world,
        question.window,
        question.rules,
        max_distance=question.max_distance,
        max_edits=question.max_edits,
        policy_only=question.policy_only,
        policy=policy,
        **question.settings,
    )


def kinds(world: GlucoseWorld, question: Question, policy: Policy | None = None) -> dict[str, Explanation]:
    """Up to three answers that differ in kind, each named by what it does with the insulin."""
    shared = {name: value for name, value in question.settings.items() if name not in LIMITS[2:]}
    answers: dict[str, Explanation] = {}
    for kind, settings in KINDS.items():
        explanation = ask(world, replace(question, settings=shared | settings), policy)
        # Where the best value is of a kind already offered, a larger change may be of another.
        larger = [point for point in explanation.frontier if point.distance >= explanation.distance]
        for other in (replace(explanation, answer=point) for point in larger):
            if (name := _name(kind, other)) and name not in answers:
                answers[name] = other
                break
    return answers


def _name(kind: str, explanation: Explanation) -> str | None:
    """None where only the rules acted."""
    answer, start = explanation.answer, explanation.window[0]
    change = answer.tail["actions"] - explanation.original["actions"][start:]
    change[np.array(answer.governed) >= 0] = 0
    more, less = np.flatnonzero(change > 1e-9), np.flatnonzero(change < -1e-9)
    if not len(more) + len(less):
        return None
    if kind == "Basal":
        return kind
    if len(more) and len(less) and answer.details["added_u"] < BOLUS_STEP_U:
        return "Earlier" if more[0] < less[0] else "Later"
    return "More" if change.sum() > 0 else "Less"


def rule_costs(world: GlucoseWorld, shown: Explanation, policy: Policy | None = None) -> list[Cost]:
    """The best gain with no constraint, with each one alone and with all, within the same distance."""
    question = replace(shown.question, window=shown.window)
    limits = {name: words for name, words in departures(question.settings).items() if name in LIMITS}
    goal = {name: value for name, value in question.settings.items() if name not in LIMITS}
    free = replace(question, rules=(), settings=goal)
    distance = shown.distance if shown.found else max(ask(world, free, policy).distance, shown.distance)
    questions = {"No rule or limit": free}
    questions |= {rule: replace(free, rules=(rule,)) for rule in question.rules}
    for name, words in limits.items():
        questions[words[0].upper() + words[1:]] = replace(
            free, settings=goal | {name: question.settings[name]}
        )
    if len(questions) > 2:
        questions["All together"] = question
    answers = {
        name: ask(world, replace(asked, max_distance=distance + 1e-9), policy).answer
        for name, asked in questions.items()
    }
    # Whatever is safe under a constraint is allowed without it, even if the search missed it there.
    best = max(answer.gain for answer in (*answers.values(), shown.answer) if answer.safe)
    gains = {name: answer.gain for name, answer in answers.items()} | {"No rule or limit": best}
    return [
        Cost(name, gain, 1 - gain / best if best > 0 else float(gain < 0), answers[name].safe)
        for name, gain in gains.items()
    ]
