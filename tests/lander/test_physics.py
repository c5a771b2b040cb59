"""Our stepping of Box2D, and the flight model, against Gymnasium."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otherwise.engine import Question, fly, load, open_world
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.lander import physics
from otherwise.engine.worlds.lander.flight import outcome
from otherwise.engine.worlds.lander.lander import Lander
from otherwise.engine.worlds.lander.launch import Launch
from otherwise.engine.worlds.lander.model import touchdown
from otherwise.engine.worlds.lander.pilots import FLAWS, autopilot, flawed
from otherwise.engine.worlds.lander.world import LanderWorld

winds = st.none() | st.tuples(st.floats(0, 20), st.floats(0, 2))


@settings(max_examples=12)
@given(st.integers(0, 2**64), st.floats(-11.9, -1), winds, st.sampled_from(FLAWS))
def test_a_flight_equals_gymnasiums_to_the_bit(stock, seed, gravity, wind, flaw):
    episode = fly(flawed(autopilot, flaw, np.random.default_rng(seed)), seed, gravity, wind, steps=300)
    weather = {"enable_wind": True, "wind_power": wind[0], "turbulence_power": wind[1]} if wind else {}
    observations, rewards = stock(seed, episode.actions, gravity=gravity, **weather)
    np.testing.assert_array_equal(episode.observations, observations)
    np.testing.assert_allclose(episode.rewards, rewards, atol=1e-9)
    record = open_world(episode).record
    assert record.exact and record.flight.ending == outcome(episode)


def test_others_recordings_replay_exactly(outside_data):
    records = [
        open_world(episode).record for episode in load(outside_data / "lander" / "episodes.csv").episodes
    ]
    assert [(record.exact, record.flight.lost) for record in records] == [(True, n == 1) for n in range(4)]


@pytest.mark.parametrize("wind", [None, (15.0, 1.5)])
def test_the_flight_model_predicts_box2ds_gain(wind):
    world = open_world(fly(autopilot, 3, -8.0, wind, steps=80))
    problem = world.problem(Question(settings={"goal": "paper"}), (40, 60))
    plans = problem.project(np.random.default_rng(0).uniform(-1, 1, (6, 20, 2)))
    exact = rollout(problem, plans, exact=True).gain
    assert np.ptp(exact) > 5
    np.testing.assert_allclose(rollout(problem, plans).gain, exact, atol=0.1)


def test_the_models_legs_unfold_in_the_air_as_box2ds_do():
    lander, rows = Lander(Launch.seeded(0, -10.0)), np.zeros((1, 10))
    rows[0, 8:] = lander.folds
    for _ in range(30):
        touchdown.unfold(rows, 0)
        np.testing.assert_allclose(rows[0, 8:], lander.skip(np.zeros((1, 2))).folds, atol=0.01)


@pytest.mark.parametrize(("angle", "y", "folds"), [(0.0, 0.0, True), (-1.2, 0.075, False)])
def test_a_leg_folds_only_where_the_ground_pushes_outside_its_hip(angle, y, folds):
    before = np.array([0, y, 0, -1.2, angle, 0, 0, 0, 0, 0])
    after, level = before.copy(), np.full(11, physics.PAD_HEIGHT_M)
    touchdown.press(before, after, level, np.empty(touchdown.SCRATCH))
    assert (after[8] > 0) == folds


def test_a_launch_from_bodies_flies_as_the_seed_did():
    seeded, actions = Launch.seeded(4, -9.0), fly(autopilot, 4, -9.0).actions.astype(float)
    lander = Lander(seeded).skip(actions[:30])
    launch = Launch(-9.0, seeded.ground_m, seeded.noise[30:], lander.snapshot().bodies)
    flight = LanderWorld.launched(launch, actions[30:50]).record.flight
    np.testing.assert_allclose(flight.states, lander.play(actions[30:50]).flight().states, atol=1e-4)


@given(st.floats(-2, 2), st.floats(-2, 2))
def test_both_forms_of_the_throttle_agree(main, side):
    assert physics.throttle(main, side) == tuple(physics.throttles(np.array([main, side])))
