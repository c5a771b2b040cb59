"""Both arms over time: the return, the changed actions, and the signals that differ most."""

from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.explanation import Explanation
from otherwise.engine.figures.parts import (
    BARE,
    GRIDDED,
    Spec,
    box,
    figure,
    heading,
    line,
    margin,
    marks,
    round_axis,
    shown,
    ticks,
)
from otherwise.engine.figures.style import COUNTERFACTUAL, ORIGINAL, WINDOW
from otherwise.engine.question import Window

MOST_PARTS, CHARTS = 2, 6
CLOSE_UP_STEPS, LEAD_IN = 250, 30


def span_of(explanation: Explanation, whole: bool = False) -> Window:
    """The steps that are shown: of a long episode, those around the change and up to any failure."""
    steps = max(len(arm["actions"]) for arm in (explanation.original, explanation.counterfactual))
    length = max(CLOSE_UP_STEPS, explanation.window[1] - explanation.window[0] + 2 * LEAD_IN)
    failures = [step for step in explanation.answer.details.get("failure_step", {}).values() if step]
    length = max([length, *(step - explanation.window[0] + 3 * LEAD_IN for step in failures)])
    if whole or steps <= length:
        return 0, steps
    return (first := int(np.clip(explanation.window[0] - LEAD_IN, 0, steps - length))), first + length


def series(explanation: Explanation) -> list[tuple[str, Array, Array]]:
    """Each with its title and both arms."""
    before, after, details = explanation.original, explanation.counterfactual, explanation.answer.details

    def ranked(name: str, titles: list[str], steps: slice) -> list[tuple[str, Array, Array]]:
        one, other = (arm[name][: min(len(before[name]), len(after[name]))] for arm in (before, after))
        apart = np.abs(one - other)[steps].sum(axis=0) / (np.vstack([one, other]).std(axis=0) + 1e-9)
        return [(titles[n], before[name][:, n], after[name][:, n]) for n in np.argsort(-apart, kind="stable")]

    returns = ("Return so far", before["rewards"].cumsum(), after["rewards"].cumsum())
    if not explanation.examined:
        return [returns]
    parts = ranked("actions", [f"Action: {part}" for part in details["parts"]], slice(*explanation.window))
    signals = ranked("observations", details["signals"], slice(*span_of(explanation)))
    return [returns, *parts[:MOST_PARTS], *signals][:CHARTS]


def chart(title: str, before: Array, after: Array, window: Window, span: Window) -> Spec:
    before, after, steps = before[slice(*span)], after[slice(*span)], np.arange(*span)
    across = round_axis(span, room=0)
    inside = across["tickvals"] >= span[0]
    across |= {
        "tickvals": across["tickvals"][inside],
        "ticktext": np.array(across["ticktext"])[inside].tolist(),
    }
    return figure(
        f"{title}, in both arms",
        [
            line(steps[: len(after)], after, COUNTERFACTUAL, 2.2),
            line(steps[: len(before)], before, ORIGINAL, 1.8, "dot"),
        ],
        xaxis=BARE | across | {"range": list(span)},
        yaxis=GRIDDED | _upright(np.concatenate([before, after])),
        shapes=[box(window, (0, 1), WINDOW, yref="paper")],
        annotations=[heading(f"<b>{escape(title)}</b>", 0)],
        height=150,
        margin=margin(48, 12, 26, 24),
    )


def _upright(values: Array) -> Spec:
    """An axis that need not hold 0."""
    low, high = np.nanmin(values), np.nanmax(values)
    unit = 10 ** np.ceil(np.log10((high - low or 1) / 4))
    origin = 0 if low <= 0 <= high else np.floor(low / unit) * unit
    axis = round_axis(values - origin)
    texts = [f"{at:.6g}".replace("-", "−") for at in axis["tickvals"] + origin]
    return {
        "range": list(np.add(axis["range"], origin)),
        "tickvals": axis["tickvals"] + origin,
        "ticktext": texts,
    }


def luck_figure(luck: Mapping[str, Sequence[float]]) -> Spec:
    steps, chances = luck["steps"], luck["chances"]
    return figure(
        "The chance of success from each step on, under other noise",
        [line(steps, chances, ORIGINAL, 2), marks(steps, chances, ORIGINAL, 8)],
        xaxis=round_axis(steps, room=0) | {"title": "Step"},
        yaxis=GRIDDED
        | {"range": [0, 1], "title": "Chance of success"}
        | ticks([0, 0.5, 1], ["0", "50%", "100%"]),
        height=190,
        margin=margin(48, 12, 26, 44),
    )


def comparison_figure(explanation: Explanation) -> Spec:
    """The charts, one over another."""
    span, charted = span_of(explanation, whole=True), series(explanation)
    charts, traces, axes = [chart(*each, explanation.window, span) for each in charted], [], {}
    for n, (each, (title, *_)) in enumerate(zip(charts, charted, strict=True)):
        suffix, top = str(n + 1) * bool(n), 1 - n / len(charts)
        domain = [max(top - 0.85 / len(charts), 0), top]
        axes[f"yaxis{suffix}"] = each["layout"]["yaxis"] | {"domain": domain, "title": escape(title)}
        traces += [trace | {"yaxis": f"y{suffix}"} for trace in each["data"]]
    traces[:2] = map(shown, traces[:2], ("What would have happened", "What happened"))
    return figure(
        "Both arms over time",
        traces,
        xaxis=charts[0]["layout"]["xaxis"] | {"title": "Step", "anchor": f"y{suffix}"},
        shapes=charts[0]["layout"]["shapes"],
        height=80 + 130 * len(charts),
        margin=margin(70, 12, 26, 70),
        **axes,
    )
