"""A recording of glucose, insulin and meals."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NaiveDatetime, NonNegativeFloat, PositiveFloat

from otherwise.engine.arrays import Array, Series, stored_as
from otherwise.engine.episode import Episode

Amounts = Annotated[Array, stored_as(list[NonNegativeFloat | None])]
Times = Annotated[NDArray[np.datetime64], stored_as(list[NaiveDatetime], "datetime64[s]")]

SENSOR_FLOOR_MGDL, SENSOR_CEILING_MGDL = 40.0, 400.0


def hour_of_day(times: NDArray[np.datetime64]) -> Array:
    return (times - times.astype("datetime64[D]")) / np.timedelta64(1, "h")


@dataclass(frozen=True, eq=False)
class GlucoseEpisode(Episode):
    """Glucose, insulin and meals on an even grid. Every array has one item a row; NaN means unknown.

    Row t holds the reading at the start of step t, and what was given and eaten during that step.
    """

    world: ClassVar[str] = "glucose"

    step_min: Annotated[int, Field(ge=1, le=60)]
    times: Times  # on the wearer's clock, which may jump; the grid itself is even
    sensor_mgdl: Amounts
    basal_u_per_h: Amounts  # a pump's rate; 0 for a pen user
    bolus_u: Amounts
    carbs_g: Amounts
    long_acting_u: Amounts | None = None  # pen doses of basal insulin
    true_mgdl: Series | None = None  # only a simulator knows it
    weight_kg: PositiveFloat | None = None
    pump_sensitivity_mgdl_per_u: PositiveFloat | None = None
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
