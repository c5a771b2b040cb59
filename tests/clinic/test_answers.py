import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from otherwise.engine import Edit, File, InputError, ask, explain, open_world, reopen, whatif
from otherwise.engine.clinic.units import MGDL, MMOL
from otherwise.engine.question import Question
from otherwise.engine.saved import to_bytes
from otherwise.engine.worlds.glucose.clinic.alternatives import kinds, rule_costs
from otherwise.engine.worlds.glucose.clinic.hindsight import hindsight
from otherwise.engine.worlds.glucose.clinic.notes import low_warning
from otherwise.engine.worlds.glucose.clinic.sides import sides
from otherwise.engine.worlds.glucose.clinic.tables import before_and_after, to_csv
from otherwise.engine.worlds.glucose.cohort import physiology
from otherwise.engine.worlds.glucose.days import simulate_day

LUNCH = (250, 270)


@pytest.fixture(scope="module")
def missed(sample_world):
    return sample_world("missed-bolus")


def bolus(step, units, **more):
    return Edit(part="bolus", start=step, stop=step + 1, value=units, **more)


def own_what_if(world, edits, window):
    return ask(world, Question(kind="whatif", window=window, edits=edits))


def replayed_mgdl(world, changed):
    """The whole recording simulated from its start, with no what-if machinery."""
    inputs = changed.carbs_g[:-1], changed.basal_u_per_h[:-1], changed.bolus_u[:-1]
    return simulate_day(physiology(world.patient.label), *inputs, changed.step_min, 0).true_mgdl


@pytest.mark.parametrize(
    "asked",
    [
        {"max_edits": 3},
        {"policy_only": True},
        {"max_edits": 3, "change_boluses": False},
        {"rules": ["glucose < 160 -> basal 0 U/h until horizon"], "max_edits": 3},
        {"rules": ["glucose < 160 -> 1.8 U/h until horizon"]},
    ],
)
def test_boluses_and_basal_add_up_to_the_actions(missed, asked):
    explanation = explain(missed, LUNCH, **asked)
    after = sides(explanation, 0)[1]
    doses = after.basal_u_per_h / 60 + after.bolus_u / 3
    assert doses[:-1] == pytest.approx(explanation.counterfactual["actions"], abs=1e-8)
    assert after.bolus_u.min() >= 0 and after.basal_u_per_h.min() >= 0
    assert np.flatnonzero(after.governed).tolist() == explanation.to_json()["governed"]
    if not asked.get("change_boluses", True):
        assert after.bolus_u == pytest.approx(sides(explanation, 0)[0].bolus_u, abs=1e-8)


def test_a_scaled_basal_is_drawn_as_basal_under_a_bolus_too(missed):
    before, after = sides(whatif(missed, (370, 400), scale_basal=0.5), 370)
    assert after.bolus_u == pytest.approx(before.bolus_u, abs=1e-8)
    assert after.basal_u_per_h[:30] == pytest.approx(before.basal_u_per_h[:30] / 2)


def test_own_changes_match_a_simulation_from_the_start(missed):
    changes = [
        bolus(245, 4),
        Edit(part="meal", start=250, stop=251, value=50, shift=10),
        bolus(380, 5, shift=-10),
        Edit(part="basal", start=300, stop=320, value=0),
    ]
    own = own_what_if(missed, changes, LUNCH)
    inputs = {name: getattr(missed.episode, name).copy() for name in ("bolus_u", "basal_u_per_h", "carbs_g")}
    inputs["bolus_u"][[245, 370, 380]], inputs["carbs_g"][[250, 260]] = (4, 5, 0), (0, 50)
    inputs["basal_u_per_h"][300:320] = 0
    changed = replace(missed.episode, **inputs)
    after = sides(own, 0)[1]
    rows = slice(len(after.times))
    assert after.glucose_mgdl == pytest.approx(replayed_mgdl(missed, changed)[rows], abs=0.02)
    for name in ("bolus_u", "basal_u_per_h", "carbs_g"):
        assert getattr(after, name) == pytest.approx(getattr(changed, name)[rows], abs=1e-8)
    assert own.summary.startswith(
        "A bolus of 4 U at 12:15; no meal at 12:30 in place of 80 g; a meal of 50 g at 13:00; "
        "basal suspended from 15:00 to 16:00; a bolus of 5 U at 18:30; no bolus at 19:00 in place of 6 U: "
    )
    assert reopen(File("own.json", to_bytes(own))).question.edits == tuple(changes)


@pytest.mark.parametrize(
    "change",
    [
        {"part": "bolus", "start": 250, "stop": 251, "value": -1},
        {"part": "meal", "start": 250, "stop": 251, "value": 450},
        {"part": "basal", "start": 640, "stop": 649, "value": 1},
        {"part": "bolus", "start": 1, "stop": 2, "value": np.nan},
        {"part": "exercise", "start": 1, "stop": 2, "value": 1},
    ],
)
def test_impossible_changes_are_refused(missed, change):
    with pytest.raises(InputError):
        explain(missed, kind="whatif", edits=[change])


def test_a_what_if_that_causes_a_low_says_where(missed):
    assert low_warning(own_what_if(missed, [bolus(250, 5)], LUNCH)) is None
    own = own_what_if(missed, [bolus(250, 30)], LUNCH)
    lowest = own.counterfactual["glucose"].min()
    assert low_warning(own).startswith(f"This causes a low: glucose falls to {lowest:.0f} mg/dL at ")


def test_the_table_and_the_csv_hold_the_answers_numbers(missed):
    explanation = explain(missed, LUNCH, max_edits=3)
    glucose, table = explanation.counterfactual["glucose"], before_and_after(explanation, MGDL)
    assert table["Lowest"]["After"] == f"{glucose[251:].min():.0f} mg/dL"
    before_u, after_u = (float(text.removesuffix(" U")) for text in table["Total insulin"].values())
    assert after_u - before_u == pytest.approx(explanation.answer.details["added_u"], abs=0.011)
    rows = pd.read_csv(io.StringIO(to_csv(explanation, MMOL)))
    assert rows["counterfactual_glucose_mmol"].to_numpy() == pytest.approx(
        glucose[rows["step"]] / 18.016, abs=0.006
    )


def test_a_late_bolus_that_is_large_enough_needs_no_more(sample_world):
    assert list(kinds(sample_world("late-bolus"), Question(window=(370, 390), max_edits=3))) == [
        "Earlier",
        "Basal",
    ]


def test_a_small_late_bolus_has_three_kinds_of_answer(sample_world):
    late = sample_world("late-bolus")
    small = replace(late.episode, bolus_u=0.6 * late.episode.bolus_u)
    world = open_world(replace(small, true_mgdl=replayed_mgdl(late, small)))
    answers = kinds(world, Question(window=(370, 390), max_edits=3))
    assert list(answers) == ["Earlier", "More", "Basal"]
    assert answers["Earlier"].answer.details["added_u"] <= 1e-3 < answers["More"].answer.details["added_u"]
    assert {edit["kind"] for edit in answers["Basal"].to_json()["edits"]} == {"temp_basal"}


def test_only_the_rule_that_binds_costs(missed):
    idle, binding = "glucose < 50 -> 0", "hour < 13.2 -> recorded"
    costs = {
        c.question.rules: c.lost
        for c in rule_costs(missed, explain(missed, LUNCH, [idle, binding], max_edits=3))
    }
    assert costs[idle,] == pytest.approx(0, abs=0.005)
    assert costs[binding,] > 0.03
    assert costs[idle, binding] == pytest.approx(costs[binding,], abs=0.005)


def test_hindsight_tells_a_sturdy_answer_from_one_at_the_guards_edge(missed):
    explanation = explain(missed, LUNCH, max_edits=3)
    sturdy = hindsight(missed, explanation.choose(0), draws=12)
    assert (sturdy.helps, sturdy.safe) == (12, 12)
    largest_safe = max(
        u for u in np.arange(8, 20, 0.25) if own_what_if(missed, [bolus(250, u)], LUNCH).answer.safe
    )
    edge = own_what_if(missed, [bolus(250, largest_safe)], LUNCH)
    assert 0 < hindsight(missed, edge, draws=12).safe < 12
