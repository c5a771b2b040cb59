"""What every world must do."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.promises import COMPARE, WORLDS, ask, faults
from otherwise.engine import InputError, Question, explain
from otherwise.engine.asking import answers
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds import world_named


@pytest.fixture(scope="module", params=WORLDS)
def world(request):
    sampler = world_named(request.param).sampler
    return sampler.simulate(sampler.SUBJECTS[3], np.random.default_rng(12))


@pytest.fixture(scope="module")
def explanation(world):
    return explain(world)


@pytest.mark.parametrize("exact", [True, False])
def test_recorded_actions_give_the_recording(world, exact):
    problem = world.problem(Question(after="recorded"), (10, 30))
    played = rollout(problem, problem.unchanged(5), exact)
    np.testing.assert_allclose([played.gain, played.distance], 0, atol=0 if exact else 1e-9)
    assert np.all(played.margin >= 0)
    if exact:
        recorded, (_, (answer,)) = world.recorded(Question(), 30), answers(problem, played, [4])
        for name, tail in answer.tail.items():
            np.testing.assert_array_equal(tail[:20], recorded[name][10:30])


@settings(max_examples=8)
@given(seed=st.integers(0, 999))
@pytest.mark.parametrize("name", WORLDS)
def test_random_questions_keep_the_promises(name, seed):
    assert [fault for _, found in ask(name, seed) for fault in found] == []


@settings(max_examples=2)
@given(seed=st.integers(0, 999))
def test_random_questions_keep_the_promises_in_any_environment(seed):
    assert [fault for _, found in ask("gym", seed) for fault in found] == []


def test_those_checks_notice_a_broken_rule_and_a_false_trace(world, explanation):
    assert list(faults(world, explanation, [])) == []
    assert "rule" in next(faults(world, explanation, [(0, COMPARE[">"], -9, "recorded")]))
    tail = {name: series + (name != "actions") for name, series in explanation.answer.tail.items()}
    forged = replace(explanation, answer=replace(explanation.answer, tail=tail))
    assert "the trace differs from its replay" in faults(world, forged, [])


def test_the_best_window_of_the_strip_is_chosen(explanation):
    strip = explanation.strip
    assert explanation.found and explanation.window == strip.windows[np.nanargmax(strip.gains)]


def test_a_window_is_sought_within_a_span(world):
    start, stop = explain(world, within=(5, 45)).window
    assert 5 <= start < stop <= 45


def test_the_same_question_gets_the_same_answer(world, explanation):
    assert explain(world).to_json() | {"seconds": 0} == explanation.to_json() | {"seconds": 0}


@pytest.mark.parametrize("share", [0.3, 1])
def test_refinement_is_never_worse_than_the_policy(world, explanation, share):
    budget = share * explanation.distance
    alone, refined = (
        explain(world, explanation.window, max_distance=budget, policy_only=only) for only in (True, False)
    )
    assert refined.found and refined.gain >= alone.gain and refined.distance <= budget


def test_rules_that_leave_no_choice_give_a_reason(world):
    explanation = explain(world, (10, 30), f"abs({next(iter(world.signals))}) >= 0 -> recorded")
    assert not explanation.found and explanation.gain == explanation.distance == 0
    assert "govern every step" in explanation.reason


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"window": (5, 5)}, "window 5:5 is empty"),
        ({"window": (-1, 5)}, "lies outside the episode"),
        ({"window": (5, 99_999)}, "lies outside the episode"),
        ({"max_distance": float("nan")}, "largest distance"),
        ({"max_edits": 0}, "most edits"),
        ({"rules": "mood > 3 -> recorded"}, '"mood" is not a signal'),
        ({"colour": "blue"}, "colour"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(world, asked, message):
    with pytest.raises(InputError, match=message):
        explain(world, **asked)
