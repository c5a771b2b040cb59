"""A recording, of either world."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.errors import InputError

Array = NDArray[np.float64]

MGDL_PER_MMOL = 18.016
SENSOR_FLOOR_MGDL, SENSOR_CEILING_MGDL = 40.0, 400.0


def hour_of_day(times: NDArray[np.datetime64]) -> Array:
    return (times - times.astype("datetime64[D]")) / np.timedelta64(1, "h")


@dataclass(frozen=True, eq=False)
class GlucoseEpisode:
    """Glucose, insulin and meals on an even grid. Every array has one item a row; NaN means unknown.

    Row t holds the reading at the start of step t, and what was given and eaten during that step.
    """

    world: ClassVar[str] = "glucose"

    name: str
    step_min: int
    times: NDArray[np.datetime64]  # on the wearer's clock, which may jump; the grid itself is even
    sensor_mgdl: Array
    basal_u_per_h: Array  # a pump's rate; 0 for a pen user
    bolus_u: Array
    carbs_g: Array
    long_acting_u: Array | None = None  # pen doses of basal insulin
    true_mgdl: Array | None = None  # only a simulator knows it
    weight_kg: float | None = None
    pump_sensitivity_mgdl_per_u: float | None = None
    closed_loop: bool = False

    @property
    def steps(self) -> int:
        return len(self.times)

    @property
    def acted_steps(self) -> int:
        """The last row of a simulator's table has no action."""
        return self.steps - (self.true_mgdl is not None)

    @property
    def on_pens(self) -> bool:
        """Whether the basal is long-acting insulin, which no what-if changes."""
        return self.long_acting_u is not None and not np.any(self.basal_u_per_h > 0)

    @property
    def days(self) -> list[tuple[int, int]]:
        """Spans of 24 h from the first row; a shorter remainder joins the last day."""
        length = 24 * 60 // self.step_min
        return list(pairwise([*range(0, max(self.steps // length, 1) * length, length), self.steps]))

    @property
    def doses_u_per_min(self) -> Array:
        """The actions: rapid insulin, basal and bolus together."""
        return self.basal_u_per_h / 60 + self.bolus_u / self.step_min


@dataclass(frozen=True, eq=False)
class LanderEpisode:
    """A flight of Gymnasium's continuous LunarLander. Row t holds the observation before action t."""

    world: ClassVar[str] = "lander"

    name: str
    seed: int | None
    gravity: float
    observations: NDArray[np.float32]  # steps x 8
    actions: NDArray[np.float32]  # steps x [main, side]
    rewards: Array
    enable_wind: bool = False
    wind_power: float = 15.0
    turbulence_power: float = 1.5

    @property
    def steps(self) -> int:
        return len(self.actions)

    acted_steps = steps


Episode = GlucoseEpisode | LanderEpisode

UNIT_FACT = "Unit in the files"  # among a receipt's facts
TOTALS = {
    "glucose_readings": "Glucose readings",
    "mean_glucose_mgdl": "Mean glucose (mg/dL)",
    "bolus_u": "Bolus (U)",
    "basal_u": "Basal (U)",
    "carbs_g": "Carbs (g)",
    "episodes": "Episodes",
    "steps": "Steps",
}


@dataclass(frozen=True)
class Receipt:
    """What an import read, and what it left out."""

    format: str
    totals: Mapping[str, float | int | None]  # the keys of `otherwise inspect`; None where not held
    facts: Mapping[str, str] = field(default_factory=dict)  # label -> text: period, units, gaps
    left_out: tuple[tuple[str, str], ...] = ()  # (place, reason)

    @property
    def labelled_totals(self) -> dict[str, str]:
        return {
            TOTALS[name]: "unknown" if total is None else f"{round(total, 2):,}"
            for name, total in self.totals.items()
        }


@dataclass(frozen=True, eq=False)
class Recording:
    """What `load` returns: the episodes of one or several files, and their receipt."""

    episodes: tuple[Episode, ...]
    receipt: Receipt

    @property
    def world(self) -> str:
        return self.episodes[0].world

    def episode(self, number: int = 0) -> Episode:
        if not 0 <= number < len(self.episodes):
            raise InputError(
                f"{self.episodes[0].name}: there is no episode {number}; "
                f"the episodes are numbered 0 to {len(self.episodes) - 1}."
            )
        return self.episodes[number]
