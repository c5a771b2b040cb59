"""A pen's long-acting doses. Another dose is played as a difference in the basal."""

from collections.abc import Sequence

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.question import Edit, Window, edited
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode

PART = "long_acting"
# Hours after an injection, and the release then: a rough outline of each insulin's known action.
RELEASES = {
    "NPH": ((0, 2, 5, 8, 12, 18), (0, 0.6, 1, 0.85, 0.4, 0)),
    "detemir": ((0, 2, 7, 14, 24), (0, 0.6, 1, 0.7, 0)),
    "glargine": ((0, 3, 10, 20, 24, 30), (0, 0.9, 1, 0.8, 0.55, 0)),
    "glargine U300": ((0, 6, 24, 36), (0, 1, 0.85, 0)),
    "degludec": ((0, 4, 10, 35, 60, 110), (0, 0.8, 1, 0.5, 0.25, 0)),
    "icodec": ((0, 16, 212, 408, 800), (0, 1, 0.5, 0.25, 0)),
}
UNNAMED = "glargine"
CUTS = (0.1, 0.2, 0.3)  # the shares of a dose that an answer may take off


def doses_u(episode: GlucoseEpisode, edits: Sequence[Edit] = ()) -> Array:
    """For each row, after those of these edits that are about them."""
    taken = np.zeros(episode.steps) if episode.long_acting_u is None else np.nan_to_num(episode.long_acting_u)
    changed = edited([edit for edit in edits if edit.part == PART], (PART,), taken[:, None])[:, 0]
    return np.where(np.isnan(changed), taken, changed)


def kind_at(episode: GlucoseEpisode, row: int) -> str:
    """That of the nearest dose that is named."""
    if episode.long_acting_kind is None or not len(named := np.flatnonzero(episode.long_acting_kind != "")):
        return UNNAMED
    return str(episode.long_acting_kind[named[np.abs(named - row).argmin()]])


def released_u_per_h(episode: GlucoseEpisode, row: int, steps: int) -> Array:
    """Of one unit, in so many steps from its row on."""
    hours, release = RELEASES[kind_at(episode, row)]
    since_h = (np.arange(steps) + 0.5) * episode.step_min / 60
    return np.interp(since_h, hours, release) / np.trapezoid(release, hours)


def more_u_per_h(episode: GlucoseEpisode, edits: Sequence[Edit]) -> Array:
    more_u, rates = doses_u(episode, edits) - doses_u(episode), np.zeros(episode.steps)
    for row in np.flatnonzero(more_u).tolist():
        rates[row:] += more_u[row] * released_u_per_h(episode, row, episode.steps - row)
    return rates


def cuts_u_per_h(episode: GlucoseEpisode, window: Window, steps: int) -> Array:
    """n x steps from the window's start: what is not released if a dose in it is some units smaller."""
    taken, cuts = doses_u(episode)[slice(*window)], []
    for step in np.flatnonzero(taken * episode.on_pens).tolist():
        released = np.pad(released_u_per_h(episode, window[0] + step, steps - step), (step, 0))
        cuts += [units * released for units in np.unique(np.round(taken[step] * np.array(CUTS))) if units]
    return np.reshape(cuts, (-1, steps))


def cut_behind(episode: GlucoseEpisode, window: Window, less_u_per_h: Array) -> list[Edit]:
    """The edit of which this is one of those cuts, but for steps at which a rule has undone it."""
    cuts, cut = cuts_u_per_h(episode, window, len(less_u_per_h)), less_u_per_h > 0
    for own in cuts[np.isclose(cuts, less_u_per_h)[:, cut].all(axis=1) & cut.any()][:1]:
        row = window[0] + int(np.flatnonzero(own)[0])
        units = own[row - window[0]] / released_u_per_h(episode, row, 1)[0]
        return [Edit(part=PART, start=row, stop=row + 1, value=doses_u(episode)[row] - round(units))]
    return []
