"""The rows under a glucose chart: meals, boluses and the basal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.figures.parts import BARE, Spec, band, line, marks, shown, ticks, tint, tipped, words
from otherwise.engine.figures.style import ORIGINAL
from otherwise.engine.worlds.glucose.clinic.reacted import LEAST_G, LEAST_U
from otherwise.engine.worlds.glucose.clinic.sides import Side
from otherwise.engine.worlds.glucose.figures.axes import clocks

MEAL, REACTION = "#b9770e", "#12a07a"
REACTING, REACTION_DROP = "In response", 0.5
MEAL_ROW, BOLUS_ROW, MICRO_ROW = 1.25, 0.0, -0.5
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
    top = max(map(_highest_basal, sides)) * BASAL_HEADROOM or 1
    return (
        BARE | {"range": [-0.7, 1.7]} | ticks([BOLUS_ROW, MEAL_ROW], ["Bolus", "Meal"]),
        BARE | {"range": [0, top]} | ticks([0.4 * top], ["Basal"]),
    )


def basal_line(side: Side, colour: str, dash: str, on_top: bool) -> Spec:
    rates = side.basal_u_per_h + side.reactions[:, 0]
    trace: Spec = line(side.rows, rates, colour, 1.5, dash) | {"yaxis": "y3"}
    trace["line"]["shape"] = "hv"
    if on_top and not np.isnan(rates).any():  # a fill would bridge what is unknown
        trace |= {"fill": "tozeroy", "fillcolor": tint(colour, 0.18)}
    tips = map("{}<br>Basal: {:.2f} U/h".format, clocks(side.times), rates.tolist())
    return tipped(trace, list(tips)) if on_top and _highest_basal(side) else trace


def dose_marks(side: Side, recorded: Side, colour: str, labels: float) -> Iterator[Spec]:
    """What differs from the recording has the side's colour. About `labels` amounts fit across the panel."""
    room = len(side.times) / labels
    meals = list(_marks(side.carbs_g, recorded.carbs_g, "circle", MEAL, colour, full=80))
    boluses = list(_marks(side.bolus_u, recorded.bolus_u, "triangle-down", ORIGINAL, colour, full=8))
    micro = [mark for mark in boluses if side.bolus_u[mark.at] < MICRO_U and not mark.changed]
    micro = micro if len(micro) >= MICRO_FROM else []
    pens = [
        replace(mark, text=f"{mark.text} long-acting", weight=0.5)
        for mark in _marks(side.long_acting_u, recorded.long_acting_u, "diamond", ORIGINAL, colour, full=1)
    ]
    for row, axis, height, label_rows in (
        (meals, "y2", MEAL_ROW, room),
        ([mark for mark in boluses if mark not in micro], "y2", BOLUS_ROW, room),
        (pens, "y3", _highest_basal(side) / 2 or 0.5, 2 * room),
    ):
        yield _row(side, row, height, [7 + 6 * mark.weight**0.5 for mark in row]) | {"yaxis": axis}
        yield _labels(side, row, height, label_rows) | {"yaxis": axis}
    yield _row(side, micro, MICRO_ROW, 4) | {"yaxis": "y2"}
    last = side.basal_u_per_h[-int(room) - 1 :]
    if last[-1] > _highest_basal(side) / 2 and np.ptp(last) < 0.2 * last[-1]:
        yield words(side.rows[-1:], last[-1:] / 2, [f"{round(last[-1], 2):g} U/h"], "middle left") | {
            "yaxis": "y3"
        }


def reaction_marks(side: Side, labels: float) -> Iterator[Spec]:
    """The basal that the pump adds or holds back, and each spell of corrections and of snacks."""
    more_basal, more_u, more_g = side.reactions.T
    if np.abs(more_basal).sum() * side.step_min / 60 >= LEAST_U:
        was, now = (np.nan_to_num(side.basal_u_per_h + more).repeat(2)[:-1] for more in (0, more_basal))
        area = band(side.rows.repeat(2)[1:], was, now, tint(REACTION, 0.7))
        yield shown(area, REACTING) | {"yaxis": "y3"}
    room = len(side.times) / labels
    for amounts, least, height, pattern in (
        (more_u, LEAST_U, BOLUS_ROW, "{:+.1f} U"),
        (more_g, LEAST_G, MEAL_ROW, "{:+.0f} g"),
    ):
        row = [
            Mark(at, pattern.format(total).replace("-", "−"), "diamond" + "-open" * (total < 0), REACTION, 0)
            for at, total in _spells(amounts, least, 1.3 * room)
        ]
        if row:
            yield shown(_row(side, row, height - REACTION_DROP, 7), REACTING) | {"yaxis": "y2"}
            yield _labels(side, row, height - REACTION_DROP, room) | {"yaxis": "y2"}


def _spells(amounts: Array, least: float, rows: float) -> Iterator[tuple[int, float]]:
    """The largest amounts, each with all that lies within so many rows of it."""
    left, steps = amounts.copy(), np.arange(len(amounts))
    while np.abs(left).max() > least / 20:
        near = np.abs(steps - (at := int(np.abs(left).argmax()))) <= rows
        if abs(total := left[near].sum()) >= least:
            yield at, float(total)
        left[near] = 0


def _highest_basal(side: Side) -> float:
    return np.nanmax(np.append(side.basal_u_per_h + side.reactions[:, 0].clip(min=0), 0))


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


def _row(side: Side, row: Sequence[Mark], height: float, size: float | list[float]) -> Spec:
    at = [mark.at for mark in row]
    colours, symbols = [mark.colour for mark in row], [mark.symbol for mark in row]
    tips = [f"{clock}<br>{mark.text}" for clock, mark in zip(clocks(side.times[at]), row, strict=True)]
    return tipped(marks(side.rows[at], np.full(len(row), height), colours, size, symbols), tips)


def _labels(side: Side, row: Sequence[Mark], height: float, room: float) -> Spec:
    """Where nothing is in the way: changes first, which may also stand above, and then the largest."""
    taken, places = [(mark.at - room / 12, mark.at + room / 12) for mark in row], {}
    for mark in sorted(row, key=lambda mark: (not mark.changed, -mark.weight)):
        for place, (start, stop) in (("right", (0.12, 0.8)), ("left", (-0.8, -0.12))):
            start, stop = mark.at + start * room, mark.at + stop * room
            if start >= 0 and stop <= len(side.times) and all(b <= start or stop <= a for a, b in taken):
                places[mark] = f"middle {place}"
                taken.append((start, stop))
                break
        above = (other.at for other, place in places.items() if place == "top center")
        if mark.changed and all(abs(mark.at - at) >= 0.7 * room for at in above):
            places.setdefault(mark, "top center")
    at = [mark.at for mark in places]
    texts = [f"<b>{mark.text}</b>" if mark.changed else mark.text for mark in places]
    return words(side.rows[at], np.full(len(at), height), texts, list(places.values()))
