"""Pump and person react in the twin as they do in the virtual clinic, which shares no code with it."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from clinic.cohorts import Visitor
from clinic.diary import DAY, HOUR
from clinic.people import LEAD
from clinic.physiology import Model
from clinic.pumps import Device

from benchmarks import safety
from otherwise import engine
from otherwise.engine.figures import svg
from otherwise.engine.files import ASSETS
from otherwise.engine.saved import reopen
from otherwise.engine.worlds.glucose import words
from otherwise.engine.worlds.glucose.clinic.notes import CLOSED_LOOP, caveats
from otherwise.engine.worlds.glucose.figures.comparison import comparison_figure
from otherwise.engine.worlds.glucose.figures.doses import REACTING
from otherwise.engine.worlds.glucose.reactions import corrections
from otherwise.engine.worlds.glucose.reactions.pump import learn_pump
from otherwise.engine.worlds.glucose.reactions.signals import Signals


@cache
def life(device, days=6):
    return Visitor(True, Model.PADOVA, device, 0).person().live(days, 0)


@pytest.fixture(scope="module")
def loop():
    return engine.open_world(life(Device.PROJECTING).episode())


@pytest.fixture(scope="module")
def meals(loop):
    episode = loop.episode
    large = np.flatnonzero(episode.bolus_u[:-DAY] > 0.4 * episode.bolus_u.max()).tolist()
    return [step for step in large if not loop.patient.obstacle(step, step + 1)]


@pytest.fixture(scope="module")
def larger(loop, meals):
    return engine.whatif(loop, (meals[2], meals[2] + 1), scale_bolus=1.5)


@pytest.mark.parametrize(
    "device", [Device.PENS, Device.PUMP, Device.PROJECTING, Device.PID, Device.MICROBOLUS]
)
def test_a_closed_loop_is_told_from_its_doses_alone(device):
    pump = learn_pump(Signals(life(device).episode()))
    assert (pump is not None) == (device >= Device.PROJECTING)
    assert pump is None or pump.explained > max(pump.explained_by_clock, 0.5)


def test_a_basal_that_varies_for_no_reason_is_no_closed_loop():
    episode = life(Device.PROJECTING).episode()
    shuffled = np.random.default_rng(0).permutation(episode.basal_u_per_h.reshape(-1, HOUR)).ravel()
    assert learn_pump(Signals(replace(episode, basal_u_per_h=shuffled))) is None


def test_the_glucose_at_which_someone_corrects_is_learnt():
    person = life(Device.PUMP).person
    eager = person.responses._replace(correct_mgdl=165.0, correct_chance=1.0, asleep_correcting=1.0)
    signals = Signals(replace(person, responses=eager, step_min=5).live(14, 0).episode())
    alone = (signals.bolus_u > 0) & (signals.covered_g == 0)
    rules, _ = corrections.learn_rule(signals, alone, corrections.PERSON, 40, 3, np.random.default_rng(0))
    assert rules["over_mgdl"][0] == pytest.approx(165, abs=10)


def test_reactions_bring_a_closed_loops_what_ifs_near_the_truth(loop, meals):
    lived, errors = life(Device.PROJECTING), {None: [], "recorded": []}
    for step in meals:
        plan, start = lived.plan.copy(), LEAD + step
        plan["bolus_scale"][start] = 1.3
        true = (
            lived.otherwise(plan, start, start + 8 * HOUR)["glucose"] - lived.record["glucose"][start:][:96]
        )
        for after, found in errors.items():
            asked = engine.whatif(loop, (step, step + 1), scale_bolus=1.3, after=after)
            shown = (asked.counterfactual["glucose"] - asked.original["glucose"])[step:][:96]
            found.append(np.sqrt(np.nansum((shown - true) ** 2)) / np.linalg.norm(true))
    assert np.median(errors[None]) < 0.5 < 1 < np.median(errors["recorded"])


def test_a_weight_changes_nothing_in_an_untidy_log(loop, larger):
    weighed = engine.ask(engine.open_world(replace(loop.episode, weight_kg=45)), larger.question)
    for name in ("glucose", "glucose_low"):
        assert np.array_equal(weighed.counterfactual[name], larger.counterfactual[name], equal_nan=True)


def test_a_body_recovers_from_a_dose_that_empties_it(loop, meals):
    start = meals[0]
    overdose = engine.Edit(part="bolus", start=start, stop=start + HOUR, value=25)
    asked = engine.ask(
        loop, engine.Question(kind="whatif", window=(start, start + 3 * DAY), edits=(overdose,))
    )
    glucose = asked.counterfactual["glucose"][start:]
    assert np.nanmin(glucose[:DAY]) < 5 and np.nanmedian(glucose[2 * DAY :]) > 100


def test_with_no_change_nobody_reacts(loop):
    asked = engine.whatif(loop)
    assert not asked.counterfactual["reactions"].any()
    for name in ("glucose", "glucose_low", "glucose_high", "actions"):
        assert np.array_equal(asked.counterfactual[name], asked.original[name], equal_nan=True)


def test_reactions_cost_no_distance_and_take_no_more_than_was_given(loop, larger):
    assert larger.distance == engine.ask(loop, larger.question.but(after="recorded")).distance
    arm = larger.counterfactual
    assert (arm["parts"] + arm["reactions"])[:, :2].min() >= -1e-12


def test_the_words_the_chart_and_the_json_tell_the_same_reactions(larger):
    printed = larger.to_json()
    held_u, more_u = -sum(printed["reactions"]["basal_u"]), sum(printed["reactions"]["bolus_u"])
    delivered_u = 5 * np.sum(larger.counterfactual["actions"] - larger.original["actions"])
    assert delivered_u == pytest.approx(printed["added_u"] - held_u + more_u)
    assert f"the pump would have held back {held_u:.1f} U" in printed["summary"]
    assert any("held back" in note for note in words.footnotes(larger))
    drawn = svg.to_svg(comparison_figure(larger))
    assert REACTING in drawn


def test_a_closed_loop_that_is_replayed_says_so(loop, larger):
    assert CLOSED_LOOP not in caveats(larger)
    assert CLOSED_LOOP in caveats(engine.ask(loop, larger.question.but(after="recorded")))


def test_reactions_are_saved(larger, tmp_path):
    engine.save(larger, tmp_path / "saved.json")
    assert reopen(tmp_path / "saved.json").summary == larger.summary


def test_no_reaction_gives_insulin_where_a_rule_forbids_it(loop, meals):
    asked = engine.whatif(
        loop, (meals[2], meals[2] + 1), scale_bolus=0.3, rules="glucose > 130 -> 0 until horizon"
    )
    ruled = asked.to_json()["governed"]
    assert len(ruled) > HOUR and asked.counterfactual["reactions"].any()
    assert not asked.counterfactual["actions"][ruled].any()


def test_a_low_that_a_snack_stops_still_counts(loop, meals):
    asked = engine.whatif(loop, (meals[2], meals[2] + 1), scale_bolus=5)
    assert asked.counterfactual["reactions"][:, 2].sum() > 10
    assert not asked.answer.safe and "eaten for lows" in asked.summary
    assert re.search(r">\+\d+ g<", svg.to_svg(comparison_figure(asked)))


def test_lows_get_answers_though_everyone_reacts():
    world = engine.open_world(ASSETS / "samples" / "glucose" / "pens.csv")
    asked = [(engine.ask(world, question), low) for question, low in safety.questions(world, 2) if low]
    assert [answer.found for answer, _ in asked] == [True, True]
    assert not [lapse for answer, low in asked for lapse in safety.lapses(world, answer, low)]


def test_no_snack_is_taken_from_a_low_that_nobody_treated(loop, meals):
    start, glucose = meals[2], loop.episode.sensor_mgdl.copy()
    glucose[start + 2 * HOUR : start + 5 * HOUR] = 50
    world = engine.open_world(replace(loop.episode, sensor_mgdl=glucose))
    eased = engine.whatif(world, (start, start + 1), scale_bolus=0).counterfactual
    low = slice(start + 2 * HOUR, start + 4 * HOUR)
    assert not eased["reactions"][low, 2].any() and eased["glucose"][low].max() > 70


@pytest.mark.parametrize("who", ["agent", "loop"])
def test_a_simulators_table_is_handed_over_and_simglucose_agrees(who):
    world = engine.open_world(ASSETS / "samples" / "glucose" / "missed-bolus.csv")
    asked = engine.whatif(world, (250, 270), scale_basal=2, after=who)
    assert asked.distance == engine.whatif(world, (250, 270), scale_basal=2).distance
    more_u = 3 * np.sum((asked.counterfactual["actions"] - asked.original["actions"])[270:])
    assert abs(more_u) > 0.5 and f"takes over, and gives {abs(more_u):.1f} U" in asked.summary
    assert max(np.abs(difference).max() for difference in world.differences(asked)) < world.tolerance


def test_nobody_is_said_to_take_over_where_nothing_was_found(loop):
    answer = engine.explain(loop, (60, 72), after="agent", max_distance=1e-6, max_added_u=0, low_weight=10)
    assert not answer.found and "takes over" not in answer.summary


def test_an_agent_that_is_given_goes_on_by_default():
    path = ASSETS / "samples" / "glucose" / "missed-bolus.csv"
    asked = engine.explain(path, (250, 270), agent=lambda seen: seen[:, :1] / 10_000, guard=False)
    arm = asked.counterfactual
    assert asked.found and arm["actions"][270:] == pytest.approx(arm["sensor"][270:-1] / 10_000, rel=1e-5)
    with pytest.raises(engine.InputError, match="nobody reacts"):
        engine.explain(path, (250, 270), after="reactions")
