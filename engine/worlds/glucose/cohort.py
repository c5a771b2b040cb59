"""simglucose's 30 virtual patients."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError
from otherwise.engine.files import ASSETS
from otherwise.engine.worlds.glucose.gut import GUT_PARAMETERS
from otherwise.engine.worlds.glucose.kernel import PARAMETERS, PMOL_PER_U


@dataclass(frozen=True, eq=False)
class Physiology:
    name: str
    table: Mapping[str, float]  # the patient's rows of simglucose's two tables

    @property
    def parameters(self) -> Array:
        return np.array([self.table[name] for name in PARAMETERS])

    @property
    def gut(self) -> Array:
        return np.array([self.table[name] for name in GUT_PARAMETERS])

    @property
    def resting_state(self) -> Array:
        return np.array([self.table[f"x0_{number:2}"] for number in range(4, 14)])

    @property
    def resting_mgdl(self) -> float:
        return self.table["x0_13"] / self.table["Vg"]

    @property
    def basal_u_per_min(self) -> float:
        return self.table["u2ss"] * self.table["BW"] / PMOL_PER_U


@cache
def cohort() -> Mapping[str, Physiology]:
    tables: dict[str, dict[str, float]] = {}
    for file in ("vpatient_params.csv", "Quest.csv"):
        for row in csv.DictReader((ASSETS / "patients" / file).read_text().splitlines()):
            tables.setdefault(row.pop("Name"), {}).update({key: float(row[key]) for key in row})
    return {name: Physiology(name, table) for name, table in tables.items()}


def physiology(name: str) -> Physiology:
    if name not in cohort():
        raise InputError(
            f'There is no virtual patient "{name}"; they are adult, adolescent and child, #001 to #010.'
        )
    return cohort()[name]
