"""The settings in force: read from the export, inferred from the doses, or given by hand."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.errors import InputError
from otherwise.engine.worlds.glucose.review.changes import LIMITS, MEALS, Change, Kind, within
from otherwise.engine.worlds.glucose.review.doses import FEWEST_DOSES, Doses

SLOTS = np.arange(48) / 2  # the hours at which a pump can change a setting
RECENT_DAYS = 7
# What a person can type for each: its name, and its least and largest value.
TYPED: dict[Kind, tuple[str, float, float]] = {
    "basal": ("basal", 0.01, 15),
    "long_acting": ("long_acting", 0.5, 300),
    "meal_insulin": ("carb_ratio", 1, 150),
    "correction_insulin": ("correction_factor", 5, 600),
}
INVERSE = ("meal_insulin", "correction_insulin")  # a smaller number gives more insulin
# Closed loops, by a pattern of their name, and the settings that do nothing in their automatic mode.
IGNORED: dict[str, tuple[Kind, ...]] = {
    r"minimed ?(670|770|780)|smartguard": ("basal", "correction_insulin"),
    r"omnipod ?5|camaps|diabeloop|dblg": ("basal",),
    r"ilet": ("basal", "meal_insulin", "correction_insulin"),
}
_ENTRY = re.compile(r"(?:(\d\d?):([03]0)\s+)?(\d+(?:\.\d+)?)")


@dataclass(frozen=True, eq=False)
class Setting:
    """In U/h, U a dose, g/U or mg/dL a unit."""

    kind: Kind
    values: Array  # one for each of SLOTS; NaN where unknown
    source: Literal["read", "inferred", "given"]

    def rounded(self, values: Array, unit: Unit = MGDL) -> Array:
        """To the steps in which devices are set."""
        fine, coarse, below = {
            "basal": (0.025, 0.05, 1),
            "long_acting": (0.5, 1, 10),
            "meal_insulin": (0.5, 1, 15),
            "correction_insulin": (unit.mgdl / 10**unit.decimals,) * 2 + (0,),
        }[self.kind]
        steps = np.where(
            values < below, 0.1 if self.kind == "meal_insulin" and np.nanmin(values) < 6 else fine, coarse
        )
        return (np.maximum(np.round(values / steps), 1) * steps).round(3)

    def rewritten(self, change: Change, unit: Unit = MGDL) -> list[tuple[float, float, float]]:
        """For each stretch of the change's hours with one known value: its first hour, the old, the new."""
        slots = np.roll(np.arange(len(SLOTS)), -2 * change.from_hour)[: within(SLOTS, change.span).sum()]
        old = self.values[slots]
        if np.isnan(old).any():
            return []
        new = self.rounded(old / change.scale if self.kind in INVERSE else old * change.scale, unit)
        starts = np.flatnonzero(np.diff(old, prepend=np.inf))
        return [(float(SLOTS[slots[n]]), float(old[n]), float(new[n])) for n in starts]

    def dialled(self, change: Change) -> Change:
        """The nearest change that the device can be set to, where one number holds through its hours."""
        least, most = LIMITS[self.kind]
        for share in np.linspace(1, 0, 11):
            stretches = self.rewritten(change.resized(1 + share * (change.scale - 1)))
            if len(stretches) != 1:
                return change
            _, old, new = stretches[0]
            if least <= (scale := round(old / new if self.kind in INVERSE else new / old, 4)) <= most:
                return change.resized(scale)
        return change.resized(1)

    def text(self, unit: Unit = MGDL) -> str:
        """As `given` reads it."""
        known = np.flatnonzero(np.isfinite(self.values))
        values = self.values[known]
        values = unit.of(values).round(unit.decimals) if self.kind == "correction_insulin" else values
        starts = np.flatnonzero(np.diff(values, prepend=np.inf))
        return ", ".join(f"{clock(SLOTS[known[n]])} " * (len(starts) > 1) + f"{values[n]:g}" for n in starts)


Therapy = Mapping[Kind, Setting]


def clock(hour: float) -> str:
    return f"{int(hour):02}:{round(hour % 1 * 60):02}"


def given(name: str, text: str, unit: Unit = MGDL) -> Setting:
    """From one number, or from times and numbers: "00:00 0.8, 06:30 1.1"."""
    kinds = {typed[0]: kind for kind, typed in TYPED.items()}
    if name not in kinds:
        raise InputError(f'"{name[:40]}" is no setting; choose from {", ".join(kinds)}.')
    kind, entries = kinds[name], [_ENTRY.fullmatch(part.strip()) for part in text[:1000].split(",")]
    schedule = {
        int(e[1] or 0) + int(e[2] or 0) / 60: float(e[3]) for e in entries if e and int(e[1] or 0) < 24
    }
    if len(schedule) < len(entries) or (kind == "long_acting" and len(entries) > 1):
        timed = ', or half hours and numbers such as "00:00 12, 06:30 9.5"' * (kind != "long_acting")
        raise InputError(f'{name} "{text[:40]}": write one number with a decimal point{timed}.')
    hours, values = np.array(sorted(schedule.items())).T
    factor, (_, least, most) = unit.mgdl if kind == "correction_insulin" else 1, TYPED[kind]
    if not np.all((least <= values * factor) & (values * factor <= most)):
        raise InputError(f'{name} "{text[:40]}": it is from {least / factor:.2g} to {most / factor:.0f}.')
    return Setting(kind, factor * values[np.searchsorted(hours, SLOTS, "right") - 1], "given")


def therapy_of(doses: Doses) -> dict[Kind, Setting]:
    """As it stood in the recording's last week. A setting that gave no insulin is left out."""
    episode, slot = doses.episode, (2 * doses.hours).astype(int)

    def usual(values: Array, slots: Array = slot) -> Array:
        recent = RECENT_DAYS * 24 * 60 // doses.step_min * np.mean(slots == slots[0])
        known = (values[np.isfinite(values) & (slots == own)][-int(recent + 1) :] for own in np.unique(slots))
        by_slot = dict(zip(np.unique(slots), map(_middle, known), strict=True))
        return np.array([by_slot.get(own, np.nan) for own in range(slots.max() + 1)])

    def setting(kind: Kind, scheduled: Array | None, inferred: Array | float) -> Setting:
        if scheduled is not None and np.isfinite(read := usual(scheduled)).sum() == len(SLOTS):
            return Setting(kind, read, "read")
        guess = Setting(kind, np.resize(inferred, len(SLOTS)), "inferred")
        return (
            Setting(kind, guess.rounded(guess.values), "inferred") if np.isfinite(inferred).any() else guess
        )

    settings = []
    if episode.on_pens and episode.long_acting_u is not None and np.any(episode.long_acting_u > 0):
        taken = episode.long_acting_u[episode.long_acting_u > 0]
        settings.append(
            Setting("long_acting", np.full(len(SLOTS), _middle(taken[-RECENT_DAYS:])), "inferred")
        )
    elif np.any(episode.basal_u_per_h > 0):
        rates = np.where(episode.basal_u_per_h > 0, episode.basal_u_per_h, np.nan)
        inferred = (
            np.repeat(usual(rates, slot // 8), 8) if doses.pump or episode.closed_loop else usual(rates)
        )
        settings.append(setting("basal", episode.scheduled_basal_u_per_h, inferred))
    if len(doses.meals) >= FEWEST_DOSES:
        settings.append(setting("meal_insulin", episode.scheduled_carb_ratio_g_per_u, carb_ratios(doses)))
    if np.count_nonzero(doses.correction_u) >= FEWEST_DOSES:
        per_mgdl = doses.reactions.rules[0, -1]["per_mgdl"] if doses.reactions else 0
        drop = episode.pump_sensitivity_mgdl_per_u or (1 / per_mgdl if per_mgdl > 1 / 600 else np.nan)
        settings.append(setting("correction_insulin", episode.scheduled_sensitivity_mgdl_per_u, drop))
    return {each.kind: each for each in settings}


def carb_ratios(doses: Doses) -> Array:
    """For each of SLOTS, the usual grams that a unit covered at that meal."""
    ratios, grams = np.full(len(SLOTS), np.nan), doses.covered_g[doses.meals]
    for span in MEALS.values():
        own = (grams > 0) & within(doses.hours[doses.eaten_at], span)
        if own.sum() >= FEWEST_DOSES:
            ratios[within(SLOTS, span)] = np.median(grams[own] / doses.meal_u[doses.meals[own]])
    return ratios


def ignored(doses: Doses) -> tuple[Kind, ...]:
    """The settings that this person's closed loop, if it ran most of the time, does not use."""
    episode = doses.episode
    if episode.automated is not None and np.nanmean(episode.automated) < 0.5:
        return ()
    looping = episode.closed_loop or doses.pump
    named = (kinds for name, kinds in IGNORED.items() if re.search(name, episode.device or "", re.IGNORECASE))
    return next(named, ()) if looping else ()


def _middle(values: Array) -> float:
    """A median that is one of the values."""
    return float(np.sort(values)[len(values) // 2]) if len(values) else np.nan
