import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from otherwise.engine.worlds.glucose.cohort import cohort, physiology
from otherwise.engine.worlds.glucose.days import simulate_day
from otherwise.engine.worlds.glucose.kernel import advance
from otherwise.engine.worlds.glucose.stock import stock_replay

ENVIRONMENT = "otherwise.engine.worlds.glucose.environment:otherwise/Glucose-v0"


def overdosed_day(patient, step_min=3, hours=24):
    carbs, bolus = np.zeros((2, hours * 60 // step_min))
    for share, grams, factor in ((0.05, 40, 0.5), (0.3, 65, 1), (0.55, 50, 3.5)):
        carbs[int(share * len(carbs))] = grams
        bolus[int(share * len(carbs)) + 1] = factor * grams / patient.table["CR"]
    return carbs, np.full(len(carbs), patient.basal_u_per_min * 60), bolus


def both(patient, step_min, hours):
    carbs, basal, bolus = overdosed_day(patient, step_min, hours)
    ours = simulate_day(patient, carbs, basal, bolus, step_min, seed=4)
    served = np.kron(carbs, np.eye(1, step_min)[0])
    return ours, stock_replay(patient.name, served, ours.doses_u_per_min[:-1], step_min, seed=4)


def test_every_patient_follows_simglucose_through_a_day():
    lowest = []
    for patient in cohort().values():
        ours, stock = both(patient, 3, 24)
        assert np.abs(ours.true_mgdl - stock["BG"]).max() < 0.1, patient.name
        assert np.abs(ours.sensor_mgdl - stock["CGM"]).max() < 0.1, patient.name
        lowest.append(stock["BG"].min())
    assert len(lowest) == 30
    assert np.sum(np.array(lowest) < 54) >= 15


@pytest.mark.parametrize("step_min", [1, 5])
def test_the_other_sensors_follow_simglucose(step_min):
    ours, stock = both(physiology("child#004"), step_min, 8)
    assert np.abs(ours.sensor_mgdl - stock["CGM"]).max() < 0.1


def test_a_batch_gives_what_its_candidates_give_alone():
    patients, rng = list(cohort().values())[::6], np.random.default_rng(0)
    parameters = np.array([patient.parameters for patient in patients])
    states = np.tile([patient.resting_state for patient in patients], (9, 1))
    doses, appearance = rng.uniform(0, 0.1, (45, 30)), rng.uniform(0, 3, (5, 181))
    batch, _ = advance(states.copy(), parameters, appearance, doses, 3, 0)
    for i in range(45):
        alone, _ = advance(states[[i]], parameters[[i % 5]], appearance[[i % 5]], doses[[i]], 3, 0)
        np.testing.assert_allclose(batch[i], alone[0], rtol=1e-12)


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
def test_the_environment_passes_gymnasiums_checks():
    check_env(gym.make(ENVIRONMENT).unwrapped)


def test_the_environment_follows_simglucose():
    environment = gym.make(ENVIRONMENT, patient="adult#002")
    environment.reset(seed=2)
    doses = np.float32(np.random.default_rng(0).uniform(0, 0.05, 200))
    steps = [environment.step(dose[None]) for dose in doses]
    inner = environment.unwrapped
    assert inner.carbs_g[:200].any()
    stock = stock_replay(
        "adult#002", np.kron(inner.carbs_g, [1, 0, 0]), np.float64(doses), 3, inner.sensor_seed
    )
    np.testing.assert_allclose([step[4]["glucose"] for step in steps], stock["BG"][1:], atol=0.1)
    np.testing.assert_allclose([step[0][0] for step in steps], stock["CGM"][1:], atol=0.1)
    np.testing.assert_allclose([-step[1] for step in steps], stock["Risk"][1:], atol=0.02)
