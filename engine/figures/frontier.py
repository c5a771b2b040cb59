"""Gain against distance."""

from collections.abc import Sequence

from otherwise.engine.explanation import Explanation
from otherwise.engine.figures.parts import GRIDDED, Spec, figure, line, margin, marks, round_axis, tipped
from otherwise.engine.figures.style import COUNTERFACTUAL, ORIGINAL

Size = tuple[str, Sequence[float]]  # another measure of the change: its title, and its value at each point


def frontier_figure(explanation: Explanation, gain_title: str = "Gain", size: Size | None = None) -> Spec:
    points = explanation.frontier
    size_title, sizes = size or ("Size of the change (distance)", [point.distance for point in points])
    gains = [point.gain for point in points]
    looks = [(18, "circle") if point is explanation.answer else (11, "circle-open") for point in points]
    tips = map("A gain of {:.3g} for a change of {:.3g}".format, gains, sizes)
    return figure(
        "Gain against the size of the change",
        [
            line(sizes, gains, ORIGINAL, 2),
            tipped(marks(sizes, gains, COUNTERFACTUAL, *map(list, zip(*looks, strict=True))), list(tips)),
        ],
        xaxis=round_axis(sizes) | {"title": size_title},
        yaxis=GRIDDED | round_axis(gains) | {"title": gain_title},
        height=230,
        margin=margin(36, 12, 24, 44),
        hovermode="closest",
    )
