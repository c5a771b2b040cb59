"""The low guard: how far each body stays over a floor that follows the recording."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.band import band
from otherwise.engine.worlds.glucose.factual import Factual
from otherwise.engine.worlds.glucose.lows import LOW_MGDL, guard_floor

LATE_CAUTION = 0.9
LATE_SLACK_MGDL = 3  # past the horizon, the band's edge mostly shows the luck of later reactions
AT_WORK_MGDL = 1  # by which the change's own insulin lowers the cautious body
SAME_LOW_MIN = 30  # a low that a reaction moves by so little is no new one
UNLUCKY, UNLUCKY_IF_ASKED = 0.1, 1 / 3  # shares of the bodies; the second for a low that the user names


@dataclass(frozen=True, eq=False)
class Guard:
    """Its methods take n x bodies x rows of glucose."""

    factual: Factual
    easing: bool  # whether a low is to be eased while pump and person react

    @cached_property
    def floor(self) -> Array:
        return guard_floor(self.factual.glucose)

    def headroom(self, bodies: Array) -> Array:
        """Over the floor. In an exact trace, the band's lower edge is one body."""
        factual, recorded = self.factual, self.factual.glucose
        if bodies.shape[2] <= factual.horizon + 1:
            return bodies - self._steering_floor
        if bodies.shape[1] == len(factual.sentinels):
            return bodies - self.floor
        late_floor = np.minimum(recorded, LOW_MGDL) - LATE_SLACK_MGDL
        floor = np.where(np.arange(len(recorded)) > factual.horizon, late_floor, self.floor)
        edge = band(bodies, recorded, factual.imputed.step_min)[0] - floor
        if self.easing:  # which moves every later snack, and with it the edge; but doing nothing is no safer
            edge = np.where(bodies[:, 1] < recorded - AT_WORK_MGDL, edge, self._unlucky(bodies))
        return np.hstack([bodies[:, :2] - self.floor, edge[:, None]])

    def holds_back_late(self, bodies: Array) -> bool:
        """Of bodies that stop at the horizon: whether the later hours are what limits any of them."""
        raised = self._steering_floor[:, -1] > self.floor[self.factual.horizon]
        return bool(np.any(self.headroom(bodies)[:, raised, -1] < 1))

    def _unlucky(self, bodies: Array) -> Array:
        """n x rows over a new low, in the body that only a small share of the ensemble falls below."""
        factual, reach = self.factual, SAME_LOW_MIN // self.factual.imputed.step_min
        nearby = sliding_window_view(np.pad(factual.glucose, reach, "edge"), 2 * reach + 1).min(axis=1)
        room = bodies[:, 2:] - (np.minimum(nearby, LOW_MGDL) - LATE_SLACK_MGDL)
        rank = round(room.shape[1] * (UNLUCKY_IF_ASKED if factual.settings.low else UNLUCKY))
        return room[np.arange(len(room)), room.min(axis=2).argsort(axis=1)[:, rank]]

    @cached_property
    def _steering_floor(self) -> Array:
        """A search stops at the horizon, and there keeps only as much of a drop as later hours allow."""
        factual, horizon = self.factual, self.factual.horizon
        drops = factual.late_responses[:, horizon:]
        fading = np.maximum(drops / np.maximum(drops[:, :1], 1e-9), 1e-9)
        allowed = np.min((factual.glucose - self.floor)[horizon + 1 :] / fading[:, 1:], axis=1)
        floor = np.tile(self.floor[: horizon + 1], (len(drops), 1))
        floor[:, -1] = np.maximum(floor[:, -1], factual.glucose[horizon] - LATE_CAUTION * allowed)
        return floor
