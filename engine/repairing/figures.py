"""A repair's pictures: failures against change, and the same episodes before and after."""

from collections.abc import Sequence
from html import escape

import numpy as np

from otherwise.engine.figures.parts import (
    GRIDDED,
    Spec,
    figure,
    line,
    margin,
    marks,
    round_axis,
    shown,
    tint,
    tipped,
    words,
)
from otherwise.engine.figures.style import COUNTERFACTUAL, DANGER, ORIGINAL
from otherwise.engine.repairing.results import Path, Repair, Trial


def frontier_figure(repair: Repair) -> Spec:
    """Each patch that was tried, with its 95% interval."""
    trials, chosen = repair.frontier, repair.after.name if repair.after and repair.offered else None
    x, y = 100 * np.array([[trial.change_ratio, trial.rate.share] for trial in trials]).T
    ends = 100 * np.array([[trial.rate.low, trial.rate.high, np.nan] for trial in trials])
    colours = [ORIGINAL] + [COUNTERFACTUAL] * (len(trials) - 1)
    looks = [(16, "circle") if trial.name == chosen else (10, "circle-open") for trial in trials]
    # The search's patches lie too close together for a label each.
    labels = [trial.name * (number < 2) for number, trial in enumerate(trials)]
    return figure(
        "Failure rate against the amount of change",
        [
            line(np.repeat(x, 3), ends.ravel(), tint(ORIGINAL, 0.7), 1.5),
            tipped(marks(x, y, colours, *map(list, zip(*looks, strict=True))), list(map(_tip, trials))),
            words(x + 0.015 * x.max(), y + 0.03 * ends[:, 1].max(), labels, "middle right"),
        ],
        xaxis=round_axis(x, 0.25) | {"title": f"Change, in % of {repair.yardstick}"},
        yaxis=GRIDDED | round_axis(ends[:, 1]) | {"title": "Failures, %"},
        height=260,
        margin=margin(40, 12, 24, 44),
        hovermode="closest",
    )


def _tip(trial: Trial) -> str:
    return f"{trial.name}: fails in {trial.rate}, and acts in {trial.steps_changed:.0%} of the steps"


def paths_figure(paths: Sequence[Path], view: tuple[str, str], beside: Sequence[Path] = ()) -> Spec:
    """On axes that also hold the paths beside it."""
    traces = []
    for failed, colour, name in ((False, COUNTERFACTUAL, "Succeeds"), (True, DANGER, "Fails")):
        if own := [path for path in paths if path.failed == failed]:
            x, y = (np.concatenate([[*getattr(path, axis), np.nan] for path in own]) for axis in "xy")
            last = [path.x[-1] for path in own], [path.y[-1] for path in own]
            ends = marks(*last, colour, 7, "square" if failed else "circle")
            ends = tipped(shown(ends, name), [escape(path.ending) for path in own])
            traces += [line(x, y, tint(colour, 0.4), 1.2), ends]
    all_x, all_y = ([getattr(path, axis) for path in (*paths, *beside)] for axis in "xy")
    return figure(
        "The paths of the same episodes",
        traces,
        xaxis=round_axis(all_x, 0.03) | {"title": escape(view[0])},
        yaxis=GRIDDED | round_axis(all_y, 0.03) | {"title": escape(view[1])},
        height=290,
        margin=margin(40, 12, 24, 66),
        hovermode="closest",
    )
