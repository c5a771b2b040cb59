"""A flight's figures: its path, where a change would have mattered, and where the gain comes from."""

from collections.abc import Mapping

import numpy as np

from otherwise.engine.explanation import Explanation, Strip
from otherwise.engine.figures.parts import (
    BARE,
    GRIDDED,
    Spec,
    bars,
    figure,
    line,
    margin,
    round_axis,
    shown,
    ticks,
    tint,
    tipped,
    words,
)
from otherwise.engine.figures.style import COUNTERFACTUAL, ORIGINAL
from otherwise.engine.question import Window
from otherwise.engine.worlds.lander.sweep import Sweep

PAD = (-0.2, 0.2)


def comparison_figure(explanation: Explanation) -> Spec:
    """Both flights' paths, seen from the side."""
    before, after = (
        arm["observations"][:, :2].T for arm in (explanation.original, explanation.counterfactual)
    )
    traces = [
        shown(line(before[0], before[1], ORIGINAL, 2, "dot"), "What happened"),
        shown(line(after[0], after[1], COUNTERFACTUAL, 3), "What would have happened"),
        shown(line(PAD, (0, 0), ORIGINAL, 6), "The pad"),
    ]
    return figure(
        "The lander's path in both arms",
        traces,
        xaxis=BARE | round_axis([-1, 1], room=0) | {"title": "Across"},
        yaxis=GRIDDED | round_axis([*before[1], *after[1]]) | {"title": "Height"},
        height=400,
        margin=margin(54, 16, 26, 44),
    )


def survey_figure(strip: Strip, window: Window) -> Spec:
    """A bar a window, the chosen one marked."""
    starts, gains = np.array(strip.windows)[:, 0], np.nan_to_num(strip.gains)
    chosen, apart = np.abs(starts - window[0]).argmin(), np.diff(starts).max(initial=1)
    colours = np.where(np.arange(len(starts)) == chosen, COUNTERFACTUAL, ORIGINAL)
    tips = list(map("From step {}<br>a gain of about {:.2g}".format, starts, gains))
    traces = [
        tipped(bars(starts, 0.8 * apart, gains, colours), tips),
        words([starts[chosen] + 0.4 * apart], [gains[chosen]], ["▼"], "top center"),
    ]
    return figure(
        "What a change could gain, along the flight",
        traces,
        xaxis=round_axis([starts[-1] + apart], room=0),
        yaxis={"range": [0, gains.max() or 1]},
        height=84,
        margin=margin(6, 10, 16, 24),
    )


def gain_split_figure(split: Mapping[str, float]) -> Spec:
    """A waterfall: a bar for each part of the reward, and their sum."""
    gains = np.array([*split.values(), sum(split.values())])
    places, bases = np.arange(len(gains)), np.r_[0, np.cumsum(gains[:-2]), 0]
    colours = [*np.where(gains[:-1] < 0, ORIGINAL, COUNTERFACTUAL), tint(COUNTERFACTUAL, 0.4)]
    amounts = [f"{gain:+.1f}".replace("-", "−") if abs(gain) >= 0.05 else "0" for gain in gains]
    ends = bases + gains
    joins = np.column_stack([places + 0.85, places + 1.15, np.full(len(gains), np.nan)])[:-1]
    traces = [
        line(joins.ravel(), np.repeat(ends[:-1], 3), ORIGINAL, 1),
        bars(places + 0.15, 0.7, gains, colours, bases),
        words(places + 0.5, np.maximum(bases, ends), amounts, "top center"),
    ]
    return figure(
        "The gain in each part of the reward",
        traces,
        xaxis={"range": [0, len(gains)]} | ticks(places + 0.5, [*map(str.capitalize, split), "In all"]),
        yaxis=GRIDDED | round_axis(ends, room=0.14) | {"title": "Gain in reward"},
        height=230,
        margin=margin(40, 8, 24, 26),
    )


def sweep_figure(swept: Sweep) -> Spec:
    """A tile a world, the darker the more often it lands."""
    shares = np.ravel(swept.landed)
    rows, columns = np.indices(np.shape(swept.landed)).reshape(2, -1)
    colours = [tint(COUNTERFACTUAL, round(0.05 + 0.6 * share, 2)) for share in shares]
    traces = [
        bars(columns + 0.01, 0.98, np.full(len(shares), 0.94), colours, rows + 0.03),
        words(columns + 0.5, rows + 0.25, [f"{share:.0%}" for share in shares], "top center"),
    ]

    def axis(title: str, values: tuple[float, ...]) -> Spec:
        labels = [f"{value:g}".replace("-", "−") for value in values]
        return {"range": [0, len(values)], "title": title} | ticks(np.arange(len(values)) + 0.5, labels)

    return figure(
        "The share of flights that land on the pad",
        traces,
        xaxis=axis("Gravity", swept.gravities),
        yaxis=axis("Wind", swept.winds),
        height=240,
        margin=margin(40, 8, 24, 44),
    )
