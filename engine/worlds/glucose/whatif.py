"""`whatif`: the user's own change to the insulin, as a question."""

from typing import Any

from pydantic import BaseModel, Field

from otherwise.engine.asking import ask_by_keywords
from otherwise.engine.errors import InputError
from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Edit, Window
from otherwise.engine.validation import checked
from otherwise.engine.world import Source, episode_of, loaded
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode


class _Change(BaseModel, allow_inf_nan=False):
    window: Window
    scale_bolus: float
    scale_basal: float
    shift_bolus_min: float = Field(ge=-24 * 60, le=24 * 60)


def whatif(
    source: Source,
    window: Window | None = None,
    *,
    scale_bolus: float = 1,
    shift_bolus_min: float = 0,
    scale_basal: float = 1,
    **options: Any,
) -> Explanation:
    """Scale or shift the boluses, or scale the basal, in a window: by default, in the whole recording.

    On pens, the basal is the window's long-acting doses.
    A shift is rounded to whole steps; negative is earlier. The window widens to hold a bolus that leaves it.
    """
    if not isinstance(episode := episode_of(source := loaded(source)), GlucoseEpisode):
        raise InputError(f"{episode.name}: is a {episode.world} recording; this needs glucose and insulin.")
    asked = {"scale_bolus": scale_bolus, "shift_bolus_min": shift_bolus_min, "scale_basal": scale_basal}
    change = checked(
        _Change, asked | {"window": (0, episode.acted_steps) if window is None else window}, "The what-if's"
    )
    (start, stop), minutes = change.window, change.shift_bolus_min
    shift = int(abs(minutes) / episode.step_min + 0.5) * (1 if minutes > 0 else -1)
    edits = [Edit(part="bolus", start=start, stop=stop, scale=change.scale_bolus, shift=shift)]
    edits += [
        Edit(
            part="long_acting" if episode.on_pens else "basal",
            start=start,
            stop=stop,
            scale=change.scale_basal,
        )
    ] * (change.scale_basal != 1)
    return ask_by_keywords(source, **{**options, "kind": "whatif", "window": change.window, "edits": edits})
