"""The user's limits, which bind every action; and the narrower space in which solvers look."""

import numpy as np
from numba import njit

from otherwise.engine.arrays import Array, Mask
from otherwise.engine.worlds.glucose.actions import BASAL, BOLUS, MOST_STEP_U, dose
from otherwise.engine.worlds.glucose.edits import FINEST_U_PER_MIN, delivered
from otherwise.engine.worlds.glucose.imputed import Imputed
from otherwise.engine.worlds.glucose.settings import Settings

ONE_BOLUS_MIN = 15  # boluses this close together count as one
BASAL_AT_MOST = 3  # times the usual rate


class Limits:
    """They hold through the window, and past it wherever a rule has changed an action."""

    def __init__(self, imputed: Imputed, settings: Settings, start: int, steps: int) -> None:
        self.imputed, self.settings, self.start, self.steps = imputed, settings, start, steps
        self.span = ONE_BOLUS_MIN // imputed.step_min + 1
        # For the paper's goal the largest bolus is its range of actions, which bounds only the search.
        self.max_bolus_u = settings.max_bolus_u if settings.goal == "risk" else None
        self.fixed = [
            part
            for part, free in ((BASAL, settings.change_basal), (BOLUS, settings.change_boluses))
            if not free
        ]
        self.any = bool(self.fixed) or (self.max_bolus_u, settings.max_basal_u_per_h) != (None, None)

    def apply(self, actions: Array, first: int, stop: int) -> None:
        recorded, held = self.imputed.actions[self.start + first : self.start + stop], actions[:, first:stop]
        held[..., self.fixed] = recorded[:, self.fixed]
        if (most := self.settings.max_basal_u_per_h) is not None:
            bound = (np.arange(first, stop) < self.steps) | (held[..., BASAL] != recorded[:, BASAL])
            np.minimum(held[..., BASAL], most, out=held[..., BASAL], where=bound)
        if self.max_bolus_u is not None:
            imputed = self.imputed
            _cap(
                actions,
                first,
                stop,
                imputed.bolus_u,
                self.start,
                self.steps,
                self.span,
                self.max_bolus_u,
                imputed.bolus_step_u,
            )


@njit(cache=True, nogil=True)
def _cap(
    actions: Array,
    first: int,
    stop: int,
    recorded_u: Array,
    start: int,
    steps: int,
    span: int,
    most_u: float,
    step_u: float,
) -> None:
    for own in actions:
        for t in range(first, stop):
            if own[t, BOLUS] > 0 and (t < steps or own[t, BOLUS] != recorded_u[start + t]):
                room = most_u - recorded_u[start + max(t + 1, steps) : start + t + span].sum()
                for earlier in range(max(t - span + 1, -start), t):
                    room -= own[earlier, BOLUS] if earlier >= 0 else recorded_u[start + earlier]
                if own[t, BOLUS] > room + 1e-9:
                    own[t, BOLUS] = round(max(np.floor(room / step_u + 1e-9), 0) * step_u, 2)


class Space:
    """Solvers choose each step's dose, in U/min, from `low` to `high`; `plans` divides it into its parts."""

    def __init__(self, limits: Limits, may_add: Mask, most_bolus_u: float) -> None:
        imputed, settings, step_min = limits.imputed, limits.settings, limits.imputed.step_min
        self.limits, self.step_min = limits, step_min
        self.base = imputed.actions[limits.start : limits.start + limits.steps].copy()  # held to the limits
        limits.apply(self.base[None], 0, limits.steps)
        self.doses = dose(self.base, step_min)
        self.boluses = settings.change_boluses and settings.only != "basal"
        self.basal = settings.change_basal and settings.only in (None, "basal")
        usual = BASAL_AT_MOST * imputed.usual_basal_u_per_h
        self.max_basal_u_per_h = usual if settings.max_basal_u_per_h is None else settings.max_basal_u_per_h

        kept = self.base * [not self.basal, not self.boluses, 0]
        if self.boluses:
            high: Array | float = min(settings.max_bolus_u or MOST_STEP_U, most_bolus_u) / step_min
            if limits.max_bolus_u is not None:  # a bolus for each quarter of an hour, and those recorded
                apart = (np.arange(limits.steps) - may_add.argmax()) % limits.span == 0
                may_add = may_add & (apart | (self.base[:, BOLUS] > 0))
        else:
            high = self.base[:, BOLUS] / step_min + self.max_basal_u_per_h / 60 * self.basal
        self.low, self.high = dose(kept, step_min), np.maximum(high * may_add, self.doses)

    def plans(self, doses: Array) -> Array:
        """Insulin comes off a bolus before the basal, and is added as a bolus unless a basal can hold it."""
        change, (basal, bolus, _) = doses - self.doses, self.base.T
        to_bolus = np.maximum(change * self.step_min, -bolus) * self.boluses
        if self.basal and self.limits.max_bolus_u is None:
            to_bolus[(bolus == 0) & (basal + 60 * change <= self.max_basal_u_per_h)] = 0
        plans = np.tile(self.base, (len(doses), 1, 1))
        plans[..., BOLUS] += to_bolus
        rest = 60 * (change - to_bolus / self.step_min)
        plans[..., BASAL] = np.where(np.abs(rest) < 1e-9, basal, np.maximum(basal + rest, 0))
        return plans

    def project(self, plans: Array) -> Array:
        doses = dose(plans, self.step_min)
        rounded = delivered(doses).clip(self.low, self.high)
        plans = self.plans(np.where(np.abs(doses - self.doses) < FINEST_U_PER_MIN, self.doses, rounded))
        if self.limits.any:
            self.limits.apply(plans, 0, self.limits.steps)
        return plans
