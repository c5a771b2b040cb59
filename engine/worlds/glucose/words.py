"""A glucose explanation in words, made from its two arms alone."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from otherwise.engine import wording
from otherwise.engine.arrays import Array, Mask
from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.explanation import FREE, LIMITED, Arm, Explanation
from otherwise.engine.question import Question
from otherwise.engine.worlds.glucose import long_acting
from otherwise.engine.worlds.glucose.actions import BASAL, BOLUS, MEAL, dose
from otherwise.engine.worlds.glucose.clinic import notes, reacted
from otherwise.engine.worlds.glucose.clinic.sides import glucose_episode, long_acting_u, time_at
from otherwise.engine.worlds.glucose.edits import SNACKS_G, Hold, edits_between
from otherwise.engine.worlds.glucose.settings import Settings
from otherwise.engine.worlds.glucose.spelling import duration, rule_in, spelled, units

MOST_PHRASES = 3
FAR_OUT_MGDL = 54, 250
SETTINGS = {
    "goal": "the paper's reward",
    "target_low_mgdl": "a target from {}",
    "target_high_mgdl": "a target up to {}",
    "low_weight": "lows counted {:g} times",
    "guard": "the low guard off",
    "sensitivity": "insulin sensitivity at {:.0%}",
    "absorption": "meals absorbed at {:.0%} of the speed",
    "max_bolus_u": "no bolus over {:g} U",
    "max_basal_u_per_h": "no basal over {:g} U/h",
    "max_added_u": "at most {:g} U added in all",
    "change_boluses": "no change to boluses",
    "change_basal": "no change to the basal",
    "only": "only the {} changes",
    "practical": "only what could be seen at the time",
    "low": "the chosen low must be eased",
}


def in_force(question: Question, unit: Unit = MGDL) -> Iterator[tuple[str, Question]]:
    told = {
        name: SETTINGS[name].format(unit.text(value) if name.endswith("_mgdl") else value)
        for name, value in question.settings.items()
        if value != Settings.model_fields[name].default
    }
    return wording.in_force(question, told, partial(rule_in, unit))


def summary(explanation: Explanation, unit: Unit = MGDL) -> str:
    """The answer, and all that would make it untrue if it were left out."""
    danger = "This could cause a new or deeper low." * (not explanation.answer.safe)
    said = [
        _sentence(explanation, unit),
        reacted.sentence(explanation),
        danger,
        *_conflicts(explanation, unit),
    ]
    return " ".join(filter(None, said))


def lines(explanation: Explanation, unit: Unit = MGDL) -> list[wording.Line]:
    """What stands above the chart."""
    warning, better = notes.low_warning(explanation, unit), explanation.found and explanation.gain > 0
    said: list[wording.Line] = [(warning, "error")] if warning else []
    said.append(
        (_sentence(explanation, unit) or "Nothing changes.", "answer" if better and not warning else "plain")
    )
    return said + [(conflict, "warning") for conflict in _conflicts(explanation, unit)]


def footnotes(explanation: Explanation) -> list[str]:
    """What a command prints below those lines."""
    episode, (start, stop) = glucose_episode(explanation), explanation.window
    when = (
        f"The window is {duration((stop - start) * episode.step_min)} from {spelled(episode.times[start])}."
    )
    return [*notes.caveats(explanation), when]


def printed(explanation: Explanation) -> dict[str, Any]:
    """The world's own keys of the JSON. Arms give meals only where they differ."""
    before, after = explanation.original, explanation.counterfactual
    meals = not np.array_equal(before["parts"][:, MEAL], after["parts"][:, MEAL])

    def arm(series: Arm) -> Arm:
        carbs = {"carbs": series["parts"][:, MEAL]} if meals else {}
        return {name: values for name, values in series.items() if name not in ("parts", "reactions")} | carbs

    listed: dict[str, Any] = {"edits": edits(explanation)} if "shares" in explanation.answer.details else {}
    if (each := reacted.amounts(explanation)) is not None:
        listed["reactions"] = dict(zip(("basal_u", "bolus_u", "carbs_g"), each.T.tolist(), strict=True))
    return {
        "original": arm(before),
        "counterfactual": arm(after),
        "conflicts": _conflicts(explanation, MGDL),
    } | listed


def edits(explanation: Explanation) -> list[dict[str, Any]]:
    """Each of a few edits, with its share of the effect where that was measured."""
    start, found = explanation.window[0], _holds(explanation, _governed(explanation) == FREE)
    shares, described = explanation.answer.details.get("shares", ()), []
    for number, hold in enumerate(found if _few(explanation, found) else ()):
        if hold.part == BASAL:
            kind = "temp_basal" if hold.value else "suspension"
            fields = {"start": start + hold.start, "stop": start + hold.stop, "u_per_h": hold.value}
        else:
            kind, amount = ("bolus", "units") if hold.part == BOLUS else ("meal", "carbs_g")
            fields = {"step": start + hold.start, amount: hold.value}
        share = {"share": shares[number]} if shares else {}
        described.append({"kind": kind, **fields, "text": _edit(explanation, hold), **share})
    return described + _long_acting(explanation)


def changes(explanation: Explanation) -> str:
    """What differs between the arms' actions: first the answer's own part, then what was forced on it."""
    governed, phrases = _governed(explanation), [edit["text"] for edit in _long_acting(explanation)]
    for by, among in (
        ("", governed == FREE),
        ("by your limits, ", governed == LIMITED),
        ("by your rules, ", governed >= 0),
    ):
        found = _holds(explanation, among)
        few = len(found) <= 2 if by else _few(explanation, found)
        told = [_edit(explanation, hold) for hold in found if few or hold.part == MEAL]
        told += [] if few else _totals(explanation, among)
        phrases += [by + " and ".join(told)] if by and told else told
    return wording.capitalised("; ".join(phrases))


def _long_acting(explanation: Explanation) -> list[dict[str, Any]]:
    episode = glucose_episode(explanation)
    was, now = long_acting.doses_u(episode), long_acting_u(explanation)
    rows = np.flatnonzero(was != now).tolist()
    groups = [rows] if len(rows) > MOST_PHRASES else [[row] for row in rows]
    return [
        {"kind": "long_acting", "step": own[0], "units": float(now[own].sum())}
        | {
            "text": f"{units(now[own].sum())} of long-acting insulin in place of {units(was[own].sum())} "
            + _span(explanation, own[0], own[-1] + 1)
        }
        for own in groups
    ]


def _sentence(explanation: Explanation, unit: Unit) -> str:
    handed = explanation.found and explanation.answer.details.get("after") in reacted.HANDED
    what = changes(explanation) or "With no change in the window" * handed
    return " ".join(filter(None, [explanation.reason, what and f"{what}: {_effect(explanation, unit)}."]))


def _conflicts(explanation: Explanation, unit: Unit) -> list[str]:
    def when(steps: Sequence[int]) -> str:
        minutes = len(steps) * glucose_episode(explanation).step_min
        span = _span(explanation, steps[0], steps[-1] + 1)
        return span if len(steps) > steps[-1] - steps[0] else f"for {duration(minutes)} {span}"

    return wording.conflicts(explanation, when, partial(rule_in, unit)) + notes.unmet_limits(explanation)


def _governed(explanation: Explanation) -> Array:
    governed = np.full(len(explanation.answer.tail["parts"]), FREE)
    governed[: len(explanation.answer.governed)] = explanation.answer.governed
    return governed


def _holds(explanation: Explanation, among: Mask) -> list[Hold]:
    """Less of a pen's long-acting insulin is told as a dose."""
    before, after = explanation.original["parts"][explanation.window[0] :], explanation.answer.tail["parts"]
    as_dose = glucose_episode(explanation).on_pens & (_governed(explanation) == FREE)
    return [h for h in edits_between(before, after, among) if not (h.part == BASAL and as_dose[h.start])]


def _few(explanation: Explanation, holds: Sequence[Hold]) -> bool:
    question = explanation.question
    return len(holds) <= max(
        MOST_PHRASES, len(explanation.answer.details.get("shares", ())), 2 * len(question.edits)
    )


def _span(explanation: Explanation, start: int, stop: int) -> str:
    """Steps of the episode. The day is told where the window is longer than one."""
    episode, (first, last) = glucose_episode(explanation), explanation.window
    pattern = "%d %b %H:%M" if (last - first) * episode.step_min >= 24 * 60 else "%H:%M"
    times = [spelled(time_at(episode, step), pattern) for step in (start, stop)]
    return f"at {times[0]}" if stop == start + 1 else f"from {times[0]} to {times[1]}"


def _edit(explanation: Explanation, hold: Hold) -> str:
    start = explanation.window[0] + hold.start
    was = explanation.original["parts"][start, hold.part]
    when = _span(explanation, start, start + hold.stop - hold.start)
    if hold.part == BASAL:
        return f"basal at {round(hold.value, 2):g} U/h {when}" if hold.value else f"basal suspended {when}"
    name, amount = ("bolus", units) if hold.part == BOLUS else ("meal", "{:.0f} g".format)
    if not was:
        name = "snack" if hold.part == MEAL and hold.value <= max(SNACKS_G) else name
        return f"a {name} of {amount(hold.value)} {when}"
    if not hold.value:
        return f"no {name} {when} in place of {amount(was)}"
    return f"{amount(hold.value)} in place of {amount(was)} {when}"


def _totals(explanation: Explanation, among: Mask) -> list[str]:
    """Each stretch of more or of less insulin or, where there are many, the two totals."""
    start, step_min = explanation.window[0], glucose_episode(explanation).step_min
    change_u = (
        dose(explanation.answer.tail["parts"] - explanation.original["parts"][start:], step_min)
        * step_min
        * among
    )
    steps = np.flatnonzero(np.abs(change_u) > 1e-9)
    stretches = np.split(
        steps, np.flatnonzero((np.diff(steps) > 1) | (np.diff(np.sign(change_u[steps])) != 0)) + 1
    )
    if len(stretches) > MOST_PHRASES:
        stretches = [steps[change_u[steps] > 0], steps[change_u[steps] < 0]]
    return [
        f"{units(abs(total))} {'more' if total > 0 else 'less'} "
        f"{_span(explanation, start + rows[0], start + rows[-1] + 1)}"
        for rows in sorted(filter(len, stretches), key=min)
        if abs(total := change_u[rows].sum()) >= min(0.005, np.abs(change_u).max())
    ]


def _effect(explanation: Explanation, unit: Unit) -> str:
    """What was gained comes first: in the time out of range, or else far out of it, or else at the lowest."""
    before = explanation.original["glucose"][explanation.window[0] :]
    after = explanation.answer.tail["glucose"]
    before, after = before[~np.isnan(before + after)], after[~np.isnan(before + after)]
    settings, step_min = Settings(**explanation.question.settings), glucose_episode(explanation).step_min

    def spans(low: float, high: float, sign: int) -> list[str]:
        more_steps = {
            f"below {unit.text(low)}": (after < low).sum() - (before < low).sum(),
            f"above {unit.text(high)}": (after > high).sum() - (before > high).sum(),
        }
        return [
            f"{duration(abs(steps) * step_min)} {'more' if sign > 0 else 'less'} {name}"
            for name, steps in more_steps.items()
            if sign * steps > 0
        ]

    target = settings.target_low_mgdl, settings.target_high_mgdl
    gained, lost = spans(*target, -1) or spans(*FAR_OUT_MGDL, -1), spans(*target, 1)
    means = [unit.text(arm.mean()) for arm in (after, before)]
    lowest = f"lowest value {unit.text(after.min())}"
    if not gained and after.min() > before.min() and unit.text(after.min()) != unit.text(before.min()):
        lowest += f" in place of {unit.text(before.min())}"
    return ", ".join(
        [*(gained + lost or ["mean {} in place of {}".format(*means)] * (means[0] != means[1])), lowest]
    )
