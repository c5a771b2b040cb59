"""The rows under a glucose chart: meals, boluses and the basal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from otherwise.engine.clinic.sides import Side
from otherwise.engine.episode import Array
from otherwise.engine.figures.glucose_axes import BARE, GRID, MEAL, Spec, clocks, line, tint
from otherwise.engine.figures.style import ORIGINAL
from otherwise.engine.worlds.glucose.words import units

MEAL_ROW, BOLUS_ROW, MICRO_ROW = 1.0, 0.0, -0.5
MICRO_U, MICRO_FROM = 0.75, 6  # a closed loop's many small boluses get a thin row of their own
BASAL_HEADROOM = 1.15


@dataclass(frozen=True)
class Mark:
    at: int  # from the side's first row
    text: str
    symbol: str
    colour: str
    weight: float  # from 0 to 1: its size, and its claim to a label
    changed: bool = False


def dose_axes(sides: Sequence[Side]) -> tuple[Spec, Spec]:
    top = np.nanmax(np.concatenate([[0], *(side.basal_u_per_h for side in sides)])) * BASAL_HEADROOM or 1
    marks = {"range": [-0.7, 1.5], "tickvals": [BOLUS_ROW, MEAL_ROW], "ticktext": ["Bolus", "Meal"]}
    rates = {"range": [0, top], "tickvals": [0.4 * top], "ticktext": ["Basal"]}
    return BARE | marks, BARE | rates | {"zeroline": True, "zerolinecolor": GRID}


def basal_line(side: Side, colour: str, dash: str, filled: bool) -> Spec:
    hover = {"text": clocks(side.times), "hovertemplate": "%{text}  <b>%{y:.2f}</b> U/h<extra></extra>"}
    trace = line(side.rows.astype(float), side.basal_u_per_h, colour, 1.5, dash, yaxis="y3", **hover)
    trace["line"]["shape"] = "hv"
    whole = filled and not np.isnan(side.basal_u_per_h).any()  # a fill would bridge what is unknown
    return trace | ({"fill": "tozeroy", "fillcolor": tint(colour, 0.18)} if whole else {})


def dose_marks(side: Side, recorded: Side, colour: str, labels: float) -> Iterator[Spec]:
    """What differs from the recording has the side's colour. About `labels` amounts fit across the panel."""
    room = len(side.times) / labels
    meals = list(_marks(side.carbs_g, recorded.carbs_g, "circle", MEAL, colour, full=80))
    boluses = list(_marks(side.bolus_u, recorded.bolus_u, "triangle-down", ORIGINAL, colour, full=8))
    micro = [mark for mark in boluses if side.bolus_u[mark.at] < MICRO_U and not mark.changed]
    micro = micro if len(micro) >= MICRO_FROM else []
    pens = [
        Mark(at, f"{units(side.long_acting_u[at])} long-acting", "diamond", ORIGINAL, 0.5)
        for at in np.flatnonzero(side.long_acting_u > 0).tolist()
    ]
    yield _row(side, meals, "y2", MEAL_ROW, room)
    yield _row(side, [mark for mark in boluses if mark not in micro], "y2", BOLUS_ROW, room)
    if micro:
        dots = _row(side, micro, "y2", MICRO_ROW, room)
        yield dots | {"mode": "markers", "marker": dots["marker"] | {"size": 4}}
    if pens:
        yield _row(side, pens, "y3", np.nanmax(np.append(side.basal_u_per_h, 0)) / 2 or 0.5, 2 * room)
    last = side.basal_u_per_h[-int(room) - 1 :]
    if last[-1] > np.nanmax(np.append(side.basal_u_per_h, 0)) / 2 and np.ptp(last) < 0.2 * last[-1]:
        rate = {"x": side.rows[-1:], "y": last[-1:] / 2, "text": [f"{last[-1]:.2g} U/h "], "yaxis": "y3"}
        yield rate | {"mode": "text", "textposition": "middle left", "showlegend": False, "hoverinfo": "skip"}


def _marks(
    amounts: Array, recorded: Array, symbol: str, usual: str, other: str, full: float
) -> Iterator[Mark]:
    """What was removed is a hollow mark."""
    amounts, recorded = np.nan_to_num(amounts).round(2), np.nan_to_num(recorded[: len(amounts)]).round(2)
    for at in np.flatnonzero(amounts + recorded).tolist():
        text = f"{amounts[at]:.0f} g" if symbol == "circle" else f"{amounts[at]:g} U"
        weight, changed = min((amounts[at] or recorded[at]) / full, 1), amounts[at] != recorded[at]
        yield Mark(
            at, text, symbol + "-open" * (not amounts[at]), other if changed else usual, weight, changed
        )


def _row(side: Side, marks: Sequence[Mark], axis: str, height: float, room: float) -> Spec:
    """Changes and the largest amounts are labelled first, each on a side where nothing is in the way."""
    taken, places = [(mark.at - room / 12, mark.at + room / 12) for mark in marks], {}
    for mark in sorted(marks, key=lambda mark: (not mark.changed, -mark.weight)):
        for place, (start, stop) in (("right", (0.12, 0.8)), ("left", (-0.8, -0.12))):
            start, stop = mark.at + start * room, mark.at + stop * room
            if start >= 0 and stop <= len(side.times) and all(b <= start or stop <= a for a, b in taken):
                places[mark.at] = f"middle {place}"
                taken.append((start, stop))
                break
    at = np.array([mark.at for mark in marks], int)
    return {
        "type": "scatter",
        "x": side.rows[at],
        "y": np.full(len(marks), height),
        "yaxis": axis,
        "mode": "markers+text",
        "marker": {
            "symbol": [mark.symbol for mark in marks],
            "size": [7 + 6 * mark.weight**0.5 for mark in marks],
            "color": [mark.colour for mark in marks],
            "opacity": 1,
            "line": {"width": [1.5 * mark.symbol.endswith("-open") for mark in marks]},
        },
        "text": [mark.text if mark.at in places else "" for mark in marks],
        "textposition": [places.get(mark.at, "middle right") for mark in marks],
        "hovertext": [
            f"{time}  <b>{mark.text}</b>" for time, mark in zip(clocks(side.times[at]), marks, strict=True)
        ],
        "hoverinfo": "text",
        "showlegend": False,
        "cliponaxis": False,
    }
