"""Lander explanations of format 1, whose arms stopped at the window's end."""

from dataclasses import replace

import numpy as np

from otherwise.engine.asking import answers
from otherwise.engine.explanation import Arm, Explanation
from otherwise.engine.question import Edit, Question
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.lander.settings import Settings
from otherwise.engine.worlds.lander.world import LanderWorld


def from_format_1(explanation: Explanation) -> Explanation:
    question, (start, stop) = explanation.question, explanation.window
    # A window's gain was the window's return, and another world got the recorded actions again.
    paper, rescued = {"goal": "paper"}, question.window is None and explanation.strip is None
    if not rescued or any(value is not None for value in Settings(**question.settings).elsewhere):
        question = question.but(settings=question.settings | paper)
    if rescued or not explanation.examined:
        return replace(explanation, question=question.but(kind="rescue") if rescued else question)
    # Its limits ended with the window, after which the recorded actions went on.
    unlimited = {
        name: value
        for name, value in question.settings.items()
        if name not in ("dead_engine", "thrust_limit")
    }
    problem = LanderWorld(explanation.episode).problem(
        Question(settings=unlimited | paper), explanation.window
    )
    points = explanation.frontier or (explanation.answer,)
    plans = problem.unchanged(len(points))
    for plan, point in zip(plans, points, strict=True):
        plan[: len(point.tail["actions"])] = point.tail["actions"]
    original, flown = answers(problem, rollout(problem, plans, exact=True), range(len(points)))
    points = tuple(
        replace(point, tail=_extended(point.tail, whole.tail), details={**whole.details, **point.details})
        for point, whole in zip(points, flown, strict=True)
    )
    question = question.but(after="recorded")
    if question.kind == "whatif":
        parts = zip(LanderWorld.parts, plans[0].T, problem.unchanged()[0].T, strict=True)
        held = [
            Edit(part=part, start=start, stop=stop, value=now[now != was][0])
            for part, now, was in parts
            if any(now != was)
        ]
        question = question.but(edits=tuple(held))
    changed = {"original": _extended(explanation.original, original), "answer": points[explanation.point]}
    return replace(explanation, question=question, frontier=points if explanation.frontier else (), **changed)  # type: ignore[arg-type]


def _extended(stored: Arm, whole: Arm) -> Arm:
    return {name: np.concatenate([series, whole[name][len(series) :]]) for name, series in stored.items()}
