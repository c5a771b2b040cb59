"""Rules as text, `condition -> prescribed action`: parsed, never evaluated. Worlds give them meaning."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from otherwise.engine.errors import InputError

MAX_RULES = 20
MAX_RULE_LENGTH = 500

GRAMMAR = r"""
rule: condition _ARROW action [LASTING]
condition: clause (_OR clause)*
clause: comparison (_AND comparison)*
comparison: NAME OPERATOR quantity                  -> plain
          | _ABS NAME ")" OPERATOR quantity         -> absolute
action: FOLLOW                                      -> follow
      | [NAME] quantities                           -> fixed
quantities: quantity ("," quantity)*
          | "(" quantity ("," quantity)* ")"
          | "[" quantity ("," quantity)* "]"
quantity: NUMBER [UNIT]

_ARROW.3: "->" | "→" | "=>"
_AND.2: /and\b/
_OR.2: /or\b/
_ABS.2: /abs\s*\(/
FOLLOW.2: /(recorded|policy)\b/
LASTING.2: /until\s+(the\s+)?horizon\b/
OPERATOR: "<=" | ">=" | "<" | ">" | "≤" | "≥"
NAME: /[a-z_][a-z0-9_]*(?![a-z0-9_.])(\[[0-9]+\](?=\s*[<>≤≥)]))?|[a-z_]+/
UNIT: /[a-z]+(\s*\/\s*[a-z]+)*/
NUMBER: /[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?/
%ignore /\s+/
"""

EXPECTED = {
    "_ARROW": "'->'",
    "_AND": "'and'",
    "_OR": "'or'",
    "FOLLOW": "'recorded', 'policy'",
    "OPERATOR": "<, <=, > or >=",
    "NAME": "a name",
    "NUMBER": "a number (with a decimal point, not a comma)",
    "RPAR": "')'",
    "LASTING": "'until horizon'",
}


@dataclass(frozen=True)
class Quantity:
    number: float
    unit: str  # in lower case; "" for the world's own
    place: slice = field(default_factory=lambda: slice(0), compare=False)  # in the rule's text


@dataclass(frozen=True)
class Comparison:
    signal: str
    absolute: bool
    operator: str
    threshold: Quantity


@dataclass(frozen=True)
class Fixed:
    values: tuple[Quantity, ...]
    part: str = ""  # such as "basal": the part of the action that is prescribed


@dataclass(frozen=True)
class Rule:
    text: str
    clauses: tuple[tuple[Comparison, ...], ...]  # holds where all comparisons of any clause do
    action: Fixed | Literal["recorded", "policy"]
    lasting: bool  # stays on past the window, to the horizon

    def restated(self, threshold: Callable[[Comparison], str | None]) -> str:
        """Its text, with other words for the thresholds that are given some."""
        text = self.text
        for comparison in reversed([comparison for clause in self.clauses for comparison in clause]):
            if words := threshold(comparison):
                text = (
                    text[: comparison.threshold.place.start] + words + text[comparison.threshold.place.stop :]
                )
        return text


@v_args(inline=True)
class _Build(Transformer):
    def rule(self, clauses: tuple, action: Any, lasting: Token | None) -> tuple:
        return clauses, action, lasting is not None

    def condition(self, *parts: Any) -> tuple:
        return parts

    clause = quantities = condition

    def plain(self, name: Token, operator: Token, threshold: Quantity, absolute: bool = False) -> Comparison:
        signal = name.replace("[", "").removesuffix("]")  # obs[3] is obs3
        return Comparison(signal, absolute, operator.replace("≤", "<=").replace("≥", ">="), threshold)

    def absolute(self, name: Token, operator: Token, threshold: Quantity) -> Comparison:
        return self.plain(name, operator, threshold, absolute=True)

    def follow(self, word: Token) -> str:
        return str(word)

    def fixed(self, part: Token | None, values: tuple[Quantity, ...]) -> Fixed:
        return Fixed(values, str(part or ""))

    def quantity(self, number: Token, unit: Token | None) -> Quantity:
        if not math.isfinite(float(number)):
            raise InputError(f"at character {number.column}, the number is too large")
        place = slice(number.start_pos, (unit or number).end_pos)
        return Quantity(float(number), "".join((unit or "").split()), place)


@cache
def _parser() -> Lark:
    return Lark(GRAMMAR, start="rule", parser="lalr", transformer=_Build())


def parse_rule(text: str) -> Rule:
    if len(text) > MAX_RULE_LENGTH:
        raise InputError(f'Rule "{text[:30]}...": longer than {MAX_RULE_LENGTH} characters.')
    try:
        parts: Any = _parser().parse(text.strip().lower().replace("−", "-"))
    except UnexpectedInput as error:
        raise InputError(f'Rule "{text}": {_cause(error)}. A rule reads like "a < 1 -> 0".') from None
    except InputError as error:
        raise InputError(f'Rule "{text}": {error}.') from None
    return Rule(text.strip(), *parts)


def _cause(error: Any) -> str:
    ended = getattr(error, "token", None) is not None and error.token.type == "$END"
    accepted = error.interactive_parser.accepts()
    wanted = " or ".join(words for name, words in EXPECTED.items() if name in accepted)
    return f"{'at its end' if ended else f'at character {error.column}'}, expected {wanted}"
