"""Recordings of either world as panels of choices: dosing styles and piloting styles."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, product

import numpy as np
from numpy.typing import NDArray

from otherwise.engine.episode import Episode
from otherwise.engine.errors import InputError
from otherwise.engine.preferences.panel import Choices, Indices, Panel, panel_without_problem
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.lander.episode import LanderEpisode

PERIOD_MIN = 30
GLUCOSE_EDGES_MGDL = (70, 180, 250)
TREND_MGDL = 15  # in one period
LARGE_BOLUS = 0.1  # of the person's insulin in a day
DOSING_STATES = tuple(
    f"{level}, {trend}{meal}"
    for meal, level, trend in product(
        ("", ", eating"), ("Low", "In range", "High", "Very high"), ("falling", "steady", "rising")
    )
)
DOSES = ("Less basal", "Usual basal", "More basal", "Small bolus", "Large bolus")

HEIGHT_EDGES = (0.25, 0.75)
FAST_DESCENT = -0.4
TILT_RAD = 0.1
FLYING_STATES = (
    *(
        ", ".join(words)
        for words in product(
            ("High", "Midway", "Low"), ("slow", "sinking fast"), ("tilted left", "level", "tilted right")
        )
    ),
    "Touching down",
    "Flight over",
)
ENGINES = ("Coast", "Left engine", "Right engine", "Main engine", "Main + left", "Main + right")

Rows = tuple[str, Indices]  # an individual's name, and their state, action and next state as three rows


def panel_from_episodes(episodes: Sequence[Episode]) -> Panel:
    """Each episode is an individual; of a single glucose recording, each day is. No reward is anchored."""
    if not episodes:
        raise InputError("No recording was given.")
    name = episodes[0].name if len(episodes) == 1 else f"The {len(episodes)} recordings"
    if other := next((each for each in episodes if each.world != episodes[0].world), None):
        raise InputError(f"{other.name}: is a {other.world} recording, and {episodes[0].name} is not.")
    if flights := [each for each in episodes if isinstance(each, LanderEpisode)]:
        panel = _panel(name, [_piloting(each) for each in flights], FLYING_STATES, ENGINES)
        return panel.anchored(None, FLYING_STATES[-1])
    people = [each for each in episodes if isinstance(each, GlucoseEpisode)]
    binned = [list(_dosing(each, by_day=len(people) == 1)) for each in people]
    if not any(binned):
        raise InputError(
            f"{name}: no hour has glucose, basal and boluses all known. "
            "Where a person has several files, give them as one zip file."
        )
    panel = _panel(name, [rows for own in binned for rows in own], DOSING_STATES, DOSES)
    return replace(
        panel, left_out=tuple(each.name for each, own in zip(people, binned, strict=True) if not own)
    )


def _panel(name: str, individuals: list[Rows], states: tuple[str, ...], actions: tuple[str, ...]) -> Panel:
    ids, tables = zip(*individuals, strict=True)
    ids = _told_apart(ids)
    who = np.repeat(np.arange(len(ids)), [table.shape[1] for table in tables])
    choices = Choices(who, *np.hstack(tables))
    # Every recorded moment counts as a start, so that welfare and action shares speak of whole recordings.
    return panel_without_problem(name, ids, choices, states, actions, choices.state)


def _told_apart(names: Sequence[str]) -> tuple[str, ...]:
    """Episodes of one file share its name. They are numbered from 0, as `--episode` takes them."""
    episodes, numbers = Counter(names), {name: count() for name in names}
    return tuple(f"{name}, episode {next(numbers[name])}" if episodes[name] > 1 else name for name in names)


def _piloting(flight: LanderEpisode) -> Rows:
    _, height, _, climb, angle, _, left_leg, right_leg = flight.observations.T
    level = len(HEIGHT_EDGES) - np.digitize(height, HEIGHT_EDGES)
    tilt = np.digitize(-angle, (-TILT_RAD, TILT_RAD))  # a positive angle is anticlockwise
    airborne = 6 * level + 3 * (climb < FAST_DESCENT) + tilt
    state = np.where(left_leg + right_leg > 0, FLYING_STATES.index("Touching down"), airborne)
    main, side = flight.actions.T
    action = 3 * (main > 0) + (side < -0.5) + 2 * (side > 0.5)
    return flight.name, np.stack([state, action, np.r_[state[1:], len(FLYING_STATES) - 1]])


def _dosing(person: GlucoseEpisode, by_day: bool) -> Iterator[Rows]:
    """Half-hour periods. One counts only if its insulin, and glucose before, at and after it, are known."""
    steps = max(round(PERIOD_MIN / person.step_min), 1)

    def periods(values: NDArray) -> NDArray:
        return values[: person.steps // steps * steps].reshape(-1, steps)

    glucose = periods(person.sensor_mgdl)[:, 0]
    bolus_u, basal_u_per_h = periods(person.bolus_u).sum(1), periods(person.basal_u_per_h).mean(1)
    trend = np.diff(glucose, prepend=np.nan)
    dosed = np.isfinite(bolus_u + basal_u_per_h)
    usable = np.flatnonzero(dosed[:-1] & np.isfinite(trend[:-1] + trend[1:]))
    if not len(usable):
        return

    low, high, very_high = GLUCOSE_EDGES_MGDL
    level = (glucose >= low) * 1 + (glucose > high) + (glucose > very_high)
    eating = np.nansum(periods(person.carbs_g), axis=1) > 0
    state = 12 * eating + 3 * level + np.digitize(trend, (-TREND_MGDL, TREND_MGDL))

    hours = steps * person.step_min / 60
    pen_u = 0.0 if person.long_acting_u is None else np.nansum(periods(person.long_acting_u), axis=1)
    daily_u = (bolus_u + basal_u_per_h * hours + pen_u)[dosed].mean() * 24 / hours
    usual = np.median(basal_u_per_h[dosed])
    action = np.select(
        [
            bolus_u > LARGE_BOLUS * daily_u,
            bolus_u > 0,
            basal_u_per_h > 1.5 * usual,
            basal_u_per_h < 0.5 * usual,
        ],
        [DOSES.index(dose) for dose in ("Large bolus", "Small bolus", "More basal", "Less basal")],
        DOSES.index("Usual basal"),
    )

    table = np.stack([state[usable], action[usable], state[usable + 1]])
    if not by_day:
        yield person.name, table
        return
    days = periods(person.times)[usable, 0].astype("datetime64[D]")
    for day in np.unique(days):
        yield str(day), table[:, days == day]
