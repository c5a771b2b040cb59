"""Changes that a pump can deliver. Steps count from the window's start."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from otherwise.engine.arrays import Array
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

    def nudged(self, steps: int) -> "Bolus":
        return replace(self, units=round(self.units + steps * BOLUS_STEP_U, 2))

    def deliverable(self, step_min: int, max_basal_u_per_h: float) -> bool:
        return self.units >= 0


@dataclass(frozen=True)
class TempBasal:
    """A temporary basal; at a rate of 0, a suspension."""

    start: int
    stop: int
    u_per_h: float

    def nudged(self, steps: int) -> "TempBasal":
        return replace(self, u_per_h=round(self.u_per_h + steps * BASAL_STEP_U_PER_H, 2))

    def deliverable(self, step_min: int, max_basal_u_per_h: float) -> bool:
        too_long = (self.stop - self.start) * step_min > LONGEST_SUSPENSION_MIN
        return 0 <= self.u_per_h <= max_basal_u_per_h and not (too_long and self.u_per_h == 0)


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
