"""Answers for the return of a window: in the air, at the ground, and under other settings."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from otherwise import engine
from otherwise.engine import InputError, Question, open_world, verify
from otherwise.engine.worlds.lander.flight import Result
from otherwise.engine.worlds.lander.physics import HULL_M, throttles
from otherwise.engine.worlds.lander.replay import replay

explain, override = (partial(ask, goal="paper") for ask in (engine.explain, engine.override))


def assert_true_to(stock, explanation, **world):
    """Every point of the frontier, against Gymnasium."""
    start, stop = explanation.window
    seed = explanation.episode.seed
    before = stock(seed, explanation.original["actions"], **world)[1][start:stop].sum()
    for point in range(len(explanation.frontier)):
        shown = explanation.choose(point)
        observations, rewards = stock(seed, shown.counterfactual["actions"], **world)
        np.testing.assert_array_equal(shown.counterfactual["observations"], observations)
        assert shown.gain == pytest.approx(rewards[start:stop].sum() - before)
        assert sum(shown.answer.details["gain_split"].values()) == pytest.approx(shown.gain)


@pytest.mark.parametrize(
    ("name", "window"), [("near-miss", (50, 70)), ("hard-landing", (75, 95)), ("near-miss", (100, 120))]
)
def test_answers_are_true_in_the_air_at_touchdown_and_at_the_end(sample, stock, name, window):
    explanation = explain(sample(name), window)
    assert explanation.found and explanation.gain > 1
    assert_true_to(stock, explanation)


def test_a_change_between_two_off_commands_is_never_an_answer(sample):
    explanation = explain(sample("ppo-agent"), (30, 50))
    recorded = explanation.original["actions"][30:50]
    for point in explanation.frontier:
        changed = point.tail["actions"][:20] != recorded
        assert changed.any()
        assert (throttles(point.tail["actions"][:20]) != throttles(recorded))[changed].all()


def test_commands_recorded_beyond_their_range_are_kept(sample):
    episode = sample("near-miss").episode
    world = open_world(
        replace(episode, actions=np.where(np.abs(episode.actions) == 1, 3, 1) * episode.actions)
    )
    problem = world.problem(Question(), (0, 100))
    assert world.record.exact and np.abs(problem.recorded).max() == 3
    np.testing.assert_array_equal(problem.project(problem.unchanged()), problem.unchanged())


def test_a_rules_value_is_applied_as_written(sample):
    explanation = explain(sample("hard-landing"), (10, 30), "y > 0 -> -0.3, 0.2")
    assert explanation.counterfactual["actions"][10:30].tolist() == [[-0.3, 0.2]] * 20


@pytest.mark.parametrize("rule", ["y > 0 -> 1", "y > 0 -> 2, 0", "y > 0 -> basal 0, 0", "y > 0 -> 0 u, 0"])
def test_a_rule_needs_two_commands_in_range(sample, rule):
    with pytest.raises(InputError, match="main and side"):
        explain(sample("near-miss"), (0, 20), rule)


def test_a_new_crash_in_the_window_is_unsafe_and_ends_the_arm(sample):
    explanation = override(sample("hard-landing"), (40, 140), main=0)
    assert not explanation.answer.safe and "crashes" in explanation.summary
    rewards = explanation.counterfactual["rewards"]
    assert rewards[-1] == -100 and len(rewards) < 140
    assert verify(explanation) < 1e-9


def test_a_landing_that_becomes_a_crash_is_told_and_a_pilot_can_resume(sample):
    explanation = override(sample("wasteful-hover"), (30, 40), side=1)
    assert explanation.answer.details["becomes_crash"] and "Warning" in explanation.summary
    assert replay(explanation).counterfactual.lost
    for pilot in ("autopilot", "agent"):
        resumed = override(sample("wasteful-hover"), (30, 40), side=1, after=pilot)
        assert replay(resumed).counterfactual.ending.startswith("landed") and "crash" not in resumed.summary


def test_a_gain_in_the_window_never_hides_a_worse_flight(sample):
    explanation = explain(sample("hard-landing"), (50, 70), "abs(vx) < 0.18 -> recorded")
    assert "the reward in the window rises" in explanation.summary
    assert explanation.found and not explanation.to_json()["better"]
    assert "lands beside the pad, where the recording lands on the pad" in explanation.summary

    flights = replay(steered := explain(sample("hard-landing"), (30, 60), after="autopilot"))
    before, after = flights.original.rewards.sum(), flights.counterfactual.rewards.sum()
    assert flights.counterfactual.ending == "landed"
    assert f"the whole flight's return falls from {before:.1f} to {after:.1f}" in steered.summary


@pytest.mark.parametrize(
    ("before", "after", "better"),
    [
        (("landed", 250), ("landed", 260), True),
        (("landed", 250), ("landed", 250.01), False),
        (("landed", 250), ("landed off the pad", 300), False),
        (("crashed", -200), ("crashed", 50), False),
        (("crashed", -200), ("landed off the pad", 150), True),
        (("unfinished", 120), ("landed", 100), False),
    ],
)
def test_a_better_flight_is_no_wreck_and_is_worse_in_neither_ending_nor_return(before, after, better):
    assert Result(*after).better_than(Result(*before)) is better


def test_a_crashed_hull_is_drawn_on_the_terrain(sample):
    drawn = replay(override(sample("near-miss"), (0, 1)))
    x, y, angle = drawn.original.poses[-1, 0]
    corners = complex(x, y) + HULL_M @ [1, 1j] * np.exp(1j * angle)
    assert np.min(corners.imag - np.interp(corners.real, *drawn.record.launch.terrain_m.T)) == pytest.approx(
        0, abs=0.05
    )


@pytest.mark.parametrize(
    ("settings", "world"),
    [
        ({"gravity": -6}, {"gravity": -6}),
        ({"wind_power": 9}, {"enable_wind": True, "wind_power": 9, "turbulence_power": 0}),
    ],
)
def test_another_world_is_gymnasiums(sample, stock, settings, world):
    explanation = explain(sample("hard-landing"), (20, 40), **settings)
    assert explanation.found and verify(explanation) < 1e-9
    assert_true_to(stock, explanation, **world)


def test_an_action_taken_away_is_not_used(sample):
    world = sample("hard-landing")
    free, bound = (
        explain(world, (5, 25), **limits) for limits in ({}, {"dead_engine": "right", "thrust_limit": 0.7})
    )
    assert (throttles(free.frontier[-1].tail["actions"][:20]).max(axis=0) > [0.7, 0]).all()
    assert bound.found
    for point in bound.frontier:
        assert (throttles(point.tail["actions"]).max(axis=0) <= [0.7 + 1e-6, 0]).all()


def test_another_goal_is_solved_again(sample):
    def best(**goal):
        return explain(sample("near-miss"), (95, 113), max_distance=6, **goal).answer

    usual = best()
    assert best(fuel_price=30).details["fuel"]["counterfactual"] < usual.details["fuel"]["counterfactual"]
    landing = partial(explain, sample("hard-landing"), (60, 80), max_distance=6, after="autopilot")
    ends = [landing(**goal).answer.tail["observations"][20] for goal in ({"touchdown_speed": 0.1}, {})]
    assert np.hypot(*ends[0][2:4]) < np.hypot(*ends[1][2:4])


def test_the_window_for_a_softer_touchdown_ends_at_the_touchdown(sample):
    world = sample("hard-landing")
    explanation = explain(world, touchdown_speed=0.2)
    assert explanation.found and explanation.window[1] == world.record.flight.touchdown


@pytest.mark.parametrize("window", [(20, 40), (75, 95)])
def test_few_edits_are_few_steps(sample, window):
    explanation = explain(sample("hard-landing"), window, max_edits=2)
    assert explanation.found
    for point in explanation.frontier:
        changed = point.tail["actions"][:20] != explanation.original["actions"][slice(*window)]
        assert changed.any(axis=1).sum() <= 2
