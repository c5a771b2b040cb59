"""A glucose answer as a sentence: what changed, and what it did."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.edits import Bolus, Edit
from otherwise.engine.worlds.protocol import Rollout

if TYPE_CHECKING:
    from otherwise.engine.worlds.glucose.scene import GlucoseScene

MOST_PHRASES = 3
FAR_OUT_MGDL = 54, 250


def sentence(scene: "GlucoseScene", replayed: Rollout, index: int, details: Mapping[str, Any]) -> str:
    """Every glucose value in it is followed by "mg/dL", so that a page can restate it in mmol/L."""
    change_u = (replayed.actions[index, :, 0] - scene.course.doses) * scene.step_min
    before, after = scene.course.glucose, replayed.trace.glucose[index]
    if not change_u.any() and np.array_equal(before, after):
        return ""
    if "edits" in details:
        ruled = _changes(scene, change_u * (replayed.governed[index] >= 0), most=1)
        phrases = [edit["text"] for edit in details["edits"]]
        phrases += [f"by your rules, {' and '.join(ruled)}"] * bool(ruled)
    else:
        phrases = _changes(scene, change_u) or ["the same insulin"]
    text = f"{'; '.join(phrases)}: {_effect(before, after, scene)}."
    warning = f" This could {scene.danger}." if replayed.margin[index] < 0 else ""
    return text[0].upper() + text[1:] + warning


def edit(scene: "GlucoseScene", change: Edit) -> str:
    def clock(step: int) -> str:
        return scene.imputed.clock(scene.course.start + step)

    if isinstance(change, Bolus):
        recorded, when = scene.bolus_u[change.step], clock(change.step)
        if not recorded:
            return f"a bolus of {units(change.units)} at {when}"
        if not change.units:
            return f"no bolus at {when} in place of {units(recorded)}"
        return f"{units(change.units)} in place of {units(recorded)} at {when}"
    rate = f"basal at {change.u_per_h:g} U/h" if change.u_per_h else "basal suspended"
    return f"{rate} from {clock(change.start)} to {clock(change.stop)}"


def units(amount: float) -> str:
    return f"{round(amount, 2 if amount >= 0.05 else 3):g} U"


def duration(minutes: float) -> str:
    hours, rest = divmod(round(minutes), 60)
    return " ".join([f"{hours} h"] * bool(hours) + [f"{rest} min"] * (bool(rest) or not hours))


def _changes(scene: "GlucoseScene", change_u: Array, most: int = MOST_PHRASES) -> list[str]:
    """Each stretch of more or of less insulin or, where there are many, the two totals."""
    steps = np.flatnonzero(change_u)
    breaks = np.flatnonzero((np.diff(steps) > 1) | (np.diff(np.sign(change_u[steps])) != 0)) + 1
    stretches = np.split(steps, breaks)
    if len(stretches) > most:
        stretches = [steps[change_u[steps] > 0], steps[change_u[steps] < 0]]
    phrases = []
    for stretch in sorted(filter(len, stretches), key=min):
        total, (first, last) = change_u[stretch].sum(), scene.course.start + stretch[[0, -1]]
        clock = scene.imputed.clock
        when = f"at {clock(first)}" if first == last else f"from {clock(first)} to {clock(last + 1)}"
        if abs(total) >= min(0.005, np.abs(change_u).max()):
            phrases.append(f"{units(abs(total))} {'more' if total > 0 else 'less'} {when}")
    return phrases


def _effect(before: Array, after: Array, scene: "GlucoseScene") -> str:
    """What was gained comes first: in the time out of range, or else far out of it, or else at the lowest."""

    def spans(low: float, high: float, sign: int) -> list[str]:
        more_steps = {
            f"below {low:.0f} mg/dL": (after < low).sum() - (before < low).sum(),
            f"above {high:.0f} mg/dL": (after > high).sum() - (before > high).sum(),
        }
        return [
            f"{duration(abs(steps) * scene.step_min)} {'more' if sign > 0 else 'less'} {name}"
            for name, steps in more_steps.items()
            if sign * steps > 0
        ]

    target = scene.settings.target_low_mgdl, scene.settings.target_high_mgdl
    mean = f"mean {after.mean():.0f} mg/dL in place of {before.mean():.0f} mg/dL"
    gained, lost = spans(*target, -1) or spans(*FAR_OUT_MGDL, -1), spans(*target, 1)
    lowest = f"lowest value {after.min():.0f} mg/dL"
    if not gained and round(after.min()) > round(before.min()):
        lowest += f" in place of {before.min():.0f} mg/dL"
    return ", ".join([*(gained + lost or [mean]), lowest])
