"""Glucose explanations of format 1, whose arms held basal and bolus as one dose."""

from dataclasses import replace

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.explanation import Answer, Arm, Explanation
from otherwise.engine.question import Edit
from otherwise.engine.worlds.glucose.actions import BASAL, MEAL, PARTS
from otherwise.engine.worlds.glucose.clinic.sides import glucose_episode
from otherwise.engine.worlds.glucose.edits import edits_between
from otherwise.engine.worlds.glucose.imputed import Imputed
from otherwise.engine.worlds.glucose.limits import BASAL_AT_MOST


def from_format_1(explanation: Explanation) -> Explanation:
    imputed, start = Imputed(glucose_episode(explanation)), explanation.window[0]
    recorded = imputed.actions[: len(explanation.original["actions"])]

    def with_parts(arm: Arm, parts: Array) -> Arm:
        return {name: series for name, series in arm.items() if name != "carbs"} | {"parts": parts}

    def divided(answer: Answer) -> Answer:
        parts, doses = recorded[start:].copy(), answer.tail["actions"]
        edits, (basal, bolus, _) = answer.details.get("edits"), recorded[start:].T
        beside_bolus = 60 * (doses - bolus / imputed.step_min)
        is_basal = np.isin(np.arange(len(doses)), np.flatnonzero(np.array(answer.governed) >= 0))
        is_basal |= not explanation.question.settings.get("change_boluses", True)
        is_basal |= (edits is None) & (beside_bolus > -1e-9) & (beside_bolus <= BASAL_AT_MOST * basal + 1e-9)
        for edit in edits or ():
            if "u_per_h" in edit:
                parts[edit["start"] - start : edit["stop"] - start, BASAL] = edit["u_per_h"]
        rate = np.where(
            is_basal, np.where(beside_bolus > -1e-9, beside_bolus, 60 * doses), parts[:, BASAL]
        ).clip(0, 60 * doses)
        changed = np.abs(doses - explanation.original["actions"][start:]) > 0
        parts[changed, :MEAL] = np.column_stack([rate, (doses - rate / 60) * imputed.step_min]).round(9)[
            changed
        ]
        parts[:, MEAL] = answer.tail.get("carbs", parts[:, MEAL])
        return replace(answer, tail=with_parts(answer.tail, parts))

    frontier = tuple(map(divided, explanation.frontier))
    answer = frontier[explanation.point] if frontier else divided(explanation.answer)
    question = explanation.question
    if question.kind == "whatif":
        holds = edits_between(recorded[start:], answer.tail["parts"], np.ones(len(recorded) - start, bool))
        edits = (
            Edit(part=list(PARTS)[h.part], start=start + h.start, stop=start + h.stop, value=h.value)
            for h in holds
        )
        question = question.but(edits=tuple(edits))
    original = with_parts(explanation.original, recorded)
    return replace(explanation, question=question, original=original, answer=answer, frontier=frontier)
