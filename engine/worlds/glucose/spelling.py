"""Amounts, times and rules as a clinician writes them."""

import numpy as np

from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.errors import InputError
from otherwise.engine.rules import Comparison, parse_rule
from otherwise.engine.worlds.glucose.actions import SIGNALS


def units(amount: float) -> str:
    return f"{round(amount, 2 if amount >= 0.05 else 3):g} U"


def duration(minutes: float) -> str:
    hours, rest = divmod(round(minutes), 60)
    return " ".join([f"{hours} h"] * bool(hours) + [f"{rest} min"] * (bool(rest) or not hours))


def spelled(time: np.datetime64, pattern: str = "%a %d %b, %H:%M") -> str:
    return time.astype("datetime64[s]").item().strftime(pattern)


def rule_in(unit: Unit, text: str) -> str:
    """A rule with its thresholds of glucose in this unit, or as it was typed if it cannot be read."""

    def threshold(comparison: Comparison) -> str | None:
        number, written = comparison.threshold.number, comparison.threshold.unit
        if comparison.signal != "glucose" or written.startswith("mmol") == (unit != MGDL):
            return None
        return unit.text(SIGNALS["glucose"].value("glucose", number, written))

    try:
        return parse_rule(text).restated(threshold)
    except InputError:
        return text
