import numpy as np
import pandas as pd
import pytest

from benchmarks.paper_protocol import ceiling
from benchmarks.paper_protocol.scoring import Examiner, chosen, scored
from benchmarks.paper_protocol.setting import KINDS, SUBJECTS, setting_of
from benchmarks.paper_protocol.window import Result
from otherwise.engine.counterfactual.policy import shipped_policy


@pytest.fixture(params=SUBJECTS, ids="-".join)
def setting(request, outside_data):
    return setting_of(*request.param, outside_data / "paper")


def test_recorded_actions_give_the_recorded_returns(setting, outside_data):
    recorded = pd.read_csv(outside_data / "paper" / "replayed.csv", index_col="window").recorded_return
    assert len(setting.test) == {"diabetes": 18, "lander": 12}[setting.domain]
    for window in setting.test:
        assert window.recorded_return == pytest.approx(recorded[window.name], abs=1e-3)


def test_the_authors_actions_give_their_replayed_gain_and_distance(setting, outside_data):
    steps = pd.read_csv(outside_data / "paper" / f"{setting.domain}_counterfactual_steps.csv")
    rollouts = steps[steps.method == "P1"].groupby(["window", "rollout"])
    replayed = pd.read_csv(outside_data / "paper" / "replayed.csv", index_col="window")
    for window in setting.test:
        theirs = replayed.loc[window.name]
        actions = rollouts.get_group((window.name, theirs.rollout)).filter(["action", "main", "side"])
        result = window.replay(actions.to_numpy(float))
        assert (result.gain, result.distance) == pytest.approx((theirs.gain, theirs.distance), abs=2e-3)


def test_no_test_window_is_a_train_window(setting):
    starts = {window.observation.tobytes() for window in setting.test}
    assert not any(window.observation.tobytes() in starts for window in setting.train)


@pytest.mark.parametrize("domain", KINDS)
def test_practice_windows_are_of_the_training_subjects(domain):
    setting = setting_of(domain, "multi", None)
    practised, tested = ({w.subject for w in ws} for ws in (setting.record("practice", 6), setting.test))
    assert len(practised) == len(tested) == 3
    assert not practised & tested


@pytest.mark.parametrize("domain", KINDS)
def test_the_engine_agrees_with_the_replay_and_the_control_scores_nothing(domain):
    setting = setting_of(domain, "multi", None)
    policy = shipped_policy(setting.kind.world_name)
    by_first_signal = sorted(setting.train, key=lambda window: window.observation[0])
    windows = by_first_signal[0], by_first_signal[-1]
    rows = pd.concat(pd.DataFrame(Examiner(setting, window, policy).rows()).T for window in windows)
    assert rows.loc["P1"].improved.any()
    assert rows.loc["control"].best_gain.tolist() == [0, 0]
    assert rows.replay_error.max() < 1e-3
    assert rows.breaches.sum() == 0


def test_the_checks_catch_a_broken_rule_and_an_overdose():
    window = next(w for w in setting_of("diabetes", "multi", None).train if w.observation[0] < 100)
    fixed = np.full((20, 1), 0.03)
    assert window.obeys(fixed, lambda _: 0.03)
    assert not window.obeys(0 * fixed, lambda _: 0.03)
    assert window.deepens_a_low(50 * fixed)
    assert not window.deepens_a_low(0 * fixed)


def test_the_brute_force_finds_what_its_plans_gain_in_the_replay(monkeypatch):
    monkeypatch.setattr(ceiling, "AMOUNTS", 2)
    window = max(setting_of("diabetes", "multi", None).train, key=lambda w: w.observation[0])
    plans = ceiling.plans(window)[..., None]
    gains = np.array([window.replay(plan).gain for plan in plans])
    safe = [not window.deepens_a_low(plan) for plan in plans]
    assert ceiling.best_gains(window) == pytest.approx((gains.max(), gains[safe].max()), abs=1e-3)
    assert gains.max() > gains[safe].max()


def test_the_kernel_earns_what_simglucose_does():
    window = max(setting_of("diabetes", "multi", None).train, key=lambda w: abs(w.observation[0] - 125))
    doses = np.linspace(1.5, 0, 12)[:, None]
    assert window.earned(doses) == pytest.approx(window.earned(doses, stock=True), abs=1e-4)


def test_rho_adv_compares_the_nearest_positive_rollouts():
    assert chosen([Result(9, 3), Result(1, 2), Result(2, 2), Result(-1, 1)]) == Result(2, 2)
    setting = setting_of("lander", "multi", None)
    window = next(w for w in setting.train if setting.baseline[w.name].gain > 0)
    theirs = setting.baseline[window.name]
    rollouts = ([Result(share * theirs.gain, theirs.distance)] for share in (2, 0.5, -1))
    advantages = [scored(setting, window, results)["advantage"] for results in rollouts]
    np.testing.assert_equal(advantages, [1, 0, np.nan])
