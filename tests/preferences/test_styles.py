from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from benchmarks.preferences_styles import placed_right
from otherwise.engine import RemoveAction, intervene, recover_preferences
from otherwise.engine.preferences import summary
from otherwise.engine.preferences.adequacy import misfit
from otherwise.engine.preferences.examples import known_styles, park_walkers, serial_readers, simulate
from otherwise.engine.preferences.figures import policy_map
from otherwise.engine.preferences.outcomes import Undetermined
from otherwise.engine.preferences.panel import Choices, panel_without_problem
from otherwise.engine.preferences.problem import numbered
from otherwise.engine.preferences.styles import _rates, situations, styles

READERS = serial_readers()


@pytest.fixture(scope="module")
def dosing():
    example = known_styles("glucose")
    return example, recover_preferences(example.panel)


def coins(chances, tosses, rng):
    """One state, in which each individual takes action 1 with their own chance."""
    who = np.arange(len(chances)).repeat(tosses)
    rows = Choices(who, 0 * who, (rng.random(len(who)) < np.asarray(chances)[who]) * 1, 0 * who)
    return panel_without_problem("coins", numbered(len(chances)), rows, ("here",), ("no", "yes"), rows.state)


def test_the_dosing_example_places_people_right_and_names_their_true_habits(dosing):
    example, found = dosing
    assert placed_right(example.true_segment, found.segment) >= 0.9
    truths = [np.bincount(example.true_segment[found.segment == k]).argmax() for k in range(3)]
    by_truth = [styles(found)[k] for k in np.argsort(truths)]  # corrects, misses, steers
    assert [style.name for style in by_truth] == [
        "Corrections of highs",
        "Meals without a bolus",
        "Basal turned up",
    ]
    assert by_truth[0].sentence.startswith("With glucose high and rising, they give a small bolus")
    assert by_truth[1].results["Time in range"] < by_truth[0].results["Time in range"] - 0.1


def test_every_count_is_that_of_the_members_own_rows(dosing):
    _, found = dosing
    rows, problem = found.panel.choices, found.panel.problem
    assert len({situation.state for situation in situations(found)}) == 3
    for situation in situations(found):
        there = rows.state == problem.state_names.index(situation.state)
        for style, rate in zip(styles(found), situation.rates, strict=True):
            own = there & np.isin(np.array(found.panel.ids)[rows.individual], style.members)
            chosen = rows.action[own] == problem.action_names.index(situation.action)
            assert (rate.chosen, rate.of) == (chosen.sum(), own.sum())
        assert max(rate.low for rate in situation.rates) > min(rate.high for rate in situation.rates)


def test_an_intervention_on_recordings_carries_its_limit(dosing):
    for found, binned in ((dosing[1], True), (recover_preferences(READERS.panel, 1), False)):
        asked = [(change := RemoveAction(0), intervene(found, change))]
        for told in (summary.as_text(found, asked), summary.as_object(found, asked)["warning"]):
            assert ("no forecast" in str(told)) == binned


def test_a_state_that_only_others_visited_shows_no_habit(dosing):
    _, found = dosing
    segment = next(k for k, own in enumerate(found.visits) if (found.panel.visits[own == 0] > 0).any())
    *_, numbers, blanks = policy_map(found, segment)["data"]
    assert blanks["text"].count("never visited") == np.sum(found.visits[segment] == 0)
    assert set(-np.asarray(numbers["y"])) == set(np.flatnonzero(found.visits[segment] >= 5))


def test_one_individuals_interval_is_wilsons():
    rate = _rates(coins([0.3], 40, np.random.default_rng(0)), np.ones(1, bool)).at(1)
    wilson = binomtest(rate.chosen, 40).proportion_ci(method="wilson")
    assert (rate.low, rate.high) == pytest.approx(wilson, abs=1e-4)


def test_intervals_hold_the_truth_when_individuals_differ():
    rng = np.random.default_rng(0)
    rates = [_rates(coins(rng.beta(2, 3, 15), 200, rng), np.ones(15, bool)).at(1) for _ in range(150)]
    assert 0.88 < np.mean([rate.low < 0.4 < rate.high for rate in rates]) < 0.99


def test_segments_that_do_not_differ_get_no_habit():
    found = recover_preferences(coins([0.5] * 8, 10, np.random.default_rng(0)), 2)
    assert not situations(found)
    assert {style.name for style in styles(found)} <= {"No clear habit", "Nobody", "Everyone"}


def test_a_few_alike_individuals_are_seldom_split():
    problem, reward = replace(READERS.panel.problem, features=None), READERS.true_reward[:1]
    panels = (simulate(problem, reward, np.ones(1), 8, 60, 6, seed).panel for seed in range(200, 220))
    assert sum(len(recover_preferences(panel).shares) > 1 for panel in panels) <= 2


@pytest.mark.parametrize(
    ("chances", "segments", "why"),
    [
        ([0.1, 0.9, 0.9], None, "it takes at least 4 individuals to tell two apart, and the data has 3"),
        ([0.5] * 8, None, "a second did not predict"),
        ([0.1, 0.9] * 4, None, "better than 1, and 3 add nothing clear. Among 8 individuals"),
        ([0.1, 0.9] * 2, None, "are the most allowed"),
        ([0.5] * 8, 2, "2 segments, as you asked"),
    ],
)
def test_the_number_of_segments_has_its_reason(chances, segments, why):
    panel = coins(chances, 100, np.random.default_rng(0))
    assert why in summary.why_so_many(recover_preferences(panel, segments))


def test_a_form_that_cannot_make_the_choices_gives_no_welfare():
    flights = known_styles("lander").panel
    refusal = intervene(recover_preferences(flights.with_state_only_reward(), 1), RemoveAction("Coast"))
    assert isinstance(refusal, Undetermined) and "does not fit" in refusal.reason


@pytest.mark.parametrize("individuals", [4, 40, 4000])
def test_the_true_form_fits_at_any_size(individuals):
    walkers = park_walkers()
    panel = simulate(walkers.panel.problem, walkers.true_reward, np.ones(1), individuals, 40).panel
    assert misfit(recover_preferences(panel, 1)) is None
