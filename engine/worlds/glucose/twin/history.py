"""The fit of a whole recording: traits from its best days, then the events of every day."""

from collections.abc import Callable
from dataclasses import fields
from itertools import pairwise

import numpy as np

from otherwise.engine.workers import in_threads
from otherwise.engine.worlds.glucose.twin.log import Log
from otherwise.engine.worlds.glucose.twin.prior import Belief
from otherwise.engine.worlds.glucose.twin.segment import SEGMENT_MIN, FittedCourse, Segment
from otherwise.engine.worlds.glucose.twin.solver import (
    EVENT_ROUNDS,
    TRAIT_ROUNDS,
    Solution,
    solve,
    solve_events,
)

_TRAIT_SEGMENTS = 7  # more days than these barely move the traits


def fit_history(log: Log, prior: Belief, progress: Callable[[float], None]) -> tuple[Solution, FittedCourse]:
    """The solution, and the fitted course over every tick of the log."""
    pieces = int(np.ceil((log.last - log.first) / log.ticks(SEGMENT_MIN) - 0.01))
    cuts = np.linspace(log.first, log.last, pieces + 1).astype(int)
    usable = np.add.reduceat(np.isfinite(log.readings_mgdl) & log.insulin_known, cuts[:-1], dtype=int)
    good = np.flatnonzero(usable >= 0.6 * usable.max())
    chosen = good[np.unique(np.linspace(0, len(good) - 1, _TRAIT_SEGMENTS).round().astype(int))]
    bounds = list(pairwise([*cuts[:-1], len(log.readings_mgdl)]))
    # A round that moves the traits costs about two that do not.
    on_traits = 2 * TRAIT_ROUNDS * len(chosen)
    share = on_traits / (on_traits + EVENT_ROUNDS * (pieces - len(chosen)))

    segments = {piece: Segment(log, *bounds[piece]) for piece in chosen.tolist()}
    solution = solve(list(segments.values()), prior, lambda rounds: progress(share * (rounds / TRAIT_ROUNDS)))
    solved = dict(zip(chosen, solution.events, strict=True))

    def fitted(piece: int) -> tuple[int, FittedCourse]:
        segment = segments.get(piece) or Segment(log, *bounds[piece])
        events = solved[piece] if piece in solved else solve_events(segment, solution)
        return segment.span.start, segment.course(solution.traits, events)

    whole = FittedCourse(*np.zeros((len(fields(FittedCourse)), len(log.readings_mgdl))))
    for piece, (first, course) in enumerate(in_threads(fitted, range(pieces))):
        kept = np.arange(bounds[piece][0] if piece else 0, bounds[piece][1])
        for name, series in vars(course).items():
            getattr(whole, name)[kept] = series[kept - first]
        progress(1 - (1 - share) * (pieces - 1 - piece) / pieces)
    return solution, whole
