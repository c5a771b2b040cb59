"""Answers that could hurt someone, or that nobody could have followed."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assets.make_clinic import logged_days
from benchmarks.promises import faults
from benchmarks.safety import lapses, questions
from otherwise.engine import File, InputError, Question, ask, explain, load, open_world, whatif
from otherwise.engine.files import ASSETS
from otherwise.engine.worlds.glucose.clinic.alternatives import kinds
from otherwise.engine.worlds.glucose.cohort import physiology
from otherwise.engine.worlds.glucose.days import random_day, simulate_day

SAMPLES = {
    name: open_world(ASSETS / "samples" / "glucose" / f"{name}.csv")
    for name in ("missed-bolus", "late-bolus", "night-low", "child", "ppo-agent")
}
NIGHT = "hour >= 22 or hour < 6 -> recorded"


@pytest.fixture(scope="module")
def high_then_low():
    """A missed breakfast bolus, and ten hours later an overdose that stops just short of a low."""
    patient, (carbs_g, bolus_u) = physiology("adolescent#007"), np.zeros((2, 640))
    carbs_g[60], bolus_u[260] = 70, 6
    basal = np.full(640, patient.basal_u_per_min * 60)
    return open_world(simulate_day(patient, carbs_g, basal, bolus_u, 3, 0))


def test_a_low_after_the_eight_hours_is_guarded_against_and_drawn(high_then_low):
    bolus = {"part": "bolus", "start": 60, "stop": 61, "value": 8}
    own = explain(high_then_low, (60, 70), kind="whatif", edits=[bolus])
    floor, shown = np.minimum(own.original["glucose"], 80) - 0.5, own.counterfactual["glucose"]
    assert np.flatnonzero(shown < floor)[0] > 70 + 160 and own.gain > 0
    assert not own.answer.safe and "low" in own.summary
    answer = explain(high_then_low, (60, 70), max_distance=50)
    assert answer.found and list(faults(high_then_low, answer, [])) == []
    assert len(answer.original["actions"]) == 70 + 160


@pytest.mark.parametrize("patient", ["adolescent#002", "child#008"])
def test_answers_to_lows_and_highs_could_have_been_followed(patient):
    world = open_world(random_day(physiology(patient), np.random.default_rng(5), days=2))
    answers = [(ask(world, question), low) for question, low in questions(world, most=2)]
    assert any(answer.found for answer, _ in answers)
    assert [lapse for answer, low in answers for lapse in lapses(world, answer, low)] == []


def test_those_checks_notice_insulin_given_into_a_low():
    world, bolus = SAMPLES["night-low"], {"part": "bolus", "start": 445, "stop": 446, "value": 19.3}
    found = lapses(world, explain(world, (440, 450), kind="whatif", edits=[bolus]), (460, 540))
    assert set(found) >= {"new or deeper low", "low not eased", "no visible reason", "far beyond the largest"}


def test_a_low_that_insulin_cannot_ease_is_said_to_be_that():
    answer = explain(SAMPLES["night-low"], (450, 470), change_basal=False)
    assert not answer.found and "could not have eased the low" in answer.reason


def test_insulin_is_not_added_before_anything_called_for_it():
    world = SAMPLES["missed-bolus"]
    assert explain(world, (205, 225)).answer.details["added_u"] > 1
    for practical in ({"max_edits": 3}, {"practical": True}):
        assert "nothing called for more" in explain(world, (205, 225), **practical).reason


def test_a_change_that_barely_moves_glucose_is_not_worth_making():
    world, asked = SAMPLES["missed-bolus"], {"window": (250, 270), "max_distance": 0.1}
    assert explain(world, **asked).found and not explain(world, max_edits=3, **asked).found


@pytest.mark.parametrize("step_u", [0.5, 1.0])
def test_a_pen_gets_doses_that_it_can_dial(step_u):
    episode = load(File("week.csv", logged_days(4, seed=4).to_csv(index=False).encode())).episode()
    long_acting_u = 24 * episode.basal_u_per_h * (np.arange(episode.steps) % 288 == 0)
    pens = {"basal_u_per_h": 0 * long_acting_u, "bolus_u": np.round(episode.bolus_u / step_u) * step_u}
    world = open_world(replace(episode, long_acting_u=long_acting_u, **pens))
    for asked in ({}, {"max_edits": 2}, {"policy_only": True}):
        frontier = explain(world, (512, 524), **asked).frontier
        parts = np.vstack([point.tail["parts"] for point in frontier])
        assert not parts[:, 0].any() and not np.any(parts[:, 1] % step_u)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("glucose < 5.5 -> 0 U/h", 'Write "5.5 mmol/L"'),
        ("glucose > 100 -> 1.5", 'Write "1.5 U/h"'),
        ("glucose < 70 -> basal 0.8", 'Write "0.8 U/h"'),
        ("usual_basal > 1.2 -> recorded", 'Write "1.2 U/h"'),
    ],
)
def test_a_bare_number_that_is_implausible_is_refused_with_the_unit_to_write(rule, message):
    with pytest.raises(InputError, match=message):
        explain(SAMPLES["child"], (0, 20), rule)


@given(
    st.sampled_from(list(SAMPLES)),
    st.none() | st.tuples(st.integers(0, 400), st.integers(1, 79)).map(lambda w: (w[0], w[0] + w[1])),
    st.sampled_from([0, 0.5, 1, 1.1, 10]),
    st.sampled_from([0, 0.5, 1, 1.1, 3]),
    st.floats(-90, 90),
)
def test_any_whatif_is_replayed_as_asked(name, window, scale_bolus, scale_basal, minutes):
    world = SAMPLES[name]
    try:
        own = whatif(world, window, scale_bolus=scale_bolus, scale_basal=scale_basal, shift_bolus_min=minutes)
    except InputError as error:
        assert "out of the recording" in str(error)
        return
    recorded = world.actions[slice(*window or (None,))].sum(axis=0)
    change = (own.counterfactual["parts"] - own.original["parts"]).sum(axis=0)
    np.testing.assert_allclose(change, recorded * [scale_basal - 1, scale_bolus - 1, 0], atol=1e-6)
    assert own.found and own.summary.endswith(".") == bool(own.distance)


def test_the_words_end_a_suspension_where_a_rule_takes_over():
    answer = explain(SAMPLES["night-low"], (460, 500), "glucose < 100 -> 1.8 U/h", max_edits=3)
    assert answer.summary.startswith("Basal suspended from 23:00 to 23:45; by your rules, basal at 1.8 U/h")
    assert answer.counterfactual["parts"][460:500, 0].tolist() == [0] * 15 + [1.8] * 25


@pytest.mark.parametrize(("name", "most_u"), [("night-low", 5), ("missed-bolus", 2)])
def test_the_largest_bolus_holds_within_any_quarter_of_an_hour(name, most_u):
    explanation = explain(SAMPLES[name], max_edits=3, max_bolus_u=most_u)
    steps = explanation.window[1] - explanation.window[0]
    for point in explanation.frontier:
        assert 0 < np.convolve(point.tail["parts"][:steps, 1], np.ones(6)).max() <= most_u + 1e-9
    assert explanation.found


def test_no_change_at_night_wins_over_a_later_rule_and_says_so():
    answer = explain(SAMPLES["night-low"], (490, 600), [NIGHT, "glucose < 80 -> basal 0 U/h"], max_edits=3)
    np.testing.assert_array_equal(answer.counterfactual["parts"], answer.original["parts"])
    assert f'gives way to the rule "{NIGHT}"' in answer.summary


def test_other_kinds_of_answer_keep_the_limits():
    limits = {"max_added_u": 0, "change_boluses": False}
    others = kinds(SAMPLES["night-low"], Question(window=(410, 450), settings=limits, max_edits=3))
    assert list(others) == ["Basal"]
    for other in others.values():
        assert other.question.settings.items() >= limits.items()
        assert np.array_equal(other.counterfactual["parts"][:, 1], other.original["parts"][:, 1])
        assert other.answer.details["added_u"] <= 0
