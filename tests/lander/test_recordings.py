"""Recording flights, and rebuilding those that no seed reproduces."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest

from otherwise.engine import (
    InputError,
    Question,
    RecordFlights,
    explain,
    fly,
    load,
    open_world,
    override,
    rescue,
)
from otherwise.engine.worlds.lander.pilots import autopilot


@pytest.mark.parametrize("seed", [None, 99])
def test_a_log_without_its_seed_is_rebuilt_and_never_called_exact(sample, stock, seed):
    true = sample("hard-landing").episode
    world = open_world(replace(true, seed=seed))
    explanation = explain(world, (30, 50), goal="paper")
    details = explanation.answer.details
    assert not details["exact"] and details["reconstruction_error"] > 0 and "Not exact" in explanation.summary
    assert world.record.error_in_flight < 0.01
    np.testing.assert_allclose(explanation.original["observations"][:50], true.observations[:50], atol=1e-9)
    # Noise cannot be inferred where no engine fired, so the true gain is near, and not the same.
    really = (
        stock(true.seed, explanation.counterfactual["actions"])[1][30:50].sum() - true.rewards[30:50].sum()
    )
    assert really > 0.5 * explanation.gain > 0
    unchanged = override(world, (30, 50))
    assert unchanged.gain == 0
    np.testing.assert_array_equal(
        unchanged.counterfactual["observations"], unchanged.original["observations"]
    )


@pytest.mark.parametrize("told", [{"seed": None}, {"enable_wind": False}, {"gravity": -10.0}])
def test_wind_and_gravity_are_inferred(told):
    record = open_world(replace(fly(autopilot, 8, -7.0, (12.0, 1.0), steps=120), **told)).record
    assert not record.exact and record.error_in_flight < 0.03
    assert record.launch.gravity == pytest.approx(-7, abs=0.05)


def test_a_rebuilt_flight_keeps_its_wind_until_another_is_asked_for():
    windy = replace(fly(autopilot, 8, -7.0, (12.0, 1.0), steps=60), seed=None)
    stated, unstated = open_world(windy), open_world(replace(windy, enable_wind=False))

    def under(world, **settings):
        return world.record_under(Question(settings=settings))

    assert not under(stated, wind_power=12, turbulence_power=1).elsewhere
    for world in (stated, unstated):
        assert not under(world, wind_power=0, turbulence_power=0).launch.gusts.any()
        assert under(world, gravity=-5).launch.gusts is world.record.launch.gusts
    assert under(stated, wind_power=0).launch.gusts.any(axis=0).tolist() == [False, True]


def test_a_crash_without_its_seed_is_rescued_with_a_caveat(sample):
    explanation = rescue(replace(sample("near-miss").episode, seed=None))
    assert explanation.found and "Not exact" in explanation.summary
    assert explanation.counterfactual["rewards"][-1] == 100


def test_observations_of_another_flight_carry_no_answer(sample):
    episode = sample("near-miss").episode
    normalised = (episode.observations - episode.observations.mean(axis=0)) * 5 + 1
    for wrong in ({"actions": -episode.actions}, {"observations": normalised}):
        explanation = explain(replace(episode, **wrong), (20, 40))
        assert not explanation.found and "do not follow" in explanation.reason
    with pytest.raises(InputError, match="step 0: x is far beyond"):
        open_world(replace(episode, observations=episode.observations + 1e30))


def test_the_wrapper_records_flights_that_replay_exactly(tmp_path):
    for first_seed in (7, None):
        env = gymnasium.make(
            "LunarLander-v3", continuous=True, gravity=-8.5, enable_wind=True, wind_power=6.0
        )
        env = RecordFlights(env, tmp_path / "flights.csv")
        for seed in (first_seed, None):
            observation, _ = env.reset(seed=seed)
            for _ in range(50):
                observation, *_ = env.step(autopilot(0, observation))
        env.close()
    episodes = load(tmp_path / "flights.csv").episodes
    assert [(episode.steps, episode.wind_power) for episode in episodes] == [(50, 6.0)] * 4
    assert episodes[0].seed == 7 and all(open_world(episode).record.exact for episode in episodes)


def test_the_wrapper_refuses_a_discrete_lander_and_another_file(tmp_path):
    (notes := tmp_path / "notes.csv").write_text("mine\n")
    with pytest.raises(InputError, match="continuous=True"):
        RecordFlights(gymnasium.make("LunarLander-v3"), tmp_path / "flights.csv")
    with pytest.raises(InputError, match="was not written by"):
        RecordFlights(gymnasium.make("LunarLander-v3", continuous=True), notes)
    assert notes.read_text() == "mine\n"
