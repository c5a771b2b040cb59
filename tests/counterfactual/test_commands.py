import numpy as np
import pytest

from otherwise.engine.files import ASSETS

GLUCOSE = ASSETS / "samples" / "glucose" / "missed-bolus.csv"
FLIGHTS = ASSETS / "samples" / "lander" / "ppo-agent.csv"
KEYS = {"format", "world", "found", "window", "gain", "distance", "seconds", "original", "counterfactual"}


def test_explain_saves_what_simglucose_verifies(command, tmp_path):
    rule = "glucose < 175 -> 0 U/h"
    result = command(
        "explain", GLUCOSE, "--window", "250:270", "--rule", rule, "--save", tmp_path / "out.json"
    )
    assert result.keys() >= KEYS and result["found"] and result["window"] == [250, 270]
    arm = {name: np.array(series) for name, series in result["counterfactual"].items()}
    low = 250 + np.flatnonzero(arm["sensor"][250:270] < 175)
    assert result["governed"] == low.tolist() != [] and not arm["actions"][low].any()
    assert command("verify", tmp_path / "out.json")["largest_difference"] < 0.1


def test_explain_picks_a_flight_that_gymnasium_verifies(command, tmp_path):
    asked = "--episode", 1, "--window", "10:30", "--policy-only", "--max-distance", 3
    result = command("explain", FLIGHTS, *asked, "--save", tmp_path / "out.json")
    assert result.keys() >= KEYS and result["found"] and result["distance"] <= 3
    before, after = (sum(result[arm]["rewards"]) for arm in ("original", "counterfactual"))
    assert result["gain"] == pytest.approx(after - before)
    assert command("verify", tmp_path / "out.json")["largest_difference"] < 1e-9


def test_whatif_scales_the_boluses(command):
    result = command("whatif", GLUCOSE, "--window", "140:160", "--scale-bolus", 0.5, "--set", "low_weight=2")
    assert result["added_u"] == pytest.approx(-2.5) and result["gain"] < 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain", GLUCOSE, "--window", "600:900"], "missed-bolus.csv: window 600:900 lies outside"),
        (["explain", GLUCOSE, "--window", "noon"], '--window "noon"'),
        (["explain", GLUCOSE, "--rule", "glucose < 100 -> -1 U/h"], "cannot be negative"),
        (["explain", GLUCOSE, "--save", GLUCOSE], "also an input"),
        (["explain", FLIGHTS, "--episode", 99], "no episode 99"),
        (["whatif", FLIGHTS], "needs glucose and insulin"),
        (["verify", GLUCOSE], "missed-bolus.csv: is no whole explanation"),
        (["train", "mars", "--out", "unused"], 'no world "mars"'),
    ],
)
def test_bad_input_exits_2_with_one_message(command, arguments, message):
    assert message in (printed := command(*arguments, fails=True))
    assert printed.count("\n") == 1
