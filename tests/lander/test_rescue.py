import numpy as np
import pytest

from benchmarks.rescue import crashes, distance, lands, take_over
from otherwise.engine import InputError, fly, load, reopen, rescue, save, verify
from otherwise.engine.files import ASSETS
from otherwise.engine.worlds.lander.physics import throttles
from otherwise.engine.worlds.lander.pilots import autopilot
from otherwise.engine.worlds.lander.replay import replay


@pytest.fixture(scope="module")
def rescued(sample):
    return rescue(sample("crash"))


def test_a_crash_lands_in_gymnasium_for_less_than_the_autopilot_takes(rescued):
    episode, actions = rescued.episode, rescued.counterfactual["actions"]
    step, theirs = take_over(episode)
    assert rescued.found and lands(episode, actions)
    assert rescued.distance == pytest.approx(distance(episode, actions))
    assert rescued.distance < 0.6 * theirs
    assert step <= rescued.answer.details["point_of_no_return"] < episode.steps


def test_a_bounce_that_only_box2d_knows_is_found(rescued):
    """The flight model's best for this crash costs 35 or more."""
    assert rescued.distance < 23


def test_a_rescue_may_start_long_before_the_point_of_no_return():
    *_, episode = crashes(19, seed=9001)
    explanation = rescue(episode)
    changed = np.flatnonzero((explanation.counterfactual["actions"][:80] != episode.actions[:80]).any(axis=1))
    assert changed[0] < explanation.answer.details["point_of_no_return"] - 80
    assert explanation.distance < 70  # from the last 80 steps alone it takes over 95
    assert lands(episode, explanation.counterfactual["actions"])


def test_a_rescue_is_saved_verified_and_drawn(rescued, tmp_path):
    save(rescued, tmp_path / "rescue.json")
    reopened = reopen(tmp_path / "rescue.json")
    assert verify(reopened) < 1e-9
    drawn = replay(reopened)
    assert (drawn.original.ending, drawn.counterfactual.ending) == ("crashed", "landed")
    assert reopened.to_json()["warning"] is None
    assert drawn.counterfactual.rewards.sum() - drawn.original.rewards.sum() == pytest.approx(rescued.gain)
    details = rescued.answer.details
    assert drawn.original.throttles[-1].any()  # Gymnasium charges nothing for it
    assert drawn.original.fuel - drawn.counterfactual.fuel == pytest.approx(details["gain_split"]["fuel"])


def test_a_flight_of_one_step_is_flown_to_its_landing_however_long_that_takes():
    episode = fly(autopilot, 1, gravity=-0.7, steps=1)
    actions = rescue(episode).counterfactual["actions"]
    assert lands(episode, actions)


def test_a_rescue_obeys_rules_and_limits(sample):
    world = sample("crash")
    explanation = rescue(world, ["y > 0.9 -> recorded", "y < 0.05 and vy > -0.05 -> 0, 0"], thrust_limit=0.9)
    arm = explanation.counterfactual
    assert explanation.found and lands(world.episode, arm["actions"])
    y, vy = arm["observations"][:, [1, 3]].T
    high, settled = np.flatnonzero(y > 0.9), (y < 0.05) & (vy > -0.05)
    np.testing.assert_array_equal(arm["actions"][high], world.episode.actions[high])
    assert settled.any() and not arm["actions"][settled].any()
    assert throttles(arm["actions"][y <= 0.9])[:, 0].max() <= 0.9 + 1e-6


def test_a_landing_that_a_rule_forbids_is_searched_for_again(sample):
    def cancel(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rescue(sample("hard-landing"), "y > 1.3 -> 0, 0", progress=cancel)


def test_a_landing_is_rescued_from_a_thrust_limit(sample):
    explanation = rescue(sample("hard-landing"), thrust_limit=0.8)
    actions = explanation.counterfactual["actions"]
    assert lands(explanation.episode, actions) and throttles(actions)[:, 0].max() <= 0.8 + 1e-6
    assert "breaks your rules or limits" in explanation.summary and "softens" not in explanation.summary


def test_a_hard_landing_is_softened(sample):
    explanation = rescue(sample("hard-landing"), touchdown_speed=0.15)
    speeds = explanation.answer.details["touchdown_speed"]
    assert speeds["counterfactual"] <= 0.15 < speeds["original"]
    assert lands(explanation.episode, explanation.counterfactual["actions"])


@pytest.mark.parametrize(
    ("name", "rules", "reason"),
    [
        ("hard-landing", ["y > 1 -> recorded"], "already"),
        ("hard-landing", [], "already"),
        ("crash", ["y > -9 -> recorded"], "No rescue"),
    ],
)
def test_no_rescue_has_a_reason_and_no_change(sample, name, rules, reason):
    explanation = rescue(sample(name), rules)
    assert reason in explanation.reason and explanation.distance == 0
    np.testing.assert_array_equal(explanation.counterfactual["actions"], explanation.original["actions"])


def test_progress_can_cancel(sample):
    def cancel(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rescue(sample("crash"), progress=cancel)


def test_only_a_lander_can_be_rescued():
    with pytest.raises(InputError, match="there is no rescue"):
        rescue(load(ASSETS / "samples" / "glucose" / "missed-bolus.csv"))
