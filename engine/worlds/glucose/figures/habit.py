"""A bar a day: up where a habit helps, down where it harms."""

import numpy as np

from otherwise.engine.figures.parts import (
    GRIDDED,
    Spec,
    bars,
    figure,
    marks,
    round_axis,
    shown,
    ticks,
    tint,
    tipped,
)
from otherwise.engine.figures.style import COUNTERFACTUAL, DANGER
from otherwise.engine.worlds.glucose.clinic.habits import Trial
from otherwise.engine.worlds.glucose.figures.axes import MARGIN
from otherwise.engine.worlds.glucose.spelling import spelled

MOST_TICKS = 7


def habit_figure(trial: Trial) -> Spec:
    at, traces = (trial.days - trial.days[0]).astype(int), []
    for name, chosen, colour in (
        ("Searched", ~trial.left_out, tint(COUNTERFACTUAL, 0.4)),
        ("Left out, as a check", trial.left_out, COUNTERFACTUAL),
    ):
        days, gains = trial.days[chosen], trial.gains[chosen]
        tips = [f"{spelled(day, '%a %d %b')}<br>{gain:+.2f}" for day, gain in zip(days, gains, strict=True)]
        traces.append(shown(tipped(bars(at[chosen] - 0.38, 0.76, gains, colour), tips), name))
    if (lower := (trial.low_min > 0).any(axis=1)).any():
        warnings = marks(at[lower], np.zeros(lower.sum()), DANGER, 12, "triangle-down")
        traces.append(shown(warnings, "May add time low"))
    labelled = np.arange(0, at[-1] + 1, at[-1] // MOST_TICKS + 1)
    dates = ticks(labelled, [spelled(day, "%d %b") for day in trial.days[0] + labelled])
    return figure(
        "The habit's gain on each day",
        traces,
        xaxis={"range": [-0.5, at[-1] + 0.5]} | dates,
        yaxis=GRIDDED | round_axis(np.nan_to_num(trial.gains)) | {"title": "Fall in risk"},
        height=190,
        margin=MARGIN,
    )
