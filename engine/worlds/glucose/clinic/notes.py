"""What must be said beside an answer: what was asked, what is assumed, and any low that it causes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from otherwise.engine.explanation import Explanation
from otherwise.engine.worlds.glucose.clinic.consensus import LOW_MGDL, spelled
from otherwise.engine.worlds.glucose.clinic.sides import glucose_episode, has_what_if, sides
from otherwise.engine.worlds.glucose.episode import SENSOR_FLOOR_MGDL
from otherwise.engine.worlds.glucose.scene import GUARD_FROM_MGDL, GUARD_SLACK_MGDL
from otherwise.engine.worlds.glucose.settings import Settings
from otherwise.engine.worlds.glucose.words import duration

NO_ADVICE = "Otherwise looks back, for teaching and research. It gives no dosing advice."
CLOSED_LOOP = "A closed-loop pump would have reacted to the change; here later doses replay as recorded."
UNKNOWN_MIN = 30

_SETTINGS = {
    "goal": "the paper's reward",
    "target_low_mgdl": "a target from {:.0f} mg/dL",
    "target_high_mgdl": "a target up to {:.0f} mg/dL",
    "low_weight": "lows counted {:g} times",
    "guard": "the low guard off",
    "sensitivity": "insulin sensitivity at {:.0%}",
    "absorption": "meals absorbed at {:.0%} of the speed",
    "max_bolus_u": "no bolus over {:g} U",
    "max_basal_u_per_h": "no basal over {:g} U/h",
    "max_added_u": "at most {:g} U added in all",
    "change_boluses": "no change to boluses",
    "change_basal": "no change to the basal",
}


def departures(settings: Mapping[str, Any]) -> dict[str, str]:
    """The settings that differ from their defaults, each in words."""
    changed = Settings(**settings).model_dump(exclude_defaults=True)
    return {name: _SETTINGS[name].format(value) for name, value in changed.items()}


def caveats(explanation: Explanation) -> list[str]:
    """What weakens this answer, and so stands right under it."""
    if not has_what_if(explanation):
        return []
    episode = glucose_episode(explanation)
    stop = min(len(explanation.original["actions"]), episode.acted_steps)
    unknown_min = np.isnan(episode.doses_u_per_min[explanation.window[0] : stop]).sum() * episode.step_min
    unknown = (
        f"For {duration(unknown_min)} of these hours the insulin is not known; the usual basal is assumed."
    )
    return [unknown] * bool(unknown_min >= UNKNOWN_MIN) + [CLOSED_LOOP] * episode.closed_loop


def assumptions(explanation: Explanation) -> list[str]:
    if not has_what_if(explanation):
        return []
    episode = glucose_episode(explanation)
    notes = ["Both arms use hindsight: they share the later meals, and the sensor errs in the same way."]
    if "glucose_low" in explanation.original:
        notes.append(
            "The line comes from a twin fitted to this log; the band holds 90% of the likely courses."
        )
    if episode.on_pens and explanation.answer.details.get("edits"):
        notes.append("Doses may be finer than a pen's half or whole units.")
    if len(explanation.original["actions"]) > episode.steps:
        notes.append("Past the end of the recording, the usual basal runs and nothing is eaten.")
    return notes + list(filter(None, [_fit(explanation)]))


def low_warning(explanation: Explanation) -> str | None:
    """Where the counterfactual breaks the low guard, or would if it were on."""
    before, after = sides(explanation, explanation.window[0])
    floor = np.minimum(before.glucose_mgdl, GUARD_FROM_MGDL) - GUARD_SLACK_MGDL - 1e-6
    edge = after.band_mgdl[0] if after.band_mgdl else after.glucose_mgdl
    for glucose, where in ((after.glucose_mgdl, ""), (edge, "at the band's lower edge, ")):
        if (deeper := glucose < floor).any():
            row = np.where(deeper, glucose, np.inf).argmin()
            kind = "causes a low" if not where and glucose[row] < LOW_MGDL else "risks a low"
            off_scale = where and glucose[row] < SENSOR_FLOOR_MGDL  # there a twin's band means little
            to = f"under {SENSOR_FLOOR_MGDL:.0f}" if off_scale else f"to {glucose[row]:.0f}"
            fall = f"{where}glucose falls {to} mg/dL at {spelled(after.times[row], '%H:%M')}"
            return f"This {kind}: {fall}, where it was {before.glucose_mgdl[row]:.0f} mg/dL."
    if explanation.answer.safe:
        return None
    return "This is not safe: insulin may act more strongly than the twin assumes, and cause a low."


def _fit(explanation: Explanation) -> str | None:
    """How well a twin fits, and how its sensitivity compares with the person's own setting."""
    twin = explanation.answer.details.get("patient", {})
    if "rmse_mgdl" not in twin:
        return None
    here = explanation.answer.details.get("drop_mgdl_per_u")
    now = f"about {here:.0f} mg/dL at this time, and by " if here else ""
    return (
        f"The twin misses the readings by {twin['rmse_mgdl']:.0f} mg/dL. One unit lowers its glucose by {now}"
        f"{twin['sensitivity_mgdl_per_u']:.0f} mg/dL at most times; {twin['reference_source']} says "
        f"{twin['reference_mgdl_per_u']:.0f} mg/dL, and added insulin must be safe by that too."
    )
