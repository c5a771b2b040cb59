"""The user's own what-if: boluses, meals and basal, changed one at a time."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np
from pydantic import TypeAdapter, ValidationError

from otherwise.engine.errors import InputError
from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Window
from otherwise.engine.worlds.glucose import words
from otherwise.engine.worlds.glucose.clinic.sides import glucose_episode
from otherwise.engine.worlds.glucose.edits import Bolus, TempBasal
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.whatif import replay_changed
from otherwise.engine.worlds.glucose.world import GlucoseWorld

Kind = Literal["bolus", "meal", "basal"]

SERIES = {"bolus": "bolus_u", "meal": "carbs_g", "basal": "basal_u_per_h"}
UNITS = {"bolus": "U", "meal": "g", "basal": "U/h"}
LARGEST = {"bolus": 50.0, "meal": 400.0, "basal": 35.0}


@dataclass(frozen=True)
class Change:
    """A bolus or a meal at a step, or a basal rate from it on."""

    kind: Kind
    step: int
    amount: float
    replaces: int | None = None  # the step of the bolus or meal that this one resizes, moves or removes
    steps: int = 1


def changed_episode(episode: GlucoseEpisode, changes: Sequence[Change]) -> GlucoseEpisode:
    series = {name: getattr(episode, name).copy() for name in SERIES.values()}
    for change in changes:
        values = series[SERIES[change.kind]]
        if not all(0 <= step <= episode.steps - change.steps for step in (change.step, change.replaces or 0)):
            raise InputError(f"The {change.kind} lies outside the recording.")
        if change.replaces is not None:
            values[change.replaces] = 0
        beside = 0 if change.kind == "basal" else np.nan_to_num(values[change.step])
        if not 0 <= change.amount <= LARGEST[change.kind] - beside:
            raise InputError(f"A {change.kind} is from 0 to {LARGEST[change.kind]:g} {UNITS[change.kind]}.")
        values[change.step : change.step + change.steps] = beside + change.amount
    return replace(episode, **series)


def own_what_if(
    world: GlucoseWorld, changes: Sequence[Change], window: Window, **settings: Any
) -> Explanation:
    """The changes replayed, good or bad, over at least the window. What differs is listed as its edits."""
    changed = changed_episode(world.episode, changes)
    replayed = replay_changed(world, changed, window, **settings)
    if not replayed.found:
        return replayed
    edits, answer = _edits(world, changed, replayed.window), replayed.answer
    told, effect = "; ".join(edit["text"] for edit in edits), answer.summary.partition(": ")[2]
    summary = f"{told[0].upper()}{told[1:]}: {effect}" if told and effect else ""
    details = {**answer.details, "edits": edits, "changes": [asdict(change) for change in changes]}
    return replace(replayed, answer=replace(answer, summary=summary, details=details))


def _edits(world: GlucoseWorld, changed: GlucoseEpisode, window: Window) -> list[dict[str, Any]]:
    scene, imputed, (start, stop) = world.scene(window), world.imputed, window

    def differing(name: str) -> np.ndarray:
        return start + np.flatnonzero(
            np.abs(getattr(changed, name)[start:stop] - getattr(imputed, name)[start:stop]) > 0
        )

    edits: list[dict[str, Any]] = []
    for step in differing("bolus_u").tolist():
        text = words.edit(scene, Bolus(step - start, changed.bolus_u[step]))
        edits.append({"kind": "bolus", "step": step, "units": changed.bolus_u[step], "text": text})
    for step in differing("carbs_g").tolist():
        was, now, clock = imputed.carbs_g[step], changed.carbs_g[step], imputed.clock(step)
        text = (
            f"{f'a meal of {now:.0f} g' if now else 'no meal'} at {clock}"
            + f" in place of {was:.0f} g" * bool(was)
        )
        edits.append({"kind": "meal", "step": step, "carbs_g": now, "text": text})
    steps, rates = differing("basal_u_per_h"), changed.basal_u_per_h
    for run in filter(
        len, np.split(steps, np.flatnonzero((np.diff(steps) > 1) | (np.diff(rates[steps]) != 0)) + 1)
    ):
        first, last, rate = int(run[0]), int(run[-1]) + 1, rates[run[0]]
        text = words.edit(scene, TempBasal(first - start, last - start, rate))
        edits.append({"kind": "temp_basal", "start": first, "stop": last, "u_per_h": rate, "text": text})
    return sorted(edits, key=lambda edit: edit["step" if "step" in edit else "start"])


def saved_changes(explanation: Explanation) -> list[Change]:
    """The changes behind a saved what-if of the user's own; none for any other explanation."""
    try:
        changes = TypeAdapter(list[Change]).validate_python(explanation.answer.details.get("changes", []))
    except ValidationError:
        raise InputError("The saved what-if is damaged: its changes cannot be read.") from None
    changed_episode(glucose_episode(explanation), changes)
    return changes
