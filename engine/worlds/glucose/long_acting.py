"""A pen's long-acting doses in a what-if. Another dose is played as a difference in the basal."""

from collections.abc import Sequence

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.question import Edit, edited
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


def more_u_per_h(episode: GlucoseEpisode, edits: Sequence[Edit]) -> Array:
    more_u, rates = doses_u(episode, edits) - doses_u(episode), np.zeros(episode.steps)
    for row in np.flatnonzero(more_u).tolist():
        hours, release = RELEASES[kind_at(episode, row)]
        since_h = (np.arange(episode.steps - row) + 0.5) * episode.step_min / 60
        rates[row:] += more_u[row] * np.interp(since_h, hours, release) / np.trapezoid(release, hours)
    return rates
