"""What every world says alike: the question in force, and where one part of it gave way to another."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal

from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Question

Tone = Literal["answer", "plain", "quiet", "good", "info", "warning", "error"]
Line = tuple[str, Tone]


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def figure(value: float, digits: int = 1) -> str:
    return f"{value:.{digits}f}".replace("-", "−")


def at_steps(steps: Sequence[int]) -> str:
    if len(steps) <= 2:
        return f"at step {steps[0]}" if len(steps) == 1 else f"at steps {steps[0]} and {steps[1]}"
    if len(steps) > steps[-1] - steps[0]:
        return f"from step {steps[0]} to {steps[-1]}"
    return f"for {len(steps)} steps between {steps[0]} and {steps[-1]}"


def in_force(
    question: Question, settings: Mapping[str, str], spell: Callable[[str], str] = str
) -> Iterator[tuple[str, Question]]:
    """All that shapes the answer, each in words and with the question that lacks it.

    `settings` has the words for each setting that is to be told, and `spell` restates a rule.
    """
    for number, rule in enumerate(question.rules):
        yield (
            f"Rule: {spell(rule)}",
            question.but(rules=question.rules[:number] + question.rules[number + 1 :]),
        )
    for name, text in settings.items():
        others = {other: value for other, value in question.settings.items() if other != name}
        yield capitalised(text), question.but(settings=others)
    texts = {"agent": f"Your agent: {question.agent}"}
    if question.kind != "rescue" and question.after != "recorded":
        texts["after"] = f"After the window, the {question.after}"
    if question.kind != "whatif":
        texts["max_distance"] = f"A distance of at most {question.budget:g}"
    if question.kind == "explain":
        texts["policy"], texts["policy_only"] = f"Your policy: {question.policy}", "The TD3 policy alone"
        texts["max_edits"] = f"At most {question.max_edits} edit{'s' * (question.max_edits != 1)}"
    for name, text in texts.items():
        if getattr(question, name) is not (default := Question.model_fields[name].default):
            yield text, question.but(**{name: default})


def conflicts(
    explanation: Explanation, when: Callable[[Sequence[int]], str], spell: Callable[[str], str] = str
) -> list[str]:
    """`when` puts steps of the episode in words."""
    rules = [f'the rule "{spell(rule)}"' for rule in explanation.question.rules]
    return [
        capitalised(rules[conflict.overruled] if conflict.overruled >= 0 else "your change")
        + f" gives way to {rules[conflict.by] if conflict.by >= 0 else 'your limits'} "
        + f"{when([explanation.window[0] + step for step in conflict.steps])}."
        for conflict in explanation.answer.conflicts
    ]
