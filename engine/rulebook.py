"""Rules bound to a world's signals and actions."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from otherwise.engine.arrays import Array, Mask
from otherwise.engine.errors import InputError
from otherwise.engine.rules import MAX_RULES, Comparison, Fixed, parse_rule

OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Signal:
    units: Mapping[str, float] = field(default_factory=dict)  # and their factors; the default comes first
    implausible: tuple[float, float] = (0, 0)  # a bare number between these was meant in the second unit
    column: int | None = None  # in the observation; by default, its place among the signals

    def value(self, name: str, number: float, unit: str) -> float:
        """In the default unit. Raises InputError with the cause."""
        factors = {"": 1.0} | {spelling.lower(): factor for spelling, factor in self.units.items()}
        if unit not in factors:
            raise InputError(f'{name} takes {" or ".join(self.units) or "no unit"}, not "{unit}".')
        if not unit and self.implausible[0] < abs(number) < self.implausible[1]:
            default, likely, *_ = self.units
            raise InputError(
                f'a bare {number:g} would be {number:g} {default}, which is implausible. Write "{number:g} '
                f'{likely}", or "{number:g} {default}" if you mean that.'
            )
        return number * factors[unit]


Signals = Mapping[str, Signal]  # those that a rule may name, in the order of the observation


class Rulebook:
    """The first rule that holds wins."""

    def __init__(self, texts: Sequence[str], signals: Signals, prescribe: Callable[[Fixed], Array]) -> None:
        """`prescribe` gives the action that a fixed value means, with NaN for parts that stay as recorded."""
        if len(texts) > MAX_RULES:
            raise InputError(f"There are {len(texts)} rules; the most is {MAX_RULES}.")
        self.rules, self.signals = [parse_rule(text) for text in texts], signals
        self.actions: list[Array | None] = []  # None where the agent decides
        self._tests = []
        for rule in self.rules:
            try:
                self._tests.append([[self._test(part) for part in clause] for clause in rule.clauses])
                follows = None if rule.action == "policy" else np.array(np.nan)
                self.actions.append(prescribe(rule.action) if isinstance(rule.action, Fixed) else follows)
            except InputError as error:
                raise InputError(f'Rule "{rule.text}": {error}') from None

    def holds(self, number: int, observations: Array) -> Mask:
        """For each observation along the last axis, whether this rule's condition is met."""
        clauses = (
            reduce(operator.and_, (test(observations) for test in all_)) for all_ in self._tests[number]
        )
        return reduce(operator.or_, clauses)

    def threshold(self, comparison: Comparison) -> float:
        name, quantity = comparison.signal, comparison.threshold
        if name not in self.signals:
            raise InputError(f'"{name}" is not a signal; choose from {", ".join(self.signals)}.')
        return self.signals[name].value(name, quantity.number, quantity.unit)

    def column(self, signal: str) -> int:
        column = self.signals[signal].column
        return list(self.signals).index(signal) if column is None else column

    def _test(self, comparison: Comparison) -> Callable[[Array], Mask]:
        threshold, compare = self.threshold(comparison), OPERATORS[comparison.operator]
        column = self.column(comparison.signal)
        if comparison.absolute:
            return lambda observations: compare(np.abs(observations[..., column]), threshold)
        return lambda observations: compare(observations[..., column], threshold)
