from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.preferences import TARGETS, score
from otherwise.engine import (
    InputError,
    Misfire,
    RemoveAction,
    ShiftPayoff,
    bootstrap,
    intervene,
    read_panel,
    recover_preferences,
)
from otherwise.engine.preferences import solving
from otherwise.engine.preferences.examples import park_walkers, serial_readers, simulate
from otherwise.engine.preferences.outcomes import Outcome, Undetermined

READERS = serial_readers()
PROBLEM = READERS.panel.problem
FOUND = recover_preferences(READERS.panel, 2)
SHIFT, MISFIRE, REMOVAL = ShiftPayoff(0.5, "Read"), Misfire("Wait", "Quit", 0.5), RemoveAction("Wait")


def with_problem(panel, **changes):
    return replace(panel, problem=replace(panel.problem, **changes))


@given(st.integers(0, 1000))
def test_shaping_leaves_types_a_and_c_unchanged_and_moves_type_b(seed):
    potential = np.random.default_rng(seed).normal(0, 3, PROBLEM.states) * PROBLEM.live
    shaping = PROBLEM.discount * (PROBLEM.transitions @ potential).T - potential[:, None]
    shaped = replace(FOUND, reward=FOUND.reward + shaping)
    for change in (SHIFT, REMOVAL):
        plain, other = intervene(FOUND, change), intervene(shaped, change)
        assert np.allclose(plain.after.policy, other.after.policy, atol=1e-7)
        assert np.allclose(plain.welfare_change, other.welfare_change, atol=1e-7)
    assert abs(intervene(FOUND, MISFIRE).after.policy - intervene(shaped, MISFIRE).after.policy).max() > 0.02


@pytest.mark.parametrize("features", [None, np.eye(33).reshape(11, 3, 33)], ids=["table", "a feature a cell"])
def test_the_anchor_pins_type_b(features):
    panel = simulate(PROBLEM, READERS.true_reward[:1], np.ones(1), 40_000, 60).panel
    loose = recover_preferences(with_problem(panel, features=features, exit_action=None), 1)
    assert isinstance(intervene(loose, MISFIRE), Undetermined)
    assert isinstance(intervene(loose, SHIFT), Outcome) and isinstance(intervene(loose, REMOVAL), Outcome)

    pinned = recover_preferences(loose.panel.anchored("Quit"), 1)
    regret = intervene(pinned, Misfire("Wait", "Read", 0.9), READERS.true_reward[:1]).regret
    assert regret.resolved[0] < 0.002 and regret.frozen[0] > 0.05


def test_a_state_only_reward_determines_type_b():
    walkers = park_walkers()
    found = recover_preferences(walkers.panel.with_state_only_reward(), 1)
    regret = intervene(found, Misfire("North", "South", 0.8), walkers.true_reward).regret
    assert regret.resolved[0] < regret.frozen[0] / 10


@pytest.mark.parametrize("change", [ShiftPayoff(0), Misfire("Wait", "Quit", 0)])
def test_no_change_in_no_change_out(change):
    outcome = intervene(FOUND, change)
    assert np.allclose([outcome.welfare_change, outcome.policy_distance], 0, atol=1e-7)


@pytest.mark.parametrize("change", [ShiftPayoff(3.0), SHIFT, MISFIRE, REMOVAL])
def test_anchored_rewards_stay_at_zero(change):
    assert not change.apply(PROBLEM)[1][~PROBLEM.unanchored].any()
    assert np.allclose(intervene(FOUND, change).after.value[:, -1], np.log(3) / (1 - PROBLEM.discount))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (ShiftPayoff(1, "Quit"), "Quit is the anchor"),
        (RemoveAction(2), "Quit is the anchor"),
        (RemoveAction("Sleep"), "no action Sleep; the actions are Read, Wait, Quit"),
        (ShiftPayoff(np.nan), "must lie between"),
        (ShiftPayoff(np.ones(3)), "states x actions"),
        (Misfire(0, 1, 30), "must be 0 to 1"),
    ],
)
def test_impossible_interventions_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        intervene(FOUND, change)


@pytest.mark.parametrize("change", [SHIFT, REMOVAL])
def test_a_final_state_need_not_be_named_for_types_a_and_c(change):
    named = with_problem(READERS.panel, features=None)
    unnamed = with_problem(named, exit_action=None, absorbing_state=None)
    one, other = (intervene(recover_preferences(panel, 2), change) for panel in (named, unnamed))
    assert np.allclose(one.welfare_change, other.welfare_change)
    assert np.allclose(one.after.action_shares, other.after.action_shares)


def test_a_removed_action_is_never_taken_and_nobody_gains():
    outcome = intervene(FOUND, REMOVAL)
    assert outcome.after.policy[:, :-1, 1].max() < 1e-100
    assert outcome.welfare_change[0] < outcome.welfare_change[1] < 0  # the patient lose most


def test_action_shares_match_simulated_choices():
    outcome = intervene(FOUND, SHIFT)
    rows = simulate(PROBLEM, FOUND.reward[:1] + SHIFT.apply(PROBLEM)[1], np.ones(1), 20_000, 60).panel.choices
    period = np.arange(len(rows.state)) - np.searchsorted(rows.individual, rows.individual)
    seen = np.bincount(rows.action, PROBLEM.discount**period)
    assert outcome.after.action_shares[0] == pytest.approx(seen / seen.sum(), abs=0.01)


def test_the_true_reward_has_no_regret_in_whichever_order_it_is_given():
    policies = np.stack([solving.solve(PROBLEM, reward) for reward in READERS.true_reward])
    perfect = replace(FOUND, reward=READERS.true_reward, log_policy=policies)
    regret = intervene(perfect, SHIFT, READERS.true_reward[::-1]).regret
    assert np.allclose([regret.resolved, regret.policy_error], 0, atol=1e-7)
    assert regret.frozen.min() > 0.05


def test_intervals_surround_the_estimate():
    outcome = intervene(bootstrap(FOUND, 30), MISFIRE)
    low, high = outcome.intervals["welfare_change"]
    assert np.all((low < outcome.welfare_change) & (outcome.welfare_change < high) & (high < 0))


@pytest.mark.parametrize("polish", [False, True])
@pytest.mark.parametrize("name", ["airl", "airl_het"])
def test_the_published_problems_meet_their_targets(outside_data, name, polish):
    folder = outside_data / "preferences"
    panel = read_panel(folder / f"{name}_panel.csv.gz", folder / f"{name}.npz")
    for figure, values in score(panel, dict(np.load(folder / f"{name}_truth.npz")), polish).items():
        assert np.all(values <= TARGETS.get((name, figure), np.full(3, np.inf)))
