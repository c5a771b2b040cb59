"""Which setting gave which insulin, and what the same days hold under other settings."""

from functools import cached_property

import numpy as np

from otherwise.engine.arrays import Array, Indices
from otherwise.engine.worlds.glucose.actions import BASAL, BOLUS
from otherwise.engine.worlds.glucose.imputed import Imputed
from otherwise.engine.worlds.glucose.reactions.learnt import Reactions
from otherwise.engine.worlds.glucose.reactions.playing import STANDING, at_meal
from otherwise.engine.worlds.glucose.reactions.signals import Signals
from otherwise.engine.worlds.glucose.review.changes import Change, Changes, sizes, within

FEWEST_DOSES = 3
MEAL_BEFORE_MIN, MEAL_AFTER_MIN = 75, 40  # from its bolus


class Doses:
    """Arrays have one item a row. A bolus that no rule for corrections accounts for is taken as a meal's."""

    def __init__(self, imputed: Imputed, reactions: Reactions | None) -> None:
        self.imputed, self.episode, self.step_min = imputed, imputed.episode, imputed.step_min
        self.reactions, self.pump = reactions, reactions and reactions.pump
        signals = Signals(self.episode)
        self.hours, self.covered_g, self.micro_u = signals.hours, signals.covered_g, signals.micro_u
        own_u = signals.bolus_u - signals.micro_u
        corrects = self.covered_g == 0 if reactions is None else reactions.rows["corrector"] >= 0
        self.automatic = corrects & (
            reactions.rows["corrector"] < reactions.rules.shape[1] - 1 if reactions else False
        )
        self.meals: Indices = np.flatnonzero((own_u > 0) & ~corrects)
        self.correction_u = own_u * corrects
        for row in self.meals.tolist() if reactions else ():
            assert reactions
            added_u = at_meal(reactions.at_meals[0], signals.glucose[row], signals.on_board_u[row])
            self.correction_u[row] = np.clip(added_u, -own_u[row], own_u[row] / 2)
        self.meal_u = own_u - self.correction_u

    @cached_property
    def eaten_at(self) -> Indices:
        """For each meal's bolus, the row of the nearest logged meal, or its own where there is none."""
        eaten = np.flatnonzero(self.episode.carbs_g > 0)
        if not len(eaten):
            return self.meals
        nearest = eaten[np.abs(self.meals[:, None] - eaten).argmin(axis=1)]
        late_min = (self.meals - nearest) * self.step_min
        return np.where((late_min <= MEAL_BEFORE_MIN) & (late_min >= -MEAL_AFTER_MIN), nearest, self.meals)

    def measure(self, change: Change) -> float:
        """What the log shows of the setting that a change is about, in its hours. NaN where it shows nothing.

        That is insulin for each hour, dose, gram or mg/dL, or the minutes by which boluses come before meals.
        """
        episode, counted = self.episode, self.covered_g[self.meals] > 0
        counted &= within(self.hours[self.eaten_at], change.span)
        meals = self.meals[counted]
        hours = within(self.hours, change.span)
        unknown = np.full(episode.steps, np.nan)
        match change.kind:
            case "basal":
                delivered = unknown if self.pump or episode.closed_loop else episode.basal_u_per_h
                values = (delivered if (rates := episode.scheduled_basal_u_per_h) is None else rates)[hours]
            case "long_acting":
                values = unknown if (doses_u := episode.long_acting_u) is None else doses_u[doses_u > 0]
            case "meal_insulin":
                values = self.meal_u[meals] / self.covered_g[meals]
            case "correction_insulin":
                values = unknown if (drops := episode.scheduled_sensitivity_mgdl_per_u) is None else 1 / drops
            case "meal_timing":
                values = (self.eaten_at[counted] - meals) * float(self.step_min)
                values = values if np.any(values) else unknown  # a pump logs the meal with its bolus
        values = values[np.isfinite(values)]
        average = np.mean if change.kind in ("basal", "meal_timing") else np.median
        return round(float(average(values)), 5) if len(values) >= FEWEST_DOSES else np.nan

    def under(
        self, changes: Changes, scheduled_u_per_h: Array, background_u_per_min: Array
    ) -> tuple[Array, np.ndarray]:
        """rows x PARTS of actions, and rows of STANDING."""
        steps, meal_hours = self.episode.steps, self.hours[self.eaten_at]
        actions, standing = self.imputed.actions[:steps].copy(), np.zeros(steps, STANDING)
        basal, correcting = sizes(changes, "basal", self.hours), sizes(changes, "correction_insulin")[0]
        looping = self.pump.most > 0 if self.pump else np.zeros(steps, bool)
        actions[:, BASAL] *= np.where(looping, 1, basal)
        standing["more_share"] = looping * (basal - 1)
        standing["scheduled_u_per_h"] = standing["more_share"] * scheduled_u_per_h
        if self.pump:
            standing["wanted_u_per_h"] = self.pump.for_glucose * (correcting - 1)
        standing["background_u_per_min"] = background_u_per_min * (sizes(changes, "long_acting")[0] - 1)

        actions[:, BOLUS] += self.correction_u * (correcting - 1)
        given_u = actions[self.meals, BOLUS] - self.micro_u[self.meals]
        given_u += self.meal_u[self.meals] * (sizes(changes, "meal_insulin", meal_hours) - 1)
        actions[self.meals, BOLUS] = self.micro_u[self.meals]
        # A move by part of a step divides the bolus between two rows.
        whole, part = np.divmod(sizes(changes, "meal_timing", meal_hours) / self.step_min, 1)
        for earlier, share in ((whole, 1 - part), (whole + 1, part)):
            rows = np.maximum(self.meals - earlier.astype(int), 0)
            np.add.at(actions[:, BOLUS], rows, np.maximum(given_u, 0) * share)
            np.add.at(standing["at_meals"], rows, correcting * share)
        return actions, standing
