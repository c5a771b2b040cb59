"""The clinic's people, and the weeks that they live."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from otherwise.engine.worlds.glucose.episode import GlucoseEpisode

from . import living
from .diary import DAY, HOUR, STEP_MIN, Diary, draw_diary
from .habits import Habits, Responses, draw_habits, draw_responses
from .physiology import Body, Model, draw_body
from .pumps import Algorithm, Device, draw_algorithm
from .therapy import Therapy, best_carb_ratio, drop_at_rest, fasting_basal, risk

MIDNIGHT = np.datetime64("2026-03-02T00:00")
LEAD = DAY  # steps lived before the log begins
TAIL = 2 * DAY  # and after it ends
CAN_BE_SENSITIVE = (Model.PADOVA, Model.HOVORKA, Model.ASSORTED)


@dataclass(frozen=True, eq=False)
class Person:
    body: Body
    rest: np.ndarray  # its state
    algorithm: Algorithm
    responses: Responses
    habits: Habits
    rhythm: np.ndarray  # see `draw_diary`
    best: Therapy
    therapy: Therapy  # as set
    drop_mgdl_per_u: float  # at rest
    long_acting_hour: int
    long_acting_min: float  # the mean time that it stays under the skin, past an even release over a day
    step_min: int  # of their sensor, and so of their log

    def live(self, days: int, seed: int, therapy: Therapy | None = None) -> "Life":
        """The same seed brings the same meals, slips and noise, under any therapy."""
        rng = np.random.default_rng(seed)
        diary = draw_diary(rng, self.habits, days + (LEAD + TAIL) // DAY, self.rhythm)
        return Life(self, therapy or self.therapy, diary)


def draw_person(
    rng: np.random.Generator,
    model: Model,
    device: Device,
    child: bool = False,
    sensitive: bool = False,
    varied: bool = False,
) -> Person:
    """A unit lowers a `sensitive` person's glucose by 1.2 to 2.2 times what the 1800 rule says. Only the
    models in `CAN_BE_SENSITIVE` have such people.

    `varied` people span far more bodies, algorithms and habits than the clinic's, to train on.
    """
    while True:
        mixed = varied and rng.random() < 0.5
        keen = rng.uniform(1.5, 6) if sensitive else rng.lognormal(0.3, 0.4) if mixed else 1.0
        body, rest = draw_body(rng, model, child, mixed, keen)
        habits = draw_habits(rng, body.weight_kg, varied)
        basal = fasting_basal(body, rest, rng.uniform(110, 150 if varied else 135))
        ratio = best_carb_ratio(body, rest, basal, habits.appetite)
        daily_u = 1440 * basal + 200 * habits.appetite / ratio
        drop = drop_at_rest(body, rest, basal, daily_u / 50)
        plausible = 0.25 < daily_u / body.weight_kg < 1.5 and 0.2 < 1440 * basal / daily_u < 0.88
        if plausible and 1.2 * sensitive < drop * daily_u / 1800 < 2.2:
            break
    by_rule = rng.choice([0.0, 0.5, 1.0])
    on_pens = device == Device.PENS
    rhythm = np.concatenate([rng.random(2), rng.normal(0, 0.5, 6), rng.lognormal(0, 0.2, 6)])
    shape = np.ones(24)
    if device != Device.PID and rng.random() < 0.6:
        shape[3:8] += 0.7 * habits.dawn
        shape *= np.repeat(rng.lognormal(0, 0.12 * varied, 6), 4)
    best = Therapy(
        basal_u_per_h=60 * basal * shape * (not on_pens),
        long_acting_u=1440 * basal * on_pens,
        carb_ratio=np.full(24, ratio * np.exp(habits.count_bias)),
        isf=drop ** (1 - by_rule) * (1800 / daily_u) ** by_rule,
        minutes_earlier=np.zeros(24),
    )
    return Person(
        body=body,
        rest=rest,
        algorithm=draw_algorithm(rng, device, varied),
        responses=draw_responses(rng, body.weight_kg, on_pens, varied),
        habits=habits,
        rhythm=rhythm,
        best=best,
        therapy=best.misset(rng, rng.uniform(0, 1.3) if varied else 1.0),
        drop_mgdl_per_u=drop,
        long_acting_hour=int(rng.choice([7, 21, 22, 22])),
        long_acting_min=rng.uniform(30, 400),
        step_min=15 if device <= Device.PUMP and rng.random() < 0.3 else STEP_MIN,
    )


@dataclass(frozen=True, eq=False)
class Life:
    """Arrays have one item every five minutes, from `LEAD` steps before the log to `TAIL` after it."""

    person: Person
    therapy: Therapy
    diary: Diary

    @property
    def logged(self) -> slice:
        return slice(LEAD, len(self.diary.moments) - TAIL)

    @cached_property
    def long_acting_u(self) -> np.ndarray:
        doses = np.zeros(len(self.diary.moments))
        taken = self.diary.takes_long_acting * round(2 * self.therapy.long_acting_u) / 2
        doses[self.person.long_acting_hour * HOUR :: DAY] = taken
        return doses

    @cached_property
    def plan(self) -> np.ndarray:
        meals, therapy, steps = self.diary.meals, self.therapy, len(self.diary.moments)
        plan, hour = np.zeros(steps, living.PLAN), meals["step"] // HOUR % 24
        given = meals["bolus_step"] - (therapy.minutes_earlier[hour] / STEP_MIN).round().astype(int)
        plan["eaten_g"] = np.bincount(meals["step"], meals["eaten_g"], steps)
        plan["logged_g"] = np.bincount(meals["logged_step"], meals["logged_g"], steps)
        plan["meal_u"] = np.bincount(given, meals["dosed_g"] / therapy.carb_ratio[hour], steps)
        plan["gut_speed"] = meals["speed"][np.searchsorted(meals["step"], np.arange(steps), "right") - 1]
        plan["basal_u_per_h"] = np.resize(np.repeat(therapy.basal_u_per_h, HOUR), steps)
        plan["isf"], plan["bolus_scale"] = therapy.isf, 1
        plan["basal"] = plan["bolus"] = plan["treatment"] = np.nan
        if therapy.long_acting_u:
            before = np.roll(np.eye(1, DAY)[0], self.person.long_acting_hour * HOUR) * therapy.long_acting_u
            summed = np.cumsum(np.concatenate([before, self.long_acting_u]))
            even, kept = (
                (summed[DAY:] - summed[:-DAY]) / 1440,
                np.exp(-STEP_MIN / self.person.long_acting_min),
            )
            plan["long_acting_u_per_min"] = lfilter([1 - kept], [1, -kept], even, zi=[kept * even[0]])[0]
        return plan

    @property
    def record(self) -> np.ndarray:
        return self._lived[0]

    @cached_property
    def _lived(self) -> tuple[np.ndarray, np.ndarray]:
        steps, first = len(self.plan), living.FIRST_STEP
        record, states = np.zeros(steps, living.RECORD), np.zeros((steps, living.STATES))
        states[first, : len(self.person.rest)] = self.person.rest
        self._live(self.plan, record, states[first:], first, steps)
        return record, states

    def _live(self, plan: np.ndarray, record: np.ndarray, states: np.ndarray, start: int, stop: int) -> None:
        p = self.person
        living.live(p.body, p.algorithm, p.responses, plan, self.diary.moments, record, states, start, stop)

    def otherwise(self, plan: np.ndarray, start: int, stop: int) -> np.ndarray:
        """The record of these steps under another plan, with pump and person reacting as it lets them."""
        record = self.record[:stop].copy()
        self._live(plan, record, self._lived[1][start : start + 1], start, stop)
        return record[start:]

    def unreacting(self) -> np.ndarray:
        """A plan in which every dose and every treatment stays as it was."""
        plan, record = self.plan.copy(), self.record
        plan["basal"], plan["bolus"] = record["basal_u_per_h"], record["bolus_u"]
        plan["treatment"] = record["treatment_g"]
        return plan

    def with_diary(self, **fields: np.ndarray) -> "Life":
        return replace(self, diary=replace(self.diary, **fields))

    def columns(self) -> dict[str, np.ndarray]:
        """The log, one item a row of the plain table."""
        record, size = self.record[self.logged], self.person.step_min // STEP_MIN

        def summed(amounts: np.ndarray) -> np.ndarray:
            return amounts.reshape(-1, size).sum(axis=1).round(3)

        columns = {
            "time": MIDNIGHT + np.arange(0, len(record), size) * np.timedelta64(STEP_MIN, "m"),
            "glucose_mgdl": np.where(record["sensor"] > 0, record["sensor"], np.nan)[::size],
            "bolus_u": summed(record["bolus_u"]),
            "carbs_g": summed(record["logged_g"]),
        }
        if self.therapy.long_acting_u:
            return columns | {"long_acting_u": summed(self.long_acting_u[self.logged])}
        return columns | {"basal_u_per_h": summed(record["basal_u_per_h"] / size)}

    def episode(self) -> GlucoseEpisode:
        """The log, without the time that reading its table takes."""
        columns = self.columns()
        times, sensor = columns.pop("time").astype("datetime64[s]"), columns.pop("glucose_mgdl")
        columns = {"basal_u_per_h": np.zeros(len(times))} | columns
        return GlucoseEpisode(
            name="clinic", step_min=self.person.step_min, times=times, sensor_mgdl=sensor, **columns
        )

    def table(self) -> str:
        return pd.DataFrame(self.columns()).to_csv(index=False, float_format="%g")

    def outcome(self) -> dict[str, float]:
        """`cost` is the mean risk plus 0.6 for each treated low a day."""
        record = self.record[self.logged]
        glucose, treated = record["glucose"], np.count_nonzero(record["treatment_g"]) * DAY / len(record)
        return {
            "cost": float(risk(glucose).mean() + 0.6 * treated),
            "in range": float(np.mean((glucose >= 70) & (glucose <= 180))),
            "under 70": float(np.mean(glucose < 70)),
            "treated a day": treated,
        }
