"""A recording of glucose, insulin and meals."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Annotated, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NaiveDatetime, NonNegativeFloat, PositiveFloat

from otherwise.engine.arrays import Array, Mask, Series, stored_as
from otherwise.engine.episode import Episode

Amounts = Annotated[Array, stored_as(list[NonNegativeFloat | None])]
Times = Annotated[NDArray[np.datetime64], stored_as(list[NaiveDatetime], "datetime64[s]")]
Settings = Annotated[Array, stored_as(list[PositiveFloat | None])]
Shares = Annotated[Array, stored_as(list[Annotated[float, Field(ge=0, le=1)] | None])]
Name = Annotated[str, Field(max_length=80)]
LongActing = Literal["", "NPH", "detemir", "glargine", "glargine U300", "degludec", "icodec"]
Kinds = Annotated[NDArray[np.str_], stored_as(list[LongActing], "U13")]

LATE_HOURS = 6  # a long-acting dose that comes this much after the last one's time is up leaves no gap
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
    pump_sensitivity_mgdl_per_u: PositiveFloat | None = None  # the usual one
    closed_loop: bool = False
    # The settings in force at each row. None where the files hold none, NaN where they leave a row open.
    scheduled_basal_u_per_h: Amounts | None = None
    scheduled_carb_ratio_g_per_u: Settings | None = None
    scheduled_sensitivity_mgdl_per_u: Settings | None = None
    scheduled_target_mgdl: Settings | None = None  # the middle, where it is a range
    automated: Shares | None = None  # 1 where the pump's algorithm sets the basal, 0 in manual mode
    long_acting_kind: Kinds | None = None  # of each dose; "" where there is none, or it is not named
    insulins: tuple[Name, ...] = ()  # as sold, such as "Fiasp"
    device: Name | None = None  # the pump or the app that doses, such as "MiniMed 780G"
    clock: Literal["device", "wearer", "UTC"] = "device"  # that `times` are on; UTC where the zone is unknown
    mean_reading_mgdl: PositiveFloat | None = None  # of all the readings, where the rows hold only some

    @property
    def steps(self) -> int:
        return len(self.times)

    def date_at(self, step: int) -> str:
        return str(self.times[step].astype("datetime64[D]"))

    @property
    def acted_steps(self) -> int:
        """The last row of a simulator's table has no action."""
        return self.steps - (self.true_mgdl is not None)

    @property
    def on_pens(self) -> bool:
        """Whether the basal is long-acting insulin."""
        return self.long_acting_u is not None and not np.any(self.basal_u_per_h > 0)

    @cached_property
    def long_acting_assumed(self) -> Mask:
        """The rows at which no logged dose covers a pen user's background, so the usual one is assumed."""
        if self.long_acting_u is None or not self.on_pens:
            return np.zeros(self.steps, bool)
        starts, rows_an_hour = np.flatnonzero(self.long_acting_u > 0), 60 / self.step_min
        weekly = False if self.long_acting_kind is None else self.long_acting_kind[starts] == "icodec"
        ends = starts + np.where(weekly, 7 * 24, 24) * rows_an_hour
        following = np.r_[starts, np.inf][1:]
        ends = np.where(following - ends <= LATE_HOURS * rows_an_hour, np.maximum(ends, following), ends)
        covered_until = np.zeros(self.steps)
        covered_until[starts] = ends
        return np.arange(self.steps) >= np.maximum.accumulate(covered_until)

    @property
    def mean_mgdl(self) -> float:
        """The mean glucose wherever one is given for the whole recording."""
        return self.mean_reading_mgdl or float(np.nanmean(self.sensor_mgdl))

    @property
    def days(self) -> list[tuple[int, int]]:
        """Spans of 24 h from the first row; a shorter remainder joins the last day."""
        length = 24 * 60 // self.step_min
        return list(pairwise([*range(0, max(self.steps // length, 1) * length, length), self.steps]))

    @property
    def doses_u_per_min(self) -> Array:
        """The actions: rapid insulin, basal and bolus together."""
        return self.basal_u_per_h / 60 + self.bolus_u / self.step_min
