"""mg/dL or mmol/L. The engine works in mg/dL, and words and figures are made in a unit."""

from dataclasses import dataclass

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError

MGDL_PER_MMOL = 18.016


@dataclass(frozen=True)
class Unit:
    name: str
    mgdl: float  # in one of this unit
    decimals: int

    def of(self, glucose_mgdl: Array) -> Array:
        return np.asarray(glucose_mgdl) / self.mgdl

    def number(self, glucose_mgdl: float) -> str:
        return f"{glucose_mgdl / self.mgdl:.{self.decimals}f}"

    def text(self, glucose_mgdl: float) -> str:
        return f"{self.number(glucose_mgdl)} {self.name}" if np.isfinite(glucose_mgdl) else "unknown"


MGDL = Unit("mg/dL", 1.0, 0)
MMOL = Unit("mmol/L", MGDL_PER_MMOL, 1)
UNITS = {unit.name: unit for unit in (MGDL, MMOL)}


def unit_named(unit: Unit | str) -> Unit:
    for known in UNITS.values():
        if unit == known or str(unit).lower() == known.name.lower():
            return known
    raise InputError(f"{unit!r} is no unit of glucose; choose {' or '.join(UNITS)}.")
