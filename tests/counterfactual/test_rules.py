from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otherwise.engine import InputError, whatif
from otherwise.engine.files import ASSETS
from otherwise.engine.rulebook import Rulebook, Signal
from otherwise.engine.rules import Fixed, Quantity, parse_rule

SIGNALS = {"glucose": Signal({"mg/dL": 1.0, "mmol/L": 18.0}), "vx": Signal()}
WORDS = [
    "glucose",
    "vx",
    "abs(",
    ")",
    "<",
    ">=",
    "->",
    ",",
    "and",
    "or",
    "1",
    "-2.5",
    "1e999",
    "mmol/L",
    "U/h",
]
WORDS += ["recorded", "policy", "basal", "until horizon", " ", "İ", "\n"]


def rulebook(rules):
    return Rulebook(rules, SIGNALS, lambda action: np.zeros(1))


def holding(rules, *observations):
    """For each observation, the first rule whose condition is met."""
    holds = np.array([rulebook(rules).holds(n, np.array(observations, float)) for n in range(len(rules))])
    return np.where(holds.any(axis=0), holds.argmax(axis=0), -1).tolist()


def governed(rules):
    """From 12:30 to the horizon of a day on which glucose stays over 100 mg/dL."""
    return np.array(
        whatif(ASSETS / "samples/glucose/missed-bolus.csv", (250, 255), rules=rules).answer.governed
    )


def test_the_first_rule_that_holds_wins():
    assert governed(["hour < 12.6 -> 0", "hour <= 12.65 -> recorded"])[:5].tolist() == [0, 0, 1, 1, -1]


def test_and_binds_tighter_than_or():
    rules = ["glucose < 70 or glucose > 180 and abs(vx) > 1 -> 0"]
    assert holding(rules, [60, 0], [200, 0], [200, -2], [100, -2]) == [0, -1, 0, -1]


def test_thresholds_take_units_in_any_letter_case():
    assert holding(["GLUCOSE≤5 MMOL / l → 0"], [90, 0], [91, 0]) == [0, -1]


def test_only_a_lasting_rule_holds_past_the_window():
    assert (
        governed(["glucose > 100 -> 0", "glucose > 100 -> recorded until horizon"]).tolist()
        == [0] * 5 + [1] * 160
    )


@pytest.mark.parametrize("action", ["0, -1", "(0, -1)", "[0.0,-1e0]"])
def test_a_pair_may_be_written_in_several_ways(action):
    assert parse_rule(f"vx<0->{action}").action == Fixed((Quantity(0, ""), Quantity(-1, "")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("glucose < 100", "at its end, expected '->'"),
        ("glucose = 100 -> 0", "at character 9, expected <"),
        ("glucose < 5,5 -> 0", "at character 12"),
        ("glucose < 1e999 -> 0", "too large"),
        ("glucose < 5 stone -> 0", 'takes mg/dL or mmol/L, not "stone"'),
        ("sugar < 100 -> 0", '"sugar" is not a signal; choose from glucose, vx'),
        ("__import__('os').getcwd() < 1 -> 0", "at character 11"),
        ("vx < 1 or " * 60 + "vx < 1 -> 0", "longer than 500"),
    ],
)
def test_a_bad_rule_is_refused_with_the_place_and_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        rulebook([text])


@settings(max_examples=400)
@given(st.text() | st.lists(st.sampled_from(WORDS)).map(" ".join))
def test_any_text_is_a_rule_or_a_clear_error(text):
    with suppress(InputError):
        assert holding([text], [100, 0]) in ([0], [-1])
