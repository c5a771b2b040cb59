from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.box2d.lunar_lander import heuristic

from otherwise.engine import InputError, Misfire, intervene, panel_from_episodes, recover_preferences
from otherwise.engine.preferences.outcomes import Outcome, Undetermined
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.lander.episode import LanderEpisode


def person(name, glucose, bolus_u, carbs_g):
    times = np.datetime64("2025-01-01T00:00") + 5 * np.arange(len(glucose))
    return GlucoseEpisode(name, 5, times, glucose, np.ones(len(glucose)), bolus_u, carbs_g)


def clinic_patient(number):
    """Odd numbers correct a high with a bolus, and even ones wait."""
    rng = np.random.default_rng(number)
    glucose = 160 + 70 * np.sin(np.arange(864) / 20 + number)
    carbs_g = 50.0 * (np.arange(864) % 96 == 48)
    corrects = (glucose > 180) & (rng.random(864) < 0.2) & (number % 2 == 1)
    return person(f"patient {number}", glucose, carbs_g / 8 + corrects * 0.3, carbs_g)


def flight(seed, nervous):
    world, rng = gymnasium.make("LunarLander-v3", continuous=True).unwrapped, np.random.default_rng(seed)
    observation, rows = world.reset(seed=seed)[0], []
    while len(rows) < 150:
        action = heuristic(world, observation)
        if nervous and rng.random() < 0.4:
            action[1] = rng.choice([-1, 1])
        rows.append((observation, action))
        observation = world.step(action)[0]
    observations, actions = map(np.float32, zip(*rows, strict=True))
    return LanderEpisode(f"flight {seed}", seed, -10, observations, actions, np.zeros(150))


def labelled(panel):
    rows, problem = panel.choices, panel.problem
    return [
        (problem.state_names[s], problem.action_names[a])
        for s, a in zip(rows.state, rows.action, strict=True)
    ]


def test_half_hours_get_their_plain_labels_and_unknown_insulin_is_left_out():
    glucose = np.repeat([100.0, 105, 200, 260, 60, 70, 80], 6)
    bolus_u, carbs_g = np.zeros(42), np.zeros(42)
    bolus_u[[8, 19, 31]], carbs_g[7] = (30, 1, np.nan), 60
    episode = person("p", glucose, bolus_u, carbs_g)
    episode.basal_u_per_h[12:18], episode.basal_u_per_h[24:30] = 2, 0
    assert labelled(panel_from_episodes([episode])) == [
        ("In range, steady, eating", "Large bolus"),
        ("High, rising", "More basal"),
        ("Very high, rising", "Small bolus"),
        ("Low, falling", "Less basal"),
    ]


def test_a_clinic_yields_dosing_styles_and_no_anchor_unless_one_is_named():
    panel = panel_from_episodes([clinic_patient(number) for number in range(10)])
    found = recover_preferences(panel)
    segment = found.membership.argmax(1)
    assert segment.tolist() == [segment[0], 1 - segment[0]] * 5

    missed = Misfire("Large bolus", "Usual basal", 0.3)
    assert isinstance(intervene(found, missed), Undetermined)
    assert isinstance(intervene(recover_preferences(panel.anchored("Usual basal"), 2), missed), Outcome)


def test_one_recording_is_split_into_days():
    assert panel_from_episodes([clinic_patient(0)]).ids == ("2025-01-01", "2025-01-02", "2025-01-03")


def test_flights_yield_piloting_styles():
    panel = panel_from_episodes([flight(seed, nervous=seed % 2) for seed in range(12)])
    segment = recover_preferences(panel, 2).membership.argmax(1)
    assert segment.tolist() == [segment[0], 1 - segment[0]] * 6


def test_flights_of_one_file_are_told_apart():
    one = flight(0, False)
    panel = panel_from_episodes([one, replace(one, name="other"), one])
    assert panel.ids == ("flight 0, episode 0", "other", "flight 0, episode 1")


def test_flight_labels_follow_gymnasiums_conventions():
    observations = np.float32([[0, 1.4, 0, 0, 0.3, 0, 0, 0], [0, 0.1, 0, -1, -0.3, 0, 0, 0], [0] * 7 + [1]])
    episode = LanderEpisode(
        "f", 0, -10, observations, np.float32([[0, -1], [1, 0.6], [-1, 0.5]]), np.zeros(3)
    )
    assert labelled(panel_from_episodes([episode])) == [
        ("High, slow, tilted left", "Left engine"),
        ("Low, sinking fast, tilted right", "Main + right"),
        ("Touching down", "Coast"),
    ]


def test_recordings_that_cannot_be_binned_are_named():
    patient = clinic_patient(0)
    sensor_only = replace(patient, name="sensor only", bolus_u=patient.bolus_u * np.nan)
    assert panel_from_episodes([patient, sensor_only]).left_out == ("sensor only",)
    with pytest.raises(InputError, match="sensor only: no hour has glucose, basal and boluses"):
        panel_from_episodes([sensor_only])
    with pytest.raises(InputError, match="flight 0: is a lander recording"):
        panel_from_episodes([patient, flight(0, False)])
