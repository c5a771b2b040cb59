"""The words, the limits, the address and the saved file all say what the one Question does."""

from dataclasses import replace

import numpy as np
import pytest

from otherwise.engine import Edit, Question, ask, explain, reopen, save, verify
from otherwise.engine.worlds.lander import words
from otherwise.engine.worlds.lander.physics import throttles
from otherwise.pages.widgets.lander.form import LanderForm

HOLD = Edit(part="main", start=60, stop=75, value=1)
QUESTIONS = [
    Question(window=(80, 115), rules="abs(vx) < 0.18 -> recorded", after="autopilot"),
    Question(window=(60, 80), rules="y < 0.3 -> 0.5, 0\nangle > 20 deg -> policy", after="autopilot", size=1),
    Question(window=(60, 80), after="autopilot", settings={"thrust_limit": 0.8, "gravity": -9.0}, size=-1),
    Question(kind="whatif", window=(60, 75), edits=(HOLD,), after="agent"),
]


@pytest.mark.parametrize("after", [None, "autopilot", "agent"])
@pytest.mark.parametrize("rules", [[], ["y < 0.9 -> 1, 1"], ["y < 0.9 -> policy"]])
def test_limits_hold_to_the_end_whoever_flies(sample, stock, rules, after):
    limits = {"thrust_limit": 0.6, "dead_engine": "right"}
    explanation = explain(sample("hard-landing"), (30, 65), rules, after=after, policy_only=True, **limits)
    arm = explanation.counterfactual
    assert (throttles(arm["actions"][30:]).max(axis=0) <= [0.6 + 1e-6, 0]).all()
    np.testing.assert_array_equal(arm["observations"], stock(explanation.episode.seed, arm["actions"])[0])
    if rules == ["y < 0.9 -> 1, 1"]:
        assert "gives way to your limits" in explanation.summary


@pytest.mark.parametrize("window", [(30, 50), None])
def test_a_softer_touchdown_is_softer_or_not_reached(sample, window):
    explanation = explain(sample("hard-landing"), window, touchdown_speed=0.2)
    assert explanation.found or "not reached" in explanation.summary
    for point in range(len(explanation.frontier)):
        shown = explanation.choose(point)
        was, now = shown.answer.details["touchdown_speed"].values()
        assert now < was and (now <= 0.2 or "not reached" in shown.summary)
        assert f"by {shown.gain:.1f}" in shown.summary
        assert sum(words.priced_split(shown).values()) == pytest.approx(shown.gain)


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_saved_file_and_the_address_give_the_same_question_and_answer(sample, question, tmp_path):
    world, usual = sample("near-miss"), LanderForm()
    explanation = ask(world, question)
    assert explanation.found
    form, wrong = usual.reading(usual.asking(explanation.question).address(usual))
    save(replace(explanation, pins=tuple(QUESTIONS)), tmp_path / "saved.json")
    reopened = reopen(tmp_path / "saved.json")
    assert not wrong and reopened.pins == tuple(QUESTIONS) and verify(reopened) < 1e-9
    for again in (reopened, ask(world, form.asked())):
        assert (again.question, again.summary) == (explanation.question, explanation.summary)
        np.testing.assert_array_equal(again.counterfactual["actions"], explanation.counterfactual["actions"])
