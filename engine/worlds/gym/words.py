"""What changed and what came of it, in words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from otherwise.engine import wording
from otherwise.engine.chance import Luck
from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Question
from otherwise.engine.wording import at_steps, figure
from otherwise.engine.worlds.gym.episode import GymEpisode
from otherwise.engine.worlds.gym.settings import Settings

ARMS = ("original", "counterfactual")
MOST_NAMED = 2
GOING_ON = {
    "agent": "the agent acting on",
    "imitation": "an imitation of the agent acting on, learnt from this recording",
    "recorded": "the recorded actions going on",
}
SETTINGS = {
    "luck": "tried under other noise too",
    "goal": "the return over the window alone",
    "failure": "a failure is {}",
    "least_return": "a return under {:g} is a failure",
    "effort": "{:g} times the usual search",
}


def in_force(question: Question, unit: Unit = MGDL) -> Iterator[tuple[str, Question]]:
    changed = Settings(**question.settings).model_dump(exclude_defaults=True)
    return wording.in_force(question, {name: SETTINGS[name].format(value) for name, value in changed.items()})


def summary(explanation: Explanation) -> str:
    return " ".join(text for text, _ in lines(explanation))


def lines(explanation: Explanation, unit: Unit = MGDL) -> list[wording.Line]:
    if not explanation.examined:
        return [(explanation.reason or "", "error")]
    changed, safe = explanation.distance > 0 or explanation.gain != 0, explanation.answer.safe
    told = f"{_changes(explanation)}: {_returns(explanation)}." if changed or explanation.found else ""
    said: list[tuple[str | None, wording.Tone]] = [
        (explanation.reason, "plain"),
        (told, "answer" if explanation.found and explanation.gain > 0 and safe else "plain"),
        (_endings(explanation) if changed else None, "quiet" if safe else "error"),
        (_fluke(explanation), "warning"),
        (under_other_noise(explanation.answer.details, changed), "info"),
        (" ".join(wording.conflicts(explanation, at_steps)), "warning"),
    ]
    return [(text, tone) for text, tone in said if text]


def _fluke(explanation: Explanation) -> str | None:
    nearby = explanation.answer.details.get("gains_nearby")
    if not (explanation.found and nearby and min(nearby) < explanation.gain / 3):
        return None
    first, second = (f"{gain:+.3g}".replace("-", "−") for gain in nearby)
    return f"This may be a butterfly effect: 5% more of the change gains {first}, and 10% more {second}."


def under_other_noise(details: Mapping[str, Any], changed: bool) -> str | None:
    if "luck" not in details:
        return None
    told, gain = Luck(**details["luck"]).sentence(), details["gain_under_other_noise"]
    mean, margin = gain["mean"], 2.2 * gain["standard_error"]  # 95% of Student's t, for a dozen pairs
    verdict = "holds" if mean > margin else "is not shown to hold"
    amount = f"{mean:+.3g} ± {margin:.2g}".replace("-", "−")
    return told + f" The change {verdict} under other noise: there its gain is {amount}." * changed


def footnotes(explanation: Explanation) -> list[str]:
    if not explanation.found or "luck" in explanation.answer.details:
        return []
    return ["The answer uses hindsight. With --agent, --set luck=true tries it under other noise."]


def printed(explanation: Explanation) -> dict[str, Any]:
    """The world's own keys of the JSON. A discrete action is a whole number, as `step` takes it."""
    assert isinstance(explanation.episode, GymEpisode)
    own: dict[str, Any] = {
        "environment": explanation.episode.environment,
        "conflicts": wording.conflicts(explanation, at_steps),
    }
    if explanation.answer.details.get("discrete"):
        for name in ARMS:
            arm = getattr(explanation, name)
            own[name] = {**arm, "actions": arm["actions"][:, 0].astype(int)}
    return own


def changes(explanation: Explanation) -> np.ndarray:
    """Of the window's actions: steps x parts."""
    start, stop = explanation.window
    after = explanation.answer.tail["actions"][: stop - start]
    return after - explanation.original["actions"][start : start + len(after)]


def _changes(explanation: Explanation) -> str:
    """The largest changes by part, in the order of time."""
    start, change, parts = explanation.window[0], changes(explanation), explanation.answer.details["parts"]
    if (edits := explanation.question.edits) and not explanation.question.rules:
        change = change * np.isin(parts, [edit.part for edit in edits])  # the other parts only react
    if explanation.answer.details["discrete"]:
        chosen = explanation.answer.tail["actions"][: len(change), 0]
        kinds = [(f"{parts[0]} {n:g}", 1.0 * (chosen == n) * (change[:, 0] != 0)) for n in np.unique(chosen)]
    else:
        kinds = [
            (f"{word} {part}", np.maximum(sign * change[:, n], 0))
            for n, part in enumerate(parts)
            for sign, word in ((1, "more"), (-1, "less"))
        ]
    found = sorted((kind for kind in kinds if kind[1].any()), key=lambda kind: -kind[1].sum())
    if not found:
        return "No action in the window differs"
    named = sorted(((np.flatnonzero(sizes) + start).tolist(), what) for what, sizes in found[:MOST_NAMED])
    *earlier, last = [f"{what} {at_steps(steps)}" for steps, what in named] + ["smaller changes"] * (
        len(found) > MOST_NAMED
    )
    return wording.capitalised(f"{', '.join(earlier)}, and {last}" if earlier else last)


def _returns(explanation: Explanation) -> str:
    before, after = (explanation.answer.details["return"][arm] for arm in ARMS)
    digits = int(np.clip(1 - np.floor(np.log10(abs(after - before) or 1)), 0, 6))
    whole = (
        f"{'rises' if after > before else 'falls'} from {figure(before, digits)} to {figure(after, digits)}"
    )
    whole = "stays the same" if after == before else whole
    if explanation.question.settings.get("goal") == "paper":
        return f"the window's reward changes by {explanation.gain:+.3g}, and the episode's return {whole}"
    return f"the return {whole}"


def _endings(explanation: Explanation) -> str:
    details, steps = explanation.answer.details, len(explanation.counterfactual["actions"])
    was, now = (fate(explanation, arm) for arm in ARMS)
    who = GOING_ON[details["after"]]
    if details["after"] == "recorded" and steps > explanation.episode.steps:
        who += ", and a neutral one after their end"
    if steps <= explanation.window[1]:
        return f"It {now}" + f", where the recording {was}" * (was != now) + "."
    return f"With {who}, it {now}" + (
        f", where the recording {was}." if was != now else ", like the recording."
    )


def fate(explanation: Explanation, arm: str) -> str:
    details, last = explanation.answer.details, len(getattr(explanation, arm)["actions"]) - 1
    return {
        "failed": f"fails at step {details['failure_step'][arm]}",
        "low return": f"ends at step {last} with a low return",
        "reached the goal": f"reaches the goal at step {last}",
        "lasted": "lasts to the end",
    }[details["ending"][arm]]
