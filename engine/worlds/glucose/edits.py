"""Changes that a pump can deliver. Steps count from the window's start."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from otherwise.engine.episode import Array
from otherwise.engine.worlds.glucose.kernel import PMOL_PER_U

FINEST_U_PER_MIN = 0.05 / PMOL_PER_U
BOLUS_STEP_U = 0.05
BASAL_STEP_U_PER_H = 0.05
BASAL_BLOCK_MIN = 30
LONGEST_SUSPENSION_MIN = 120


@dataclass(frozen=True)
class Bolus:
    """A bolus added, resized or removed."""

    step: int
    units: float


@dataclass(frozen=True)
class TempBasal:
    """A temporary basal; at a rate of 0, a suspension."""

    start: int
    stop: int
    u_per_h: float


Edit = Bolus | TempBasal


def edited_doses(edits: Iterable[Edit], basal_u_per_h: Array, bolus_u: Array, step_min: int) -> Array:
    basal_u_per_h, bolus_u = basal_u_per_h.copy(), bolus_u.copy()
    for edit in edits:
        if isinstance(edit, Bolus):
            bolus_u[edit.step] = edit.units
        else:
            basal_u_per_h[edit.start : edit.stop] = edit.u_per_h
    return basal_u_per_h / 60 + bolus_u / step_min


def delivered(u_per_min: Array) -> Array:
    """A rate as simglucose's pump rounds it. Over a day, a small child's glucose shows the difference."""
    return np.round(u_per_min / FINEST_U_PER_MIN) * FINEST_U_PER_MIN
