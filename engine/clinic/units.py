"""mg/dL or mmol/L. The engine works in mg/dL; a unit restates what is shown."""

import re
from dataclasses import dataclass

import numpy as np

from otherwise.engine.arrays import Array

MGDL_PER_MMOL = 18.016


@dataclass(frozen=True)
class Unit:
    name: str
    mgdl: float  # in one of this unit
    decimals: int

    def of(self, glucose_mgdl: Array) -> Array:
        return np.asarray(glucose_mgdl) / self.mgdl

    def number(self, glucose_mgdl: float) -> str:
        # From whole mg/dL, as `restate` has to, so that a table and a sentence never differ in a last digit.
        return f"{round(glucose_mgdl, 0) / self.mgdl:.{self.decimals}f}"

    def text(self, glucose_mgdl: float) -> str:
        return f"{self.number(glucose_mgdl)} {self.name}" if np.isfinite(glucose_mgdl) else "unknown"

    def restate(self, sentence: str) -> str:
        """A sentence of the engine's, with each "N mg/dL" in this unit."""
        if self == MGDL:
            return sentence
        return re.sub(r"(?<![\d.])(\d+(?:\.\d+)?) mg/dL", lambda found: self.text(float(found[1])), sentence)


MGDL = Unit("mg/dL", 1.0, 0)
MMOL = Unit("mmol/L", MGDL_PER_MMOL, 1)
UNITS = {unit.name: unit for unit in (MGDL, MMOL)}
