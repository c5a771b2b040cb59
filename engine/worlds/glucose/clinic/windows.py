"""Choosing a window in a long recording: a day at a time."""

import numpy as np

from otherwise.engine.question import Question, Window
from otherwise.engine.survey import best_window, survey
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.world import WINDOW_MIN, GlucoseWorld

SHOWN_WHOLE_H = 48


def is_long(episode: GlucoseEpisode) -> bool:
    return (episode.steps - 1) * episode.step_min > SHOWN_WHOLE_H * 60


def day_span(episode: GlucoseEpisode, step: int) -> Window:
    """The rows of a step's day, or all rows of a short recording."""
    if not is_long(episode):
        return 0, episode.steps
    days = episode.times.astype("datetime64[D]")
    rows = np.flatnonzero(days == days[step])
    return int(rows[0]), int(rows[-1]) + 1


def window_at(world: GlucoseWorld, start: int, minutes: int = WINDOW_MIN) -> Window:
    """A window of that length, moved as little as is needed to lie in the recording."""
    length = int(np.clip(round(minutes / world.episode.step_min), 1, world.steps))
    start = int(np.clip(start, 0, world.steps - length))
    return start, start + length


def half_hours(world: GlucoseWorld, span: Window) -> list[Window]:
    stride = max(30 // world.episode.step_min, 1)
    return list(dict.fromkeys(window_at(world, start) for start in range(*span, stride)))


def first_row(episode: GlucoseEpisode, day: np.datetime64) -> int:
    return int(np.argmax(episode.times.astype("datetime64[D]") == day))


def best_of_day(world: GlucoseWorld, question: Question, day: np.datetime64) -> Window:
    span = day_span(world.episode, first_row(world.episode, day))
    return best_window(survey(world, question, windows=half_hours(world, span)))
