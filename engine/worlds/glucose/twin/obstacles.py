"""Why a window of a log cannot carry a what-if."""

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.spelling import duration

LONGEST_GAP_MIN = 30
GAP_SHARE = 0.25
POOR_FIT_MGDL = 30.0
UNLOGGED_G, UNLOGGED_RISE_MGDL = 20.0, 50.0
_ACTING_MIN = 180  # after the window, in which most of a change shows


def obstacle(
    episode: GlucoseEpisode, fitted_mgdl: Array, unexplained_g: Array, start: int, stop: int
) -> str | None:
    """Arrays have one item a step. A window of many hours may hold a share of each fault."""

    def widened(before_min: int, after_min: int) -> slice:
        return slice(max(start - before_min // episode.step_min, 0), stop + after_min // episode.step_min)

    window, acting = slice(start, stop), widened(0, _ACTING_MIN)
    unknown = np.isnan(episode.basal_u_per_h[window] + episode.bolus_u[window])
    if unknown.size and unknown.mean() > GAP_SHARE:
        return (
            f"The insulin is not known for {duration(unknown.sum() * episode.step_min)} of this window. "
            "Choose another, or add the pump's file for these hours."
        )
    for span, place in ((window, "in this window"), (acting, "in this window and the 3 h after it")):
        missing = np.isnan(episode.sensor_mgdl[span])
        gap_min = _missing_min(missing, episode.step_min)
        if missing.all() or gap_min >= max(LONGEST_GAP_MIN, GAP_SHARE * len(missing) * episode.step_min):
            return (
                f"The sensor has a gap of {duration(missing.sum() * episode.step_min)} {place}, "
                "so there is nothing to compare a change with."
            )
    error = np.sqrt(np.nanmean((episode.sensor_mgdl[acting] - fitted_mgdl[acting]) ** 2))
    if not error <= POOR_FIT_MGDL:
        return (
            "The twin fits these hours too poorly to say what another dose would have done: it misses the "
            f"readings by {error / np.nanmean(episode.sensor_mgdl[acting]):.0%}."
        )
    eating = widened(30, 30)
    unlogged, logged = unexplained_g[eating].sum(), np.nansum(episode.carbs_g[widened(90, 60)])
    trace = fitted_mgdl[widened(30, 90)]
    rise = (trace - np.minimum.accumulate(trace)).max()
    if unlogged >= max(UNLOGGED_G, 3 * logged) and rise >= UNLOGGED_RISE_MGDL:
        return (
            f"Glucose rises here with no logged meal, as if from about {5 * round(unlogged / 5)} g. "
            "Without the meal, the twin cannot tell its effect from the insulin's."
        )
    return None


def _missing_min(missing: Array, step_min: int) -> int:
    """The time in gaps, not counting those so short that they are only a slower sensor's spacing."""
    edges = np.flatnonzero(np.diff(missing, prepend=False, append=False))
    gaps = (edges[1::2] - edges[::2]) * step_min
    return int(gaps[gaps >= 15].sum())
