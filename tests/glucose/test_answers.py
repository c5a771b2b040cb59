"""Glucose answers, checked by replaying them in stock simglucose."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.quality import IMPROVABLE, IMPROVED, reference, windows
from otherwise.engine import Edit, InputError, Question, ask, explain, load, open_world, verify, whatif
from otherwise.engine.files import ASSETS
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.glucose.cohort import physiology
from otherwise.engine.worlds.glucose.stock import stock_replay

PATIENT, SEED = "adolescent#005", 7
SERVED = np.zeros(1200)
SERVED[[61, 69, 302]] = 50, 12, 70  # in the second, first and third minute of their steps


def risk(glucose):
    return np.mean(10 * (1.509 * (np.log(glucose) ** 1.084 - 5.381)) ** 2)


def sample(name):
    return open_world(load(ASSETS / "samples" / "glucose" / f"{name}.csv"))


@pytest.fixture(scope="module")
def table():
    doses = np.full(200, physiology(PATIENT).basal_u_per_min)
    doses[[35, 102]] += 1.2, 5.5
    return stock_replay(PATIENT, SERVED, doses, seed=SEED)


@pytest.fixture(scope="module")
def world(table, tmp_path_factory):
    table.to_csv(path := tmp_path_factory.mktemp("stock") / "adult#001.csv")
    return open_world(load(path))


def test_the_patient_and_the_meals_minutes_are_recognised_from_the_data(world):
    assert world.patient.label == PATIENT
    assert world.patient.error_mgdl(0, 200) < 0.01


def test_a_table_that_no_stock_patient_reproduces_is_not_called_one(world):
    drifting = replace(world.episode, true_mgdl=world.episode.true_mgdl + np.linspace(0, 3, 201))
    assert getattr(open_world(drifting).patient, "label", None) != PATIENT


@pytest.mark.parametrize(
    ("window", "rules"),
    [
        ((18, 38), []),
        ((95, 115), ["glucose < 130 -> 0 U/h"]),
        ((95, 115), ["glucose < 60 -> 0 until horizon"]),
    ],
)
def test_an_answer_is_what_simglucose_does(world, window, rules):
    explanation = explain(world, window, rules)
    assert explanation.found
    arms, (start, stop) = (explanation.original, explanation.counterfactual), window
    stock = [stock_replay(PATIENT, SERVED, arm["actions"], seed=SEED) for arm in arms]
    before, after = (table["BG"].to_numpy() for table in stock)
    assert len(after) == stop + 161
    np.testing.assert_allclose(arms[0]["glucose"], before, atol=0.02)
    np.testing.assert_allclose(arms[1]["glucose"], after, atol=0.02)
    np.testing.assert_allclose(arms[1]["sensor"][:150], stock[1]["CGM"][:150], atol=0.02)
    assert np.all(after >= np.minimum(before, 80) - 0.5)
    assert explanation.gain == pytest.approx(risk(before[start + 1 :]) - risk(after[start + 1 :]), abs=0.01)
    change = np.abs(arms[1]["actions"] - arms[0]["actions"])
    assert explanation.distance == pytest.approx(np.sum(change / (arms[0]["actions"] + 0.5)))


def test_a_rule_that_forces_harm_is_obeyed_shown_and_not_called_better():
    explanation = explain(sample("child"), (400, 420), "glucose < 400 -> 0.1")
    assert not explanation.found and not explanation.answer.safe
    assert np.all(explanation.counterfactual["actions"][400:420] == 0.1)
    assert explanation.counterfactual["glucose"].min() < 54
    assert "rules themselves" in explanation.reason


@pytest.mark.parametrize(
    ("action", "u_per_min"), [("1.8 U/h", 0.03), ("0.03", 0.03), ("0.03 u/MIN", 0.03), ("0.6 U", 0.2)]
)
def test_doses_take_units(action, u_per_min):
    explanation = explain(sample("missed-bolus"), (250, 255), f"glucose > 2 mmol/L -> {action}")
    np.testing.assert_allclose(explanation.counterfactual["actions"][250:255], u_per_min)


def test_a_basal_rule_keeps_the_boluses():
    world = sample("late-bolus")
    actions = explain(world, (380, 400), "glucose > 0 -> basal 0 U/h").counterfactual["actions"]
    assert world.episode.bolus_u[380:400].sum() > 10
    np.testing.assert_allclose(actions[380:400] * 3, world.episode.bolus_u[380:400])


def test_the_guard_is_what_keeps_the_papers_goal_from_overdosing():
    world, asked = sample("late-bolus"), {"goal": "paper", "max_distance": 10}
    free, guarded = (explain(world, (385, 405), guard=guard, **asked) for guard in (False, True))
    assert np.any(free.counterfactual["glucose"] < np.minimum(free.original["glucose"], 80) - 0.5)
    assert np.all(guarded.counterfactual["glucose"] >= np.minimum(guarded.original["glucose"], 80) - 0.5)
    assert [free.to_json()["safe"], guarded.to_json()["safe"]] == [False, True]


def test_the_policy_and_refinement_stand_up_to_a_slow_optimiser():
    rows = []
    for world, window in windows(30, seed=5):
        if (best := reference(world, window, 1.0)) > IMPROVABLE:
            gains = [explain(world, window, max_distance=1, policy_only=only).gain for only in (True, False)]
            rows.append((best, *gains))
    best, alone, refined = np.array(rows).T
    assert len(rows) > 20
    assert np.mean(alone > IMPROVED) >= 0.9 and alone.sum() >= 0.85 * best.sum()
    assert np.all(refined >= 0.95 * best) and np.all(refined >= alone)


@pytest.mark.parametrize(
    ("name", "window"), [("late-bolus", (370, 390)), ("night-low", (415, 435)), ("child", (238, 258))]
)
def test_three_edits_are_deliverable_and_keep_the_gain(name, window):
    world = sample(name)
    free, edited = (explain(world, window, max_distance=1.5, max_edits=most) for most in (None, 3))
    edits = edited.to_json()["edits"]
    assert 1 <= len(edits) <= 3 and edited.gain >= 0.9 * free.gain
    assert sum(edit["share"] for edit in edits) == pytest.approx(1)
    basal, bolus = world.episode.basal_u_per_h.copy(), world.episode.bolus_u.copy()
    for edit in edits:
        amount = edit.get("units", edit.get("u_per_h"))
        assert amount * 20 == pytest.approx(round(amount * 20))
        if edit["kind"] == "bolus":
            bolus[edit["step"]] = amount
        else:
            assert (edit["stop"] - edit["start"]) % 10 == 0
            basal[edit["start"] : edit["stop"]] = amount
    np.testing.assert_allclose(
        edited.counterfactual["actions"][: window[1]], (basal / 60 + bolus / 3)[: window[1]]
    )


def test_a_suspension_lasts_at_most_two_hours():
    explanation = explain(sample("night-low"), (425, 505), max_distance=5, max_edits=3, change_boluses=False)
    edits = explanation.to_json()["edits"]
    assert edits and all(edit["u_per_h"] > 0 or edit["stop"] - edit["start"] <= 40 for edit in edits)


@pytest.mark.parametrize("max_edits", [None, 3])
def test_limits_and_actions_taken_away_hold(max_edits):
    world = sample("missed-bolus")

    def doses(**settings):
        explanation = explain(world, (250, 270), max_distance=20, max_edits=max_edits, **settings)
        assert explanation.found
        return explanation.counterfactual["actions"][250:270]

    recorded = world.episode.doses_u_per_min[250:270]
    assert doses(max_bolus_u=2).max() * 3 <= 2 < doses().max() * 3
    assert doses(change_boluses=False, max_basal_u_per_h=6).max() * 60 <= 6 + 1e-9
    assert np.all(doses(change_basal=False) >= recorded)
    assert (doses(max_added_u=2) - recorded).sum() * 3 <= 2.001 < (doses() - recorded).sum() * 3


def test_another_goal_or_body_is_solved_again():
    world = sample("missed-bolus")

    def added(**settings):
        return explain(world, (250, 270), max_distance=50, **settings).answer.details["added_u"]

    assert added(sensitivity=1.3) < added() < added(sensitivity=0.7)
    assert added(target_low_mgdl=110, target_high_mgdl=220) < added()


def test_whatif_returns_what_was_asked_good_or_bad(world):
    explanation = whatif(world, (30, 40), scale_bolus=4, shift_bolus_min=-30, scale_basal=0.5)
    recorded, doses = world.episode, explanation.counterfactual["actions"]
    assert explanation.window == (25, 40)
    assert doses[25] == pytest.approx(recorded.doses_u_per_min[25] + 4 * recorded.bolus_u[35] / 3)
    np.testing.assert_allclose(doses[30:40], recorded.basal_u_per_h[30:40] / 120)
    assert not explanation.answer.safe and not explanation.to_json()["better"]
    assert "low" in explanation.summary
    assert verify(explanation) < 0.1


def test_a_changed_meal_is_what_simglucose_does(world):
    meals = [
        Edit(part="meal", start=step, stop=step + 1, value=grams) for step, grams in ((20, 20), (30, 35))
    ]
    explanation = ask(world, Question(kind="whatif", edits=meals))
    assert np.abs(explanation.counterfactual["glucose"] - explanation.original["glucose"]).max() > 10
    assert verify(explanation) < 0.02


def test_no_change_gives_the_recording_itself(world, table):
    explanation = whatif(world)
    assert explanation.gain == explanation.distance == 0
    np.testing.assert_array_equal(explanation.counterfactual["glucose"][:201], world.episode.true_mgdl)
    np.testing.assert_allclose(explanation.counterfactual["sensor"][:201], table["CGM"], rtol=1e-12)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"scale_bolus": -1}, "from 0 to 10"),
        ({"shift_bolus_min": -200}, "out of the recording"),
        ({"scale_basal": np.nan}, "finite number"),
    ],
)
def test_whatif_refuses_what_makes_no_sense(world, asked, message):
    with pytest.raises(InputError, match=message):
        whatif(world, **asked)


def test_the_published_table_is_recognised(outside_data):
    world = open_world(load(outside_data / "devices" / "simglucose" / "sim_results.csv"))
    assert world.patient.label == "adolescent#001"
    assert explain(world).found


def test_two_runs_of_a_page_that_overlap_get_the_same_body(monkeypatch):
    patient, alone = sample("child").patient, sample("child").patient.bodies(400, 420).states
    del patient._checkpoints[1:]
    live = patient._live

    def overtaken(*arguments):
        monkeypatch.undo()
        patient.bodies(200, 220)
        return live(*arguments)

    monkeypatch.setattr(patient, "_live", overtaken)
    patient.bodies(200, 220)
    assert np.array_equal(patient.bodies(400, 420).states, alone)


@pytest.mark.parametrize("name", ["night-low", "two-weeks"])
@pytest.mark.parametrize(
    "rules",
    [
        ["glucose < 100 -> basal 0 U/h until horizon"],
        ["trend > 0.2 -> 0.1", "glucose < 90 -> recorded until horizon", "trend < -0.5 -> 0 until horizon"],
        ["insulin > 0.01 -> 0 until horizon"],  # flips at every step, so that guessing gives up
    ],
)
def test_rules_applied_by_guessing_are_those_applied_step_by_step(name, rules, monkeypatch):
    world = sample(name)
    problem = world.problem(Question(rules=rules), (400, 430))
    guessed = rollout(problem, plans := problem.project(problem.probes()))
    monkeypatch.setattr("otherwise.engine.rollout.Sluggish", type(None))
    stepped = rollout(problem, plans)
    assert len(np.unique(stepped.governed, axis=0)) > 1
    assert np.array_equal(guessed.governed, stepped.governed)
    assert np.array_equal(guessed.actions, stepped.actions)
    np.testing.assert_allclose(guessed.gain, stepped.gain, atol=1e-9)
