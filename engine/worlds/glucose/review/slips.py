"""What the log shows before a low or a high, and what would have undone it."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from otherwise.engine.arrays import Indices
from otherwise.engine.worlds.glucose.actions import BASAL, BOLUS, MEAL
from otherwise.engine.worlds.glucose.clinic.events import Event
from otherwise.engine.worlds.glucose.lows import LOW_MGDL
from otherwise.engine.worlds.glucose.reactions.corrections import asleep
from otherwise.engine.worlds.glucose.review.weeks import TREATMENT_G, Weeks

LATE_MIN, STACKED_MIN, FASTING_MIN = 20, 180, 240
MISDOSED, DRIFT = 0.3, 0.4  # the shares by which a meal's bolus, or the night's basal, is taken to be off
SHORT = 0.7  # the share of its own bolus that an underdosed meal lacks
# Of the usual bolus: too small to blame, too large to have been short, and large enough for a low.
SNACK_SHARE, LARGE_SHARE, HUGE_SHARE = 0.75, 1.5, 2
SMALLEST_MEAL_G, UNLOGGED_RISE_MGDL = 10, 65
MEAL_G = 40  # by day, so much at a low is a meal that was due anyway


class Cause(StrEnum):
    MISSED_BOLUS = "missed bolus"
    LATE_BOLUS = "late bolus"
    UNDERDOSED = "underdosed meal"
    OVERDOSED = "overdosed meal"
    STACKED = "stacked corrections"
    OVERTREATED = "overtreated low"
    MISSED_LONG_ACTING = "missed long-acting dose"
    NIGHT_DRIFT = "drift overnight"


@dataclass(frozen=True)
class Slip:
    cause: Cause
    row: int
    undoing: tuple[tuple[int, int, int, float], ...]  # a part of the action, its rows, and what is added


class Slips:
    def __init__(self, weeks: Weeks) -> None:
        self.weeks, self.doses, self.glucose = weeks, weeks.doses, weeks.factual.glucose
        doses, imputed = weeks.doses, weeks.world.imputed
        self.carbs_g, self.own_u = imputed.carbs_g[: len(doses.hours)], doses.meal_u + doses.correction_u
        counted = doses.meals[doses.covered_g[doses.meals] > 0]
        self.u_per_g = np.median(doses.meal_u[counted] / doses.covered_g[counted]) if len(counted) else np.nan
        self.meal_u = np.median(doses.meal_u[doses.meals]) if len(doses.meals) else np.nan
        self._hour, self.drop_mgdl_per_u = (
            60 // doses.step_min,
            weeks.factual.responses[0, : 480 // doses.step_min].max(),
        )
        self.basal_u_per_h = imputed.usual_basal_u_per_h + 60 * weeks.background_u_per_min.mean()

    def before(self, event: Event) -> Iterator[Slip]:
        if event.kind == "high":
            if event.stop - event.start >= 1.5 * self._hour:  # any meal may make a shorter one
                yield from self._missed(event)
            yield from self._overtreated(event)
            yield from self._missed_long_acting(event)
        else:
            yield from self._stacked(event)
        yield from self._at_meals(event)
        yield from self._drift(event)

    def _rows(self, row: int, first_min: float, last_min: float) -> Indices:
        first, last = (row + round(minutes / self.doses.step_min) for minutes in (first_min, last_min))
        return np.arange(max(first, 0), min(last + 1, self.weeks.steps))

    def _was_low(self, row: int, minutes: int) -> bool:
        return bool(self.glucose[self._rows(row, -minutes, 0)].min() < LOW_MGDL + 5)

    def _missed(self, event: Event) -> Iterator[Slip]:
        """A logged meal with no bolus, or a meal's rise with nothing logged at all."""
        for row in self._rows(event.start, -180, 30).tolist():
            unbolused = (
                self.carbs_g[row] >= SMALLEST_MEAL_G and not self.doses.meal_u[self._rows(row, -40, 75)].any()
            )
            if unbolused and not self._was_low(row, 20):
                yield Slip(
                    Cause.MISSED_BOLUS, row, ((BOLUS, row, row + 1, self.carbs_g[row] * self.u_per_g),)
                )
        lead = self._rows(event.start, -75, 0)
        foot = int(lead[(self.glucose[lead] - np.linspace(0, 20, len(lead))).argmin()])
        quiet = np.arange(self._rows(foot, -120, 0)[0], self._rows(event.start, 0, 30)[-1] + 1)
        rise = self.glucose[self._rows(foot, 0, 90)].max() - self.glucose[foot]
        awake = not asleep(self.doses.hours[foot])
        if awake and rise >= UNLOGGED_RISE_MGDL and not (self.carbs_g + self.doses.covered_g)[quiet].any():
            unbolused = not self.doses.meal_u[quiet].any() and not self._was_low(foot, 45)
            row = int(self._rows(foot, -15, 0)[0])
            yield from [Slip(Cause.MISSED_BOLUS, row, ((BOLUS, row, row + 1, self.meal_u),))] * unbolused

    def _at_meals(self, event: Event) -> Iterator[Slip]:
        doses, high = self.doses, event.kind == "high"
        lasted_min = (event.stop - event.start) * doses.step_min  # a right dose often leaves a brief one
        near = np.isin(doses.eaten_at, self._rows(event.start, *((-180, 30) if high else (-240, -30))))
        for given, eaten in zip(doses.meals[near].tolist(), doses.eaten_at[near].tolist(), strict=True):
            units = doses.meal_u[given]
            if units < SNACK_SHARE * self.meal_u:
                continue
            if (given - eaten) * doses.step_min >= LATE_MIN:
                moved = (BOLUS, eaten, eaten + 1, units), (BOLUS, given, given + 1, -units)
                yield from [Slip(Cause.LATE_BOLUS, eaten, moved)] * high
            elif (
                high
                and lasted_min >= 120
                and units < LARGE_SHARE * self.meal_u
                and (short_u := self._short_u(given)) > SHORT * units
                and self._on_time(given, event)
            ):
                yield Slip(Cause.UNDERDOSED, given, ((BOLUS, given, given + 1, min(short_u, units)),))
            elif not high and units >= HUGE_SHARE * self.meal_u and lasted_min >= 30:
                yield Slip(Cause.OVERDOSED, given, ((BOLUS, given, given + 1, -MISDOSED * units),))

    def _on_time(self, given: int, event: Event) -> bool:
        """A meal that is logged with its bolus may have begun long before it, which glucose then shows."""
        risen = self.glucose[given] - self.glucose[self._rows(given, -30, 0)[0]]
        return bool(risen < 10 and (event.start - given) * self.doses.step_min >= 50)

    def _short_u(self, given: int) -> float:
        """What a meal's bolus lacked: the insulin that followed it, and what the glucose left calls for."""
        after = self._rows(given, 0, FASTING_MIN)
        eating = (self.doses.meal_u + self.carbs_g)[after[1 + self._hour // 2 :]] > 0
        after = after[: 1 + self._hour // 2 + np.append(eating, True).argmax()]
        if len(after) < 2.5 * self._hour:
            return 0.0
        doses, basal = self.doses, self.weeks.world.imputed.basal_u_per_h
        followed_u = (doses.correction_u[after[1:]] + doses.micro_u[after[1:]]).sum()
        followed_u += (basal[after] - self.weeks.world.imputed.usual_basal_u_per_h).sum() / self._hour
        return float(followed_u + (self.glucose[after[-1]] - self.glucose[given]) / self.drop_mgdl_per_u)

    def _stacked(self, event: Event) -> Iterator[Slip]:
        doses = self.doses
        for row in self._rows(event.start, -300, -30).tolist():
            corrected = doses.correction_u[row] > 0 == doses.meal_u[row] and not doses.automatic[row]
            if corrected and self.own_u[self._rows(row, -STACKED_MIN, 0)[:-1]].any():
                yield Slip(Cause.STACKED, row, ((BOLUS, row, row + 1, -self.own_u[row]),))

    def _overtreated(self, event: Event) -> Iterator[Slip]:
        lead = self._rows(event.start, -120, 0)
        if len(low := lead[self.glucose[lead] < LOW_MGDL + 5]):
            row = int(low[-1])
            logged_g = self.carbs_g[low[0] : row + 2]
            steep = (
                not logged_g.any() and event.extreme_mgdl > 215 and (event.start - row) <= 1.25 * self._hour
            )
            around = slice(self._rows(row, -180 if steep else -30, 0)[0], self._rows(event.start, 0, 45)[-1])
            fed = self.doses.meal_u[around].any() or self.carbs_g[row + 2 : event.start].any()
            fed |= logged_g.sum() >= MEAL_G and not asleep(self.doses.hours[row])
            if (steep or logged_g.max() >= 1.8 * TREATMENT_G) and not fed:
                grams = max(logged_g.sum() - TREATMENT_G, 1.5 * TREATMENT_G)
                yield Slip(Cause.OVERTREATED, row, ((MEAL, row, row + 1, -grams),))

    def _missed_long_acting(self, event: Event) -> Iterator[Slip]:
        """Between two logged doses: before the first and after the last, the log may just be shorter."""
        episode, lead = self.weeks.world.episode, self._rows(event.start, -720, -120)
        if episode.long_acting_u is not None and len(uncovered := lead[episode.long_acting_assumed[lead]]):
            row, taken = int(uncovered[0]), np.flatnonzero(episode.long_acting_u > 0)
            if len(taken) and taken[0] < row < taken[-1] and len(taken) > 0.7 * len(self.weeks.dates):
                yield Slip(Cause.MISSED_LONG_ACTING, row, ((BASAL, row, event.stop, self.basal_u_per_h / 2),))

    def _drift(self, event: Event) -> Iterator[Slip]:
        lead = self._rows(event.start, -FASTING_MIN, 0)
        eaten = [row for row in lead[self.carbs_g[lead] > 0].tolist() if not self._was_low(row, 20)]
        fasting = not eaten and not self.doses.meal_u[lead].any()
        course = self.glucose[lead[0] : event.start + self._hour]
        if event.kind == "high":  # and neither a rebound, nor a meal that nobody logged
            fasting &= bool(
                course.min() > LOW_MGDL + 5
                and np.max(course[self._hour :] - course[: -self._hour], initial=0) < 55
            )
        if fasting and asleep(self.doses.hours[event.start]) and self.basal_u_per_h:
            more = DRIFT * self.basal_u_per_h * (1 if event.kind == "high" else -1)
            yield Slip(Cause.NIGHT_DRIFT, int(lead[0]), ((BASAL, int(lead[0]), event.stop, more),))
