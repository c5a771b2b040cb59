"""How a body answers to a little more insulin and food in a log's own hours, and how to change that."""

from enum import IntEnum

import numpy as np

from otherwise.engine.arrays import Array, Indices
from otherwise.engine.worlds.glucose.episode import SENSOR_FLOOR_MGDL
from otherwise.engine.worlds.glucose.kernel import PARAMETERS, advance
from otherwise.engine.worlds.glucose.twin.dynamics import VOLUME, follow, half_minutes
from otherwise.engine.worlds.glucose.twin.estimator import ACTION_MIN, outline
from otherwise.engine.worlds.glucose.twin.log import DAY_MIN, LEAD_IN_MIN, Log, gathered
from otherwise.engine.worlds.glucose.twin.segment import FittedCourse
from otherwise.engine.worlds.glucose.twin.traits import TRAITS, at_rest

_MOMENTS, _MEALS_A_DAY, _SNACK_MIN, _ROUNDS = 20, 2.3, 25, 4
# A messy log cannot tell when the liver has stopped making glucose, after which a unit does far less. So its
# bodies make this much more (mg/kg/min), and use it up.
_RESERVE = 100.0


class Answer(IntEnum):
    """The first four are as the estimator has them, but that `RISE` is over the rise with none used up."""

    SIZE = 0
    EARLY = 1
    LATE = 2
    RISE = 3
    BETWEEN_MEALS = 4  # how much greater SIZE is at any time than at a meal


# Three ways to reshape the drop from a unit: quicker insulin, glucose that returns to rest sooner, and more
# of insulin's action in the liver, where a meal's bolus uses it up.
_LEVERS = np.array([np.isin(TRAITS, names) for names in (("ka1", "ka2", "p2u", "ki"), "kp2", "kp3")], float)
_HIGHEST = np.where(_LEVERS[:2].any(axis=0), 0, np.inf)  # rates over 1 a minute would upset the kernel
_STIFFNESS, _LONGEST = np.diag([1.0, 0.3, 0.3]), np.array([0.5, 1.0, 0.7])
_SHAPE, _TOLERANCE = [Answer.EARLY, Answer.LATE, Answer.BETWEEN_MEALS], np.array([0.05, 0.04, 0.04])


class Trial:
    """The hours around some larger meals, and around as many other moments, end to end."""

    def __init__(self, log: Log, course: FittedCourse, doubt: float, moments: int = _MOMENTS) -> None:
        self.log, self.course, self._reserve = log, course, _RESERVE * doubt**4
        sensing = np.convolve(log.sensing, np.ones(log.ticks(30)), "same") > 0
        usable = np.flatnonzero(log.insulin_known & sensing)
        sizes = gathered(log.carbs_g + log.bolus_u * 500 / log.daily_insulin_u, log.ticks(60))[usable]
        count = 1 + int(_MEALS_A_DAY * len(usable) / log.ticks(DAY_MIN))
        meals = np.sort(usable[np.argsort(-sizes, kind="stable")[:count]])
        spread = np.arange(min(2 * count, moments)) * 0.618 % 1  # so that no hour of the day is favoured
        starts = np.concatenate([ticks[(spread * len(ticks)).astype(int)] for ticks in (meals, usable)])
        lead, length = log.ticks(LEAD_IN_MIN), log.ticks(LEAD_IN_MIN + ACTION_MIN)
        self._ticks = (starts[:, None] + np.arange(-lead, length - lead)).ravel()
        self._after = np.arange(len(self._ticks)).reshape(-1, length)[:, lead:]

    def steered(self, traits: Array, ticks: Indices | slice) -> tuple[Array, ...]:
        """Each body's parameters, and the appearance and hourly states that keep it on the fitted course."""
        log, course = self.log, self.course
        parameters, states = at_rest(np.minimum(traits, _HIGHEST), log.basal_u_per_min)
        parameters[:, np.isin(PARAMETERS, ("kp1", "Fsnc"))] += self._reserve
        plasma_mgdl = np.maximum(course.plasma_mgdl[ticks], SENSOR_FLOOR_MGDL)
        inputs = course.appearance[ticks], log.insulin_u_per_min[ticks], plasma_mgdl
        return parameters, *follow(states, parameters, *inputs, log.tick_min)

    def answers(self, traits: Array) -> Array:
        """bodies x Answer."""
        log, after = self.log, self._after
        parameters, appearance, paths = self.steered(traits, self._ticks)
        moments, nudge_u = len(after), log.daily_insulin_u / 100
        # Each moment is played as it was and with more insulin, and each that is no meal with a snack.
        played = after[np.r_[:moments, :moments, moments // 2 : moments]]
        doses = log.insulin_u_per_min[self._ticks][played]
        doses[moments : 2 * moments, 0] += nudge_u / log.tick_min
        flux, minutes = appearance[:, played].swapaxes(0, 1), (np.arange(after.shape[1]) + 0.5) * log.tick_min
        flux[2 * moments :] += (
            parameters[:, [VOLUME]] * minutes / _SNACK_MIN**2 * np.exp(-minutes / _SNACK_MIN)
        )
        states = paths[played[:, 0] // log.ticks(60)].reshape(len(played) * len(traits), -1)
        flux = half_minutes(flux.reshape(len(states), -1), log.tick_min)
        _, sensed = advance(states, parameters, flux, doses.repeat(len(traits), axis=0), log.tick_min, 0)
        plain, dosed, fed = np.split(sensed.reshape(len(played), len(traits), -1), [moments, 2 * moments])
        outlines = outline((plain - dosed) / (nudge_u * log.rule_mgdl_per_u), log.tick_min)
        at_meals, at_any_time = outlines.reshape(2, moments // 2, len(traits), -1).mean(axis=1)
        rise = (fed - plain[moments // 2 :]).max(axis=2).mean(axis=0).clip(0.05)
        return np.column_stack([at_meals, np.log(rise), (at_any_time - at_meals)[:, Answer.SIZE]])

    def reshaped(self, traits: Array, wanted: Array) -> Array:
        """The nearest traits whose drops have the wanted shape, by the slopes of body 0."""
        pulled, wanted = np.zeros((len(traits), len(_LEVERS))), wanted[:, _SHAPE] / _TOLERANCE

        def shapes(bodies: Array) -> Array:
            return self.answers(bodies)[:, _SHAPE] / _TOLERANCE

        def pull(bodies: slice, misses: Array) -> None:
            pulls = slopes @ misses.T - _STIFFNESS @ pulled[bodies].T
            pulled[bodies] += np.linalg.solve(slopes @ slopes.T + _STIFFNESS, pulls).T.clip(
                -_LONGEST, _LONGEST
            )

        for _ in range(_ROUNDS):
            found = shapes(traits[0] + (pulled[0] + np.eye(1 + len(_LEVERS), len(_LEVERS), -1) / 5) @ _LEVERS)
            slopes = 5 * (found[1:] - found[0])
            pull(slice(1), wanted[:1] - found[0])
        pulled[1:] = pulled[0]
        pull(slice(None), wanted - shapes(traits + pulled @ _LEVERS))
        return traits + pulled @ _LEVERS
