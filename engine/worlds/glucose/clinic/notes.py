"""What must be said beside an answer: what is assumed, an unmet limit, and any low that it causes."""

import numpy as np

from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.explanation import Explanation
from otherwise.engine.worlds.glucose.actions import BASAL, BOLUS
from otherwise.engine.worlds.glucose.clinic import reacted
from otherwise.engine.worlds.glucose.clinic.sides import glucose_episode, sides, time_at
from otherwise.engine.worlds.glucose.episode import SENSOR_FLOOR_MGDL
from otherwise.engine.worlds.glucose.lows import LOW_MGDL, guard_floor
from otherwise.engine.worlds.glucose.settings import Settings
from otherwise.engine.worlds.glucose.spelling import duration, spelled, units

NO_ADVICE = "Otherwise looks back, for teaching and research. It gives no dosing advice."
CLOSED_LOOP = "A closed-loop pump would have reacted to the change; here later doses replay as recorded."
NO_LONG_ACTING = "No logged long-acting dose covers all of these hours; the usual one is assumed."
UNKNOWN_MIN = 30


def caveats(explanation: Explanation) -> list[str]:
    """What stands right under an answer: the reactions to it, and what weakens it."""
    if not explanation.examined:
        return []
    episode = glucose_episode(explanation)
    stop = min(len(explanation.original["actions"]), episode.acted_steps)
    unknown_min = np.isnan(episode.doses_u_per_min[explanation.window[0] : stop]).sum() * episode.step_min
    unknown = (
        f"For {duration(unknown_min)} of these hours the insulin is not known; the usual basal is assumed."
    )
    assumed = bool(episode.long_acting_assumed[explanation.window[0] : stop].any())
    learnt = bool(explanation.answer.details.get("patient", {}).get("pump"))
    after = explanation.answer.details.get("after", "recorded")
    replayed = (
        (episode.closed_loop or learnt)
        if after == "recorded"
        else after == "reactions" and episode.closed_loop > learnt
    )
    said = [reacted.sentence(explanation), unknown * bool(unknown_min >= UNKNOWN_MIN)]
    return list(filter(None, [*said, NO_LONG_ACTING * assumed, CLOSED_LOOP * replayed]))


def unmet_limits(explanation: Explanation) -> list[str]:
    """Where the shown arm is past a limit all the same, and why."""
    if not explanation.examined:
        return []
    settings, (start, stop) = Settings(**explanation.question.settings), explanation.window
    before, after = explanation.original["parts"][start:], explanation.answer.tail["parts"]
    added_u, said = explanation.answer.details["added_u"], []
    for part, name, most, free in (
        (BOLUS, "bolus", settings.max_bolus_u if settings.goal == "risk" else None, settings.change_boluses),
        (BASAL, "basal", settings.max_basal_u_per_h, settings.change_basal),
    ):
        if not free and np.any(before[:, part] != after[:, part]):
            said.append(f'"No change" gives way to your largest {name}, which the recording is over.')
        if most is not None and len(over := np.flatnonzero(after[stop - start :, part] > most + 1e-9)):
            when = spelled(time_at(glucose_episode(explanation), stop + over[0]), "%H:%M")
            said.append(
                f"The {name} at {when} is over your limit, but lies after the window and stays as recorded."
            )
    if settings.max_added_u is not None and added_u > settings.max_added_u + 1e-3:
        by = "Your change adds" if explanation.question.kind == "whatif" else "Your rules add"
        said.append(f"{by} {units(added_u)} in all, which is over your limit.")
    return said


def assumptions(explanation: Explanation, unit: Unit = MGDL) -> list[str]:
    if not explanation.examined:
        return []
    episode = glucose_episode(explanation)
    notes = ["Both arms use hindsight: they share the later meals, and the sensor errs in the same way."]
    if "glucose_low" in explanation.original:
        notes.append(
            "The line comes from a twin fitted to this log; the band holds 90% of the likely courses."
        )
    if explanation.answer.details.get("after") == "reactions":
        notes.append("Pump and person react as they do elsewhere in the log, by the amounts to be expected.")
    if len(explanation.original["actions"]) > episode.steps:
        notes.append("Past the end of the recording, the usual basal runs and nothing is eaten.")
    return notes + list(filter(None, [_fit(explanation, unit)]))


def low_warning(explanation: Explanation, unit: Unit = MGDL) -> str | None:
    """Where the counterfactual breaks the low guard, or would if it were on."""
    before, after = sides(explanation, explanation.window[0])
    floor = guard_floor(before.glucose_mgdl) - 1e-6
    edge = after.band_mgdl[0] if after.band_mgdl else after.glucose_mgdl
    for glucose, where in ((after.glucose_mgdl, ""), (edge, "at the band's lower edge, ")):
        if (deeper := glucose < floor).any():
            row = np.where(deeper, glucose, np.inf).argmin()
            kind = "causes a low" if not where and glucose[row] < LOW_MGDL else "risks a low"
            off_scale = where and glucose[row] < SENSOR_FLOOR_MGDL  # there a twin's band means little
            to = f"under {unit.text(SENSOR_FLOOR_MGDL)}" if off_scale else f"to {unit.text(glucose[row])}"
            fall = f"{where}glucose falls {to} at {spelled(after.times[row], '%H:%M')}"
            return f"This {kind}: {fall}, where it was {unit.text(before.glucose_mgdl[row])}."
    if explanation.answer.safe:
        return None
    return "This is not safe: insulin may act more strongly than the twin assumes, and cause a low."


def _fit(explanation: Explanation, unit: Unit) -> str | None:
    """How well a twin fits, and how its sensitivity compares with the person's own setting."""
    twin = explanation.answer.details.get("patient", {})
    if "rmse_mgdl" not in twin:
        return None
    here = explanation.answer.details.get("drop_mgdl_per_u")
    now = f"about {unit.text(here)} at this time, and by " if here else ""
    heeded = ", and added insulin must be safe by that too" * (twin.get("heeds_reference", 1) == 1)
    return (
        f"The twin misses the readings by {unit.text(twin['rmse_mgdl'])}. One unit lowers its glucose by "
        f"{now}{unit.text(twin['sensitivity_mgdl_per_u'])} at most times; {twin['reference_source']} says "
        f"{unit.text(twin['reference_mgdl_per_u'])}{heeded}."
    )
