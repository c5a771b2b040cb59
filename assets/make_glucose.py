"""Remakes the glucose agent and the virtual patients' samples."""

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from otherwise.engine.agent import Agent, Network
from otherwise.engine.files import ASSETS, write_atomically
from otherwise.engine.readers.agents import save_agent, shipped_agent
from otherwise.engine.worlds.glucose.cohort import physiology
from otherwise.engine.worlds.glucose.days import results_table, simulate_day
from otherwise.engine.worlds.glucose.environment import STEP_MIN, GlucoseEnv
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode

# The agent sees the sensor and its trend, and doses in multiples of the usual basal.
CENTRE, SCALE = np.array([140.0, 0, 0]), np.array([1 / 60, 0, 1])
MIDDLE, MOST, HOLD_STEPS = 2.0, 6.0, 5

# A meal is (hour, grams, the bolus's share of what the carb ratio asks, minutes that it is late).
STORIES = {
    "missed-bolus": ("adult#001", [(7.5, 50, 1, 0), (12.5, 80, 0, 0), (19, 60, 1, 0)]),
    "late-bolus": ("adolescent#002", [(7, 40, 1, 0), (12, 45, 1, 0), (18.5, 70, 1, 54)]),
    "night-low": ("adult#006", [(8, 45, 1, 0), (13, 60, 1, 0), (21, 70, 2.1, 0)]),
    "child": ("child#003", [(7, 30, 1, 0), (12, 45, 0.4, 15), (18, 35, 1, 0)]),
}


class Practice(gym.Wrapper):
    """The environment as PPO finds it easiest: small numbers, and a decision every quarter of an hour."""

    def __init__(self) -> None:
        super().__init__(GlucoseEnv())
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (3,))
        self.action_space = gym.spaces.Box(-1, MOST / MIDDLE - 1, (1,))

    def reset(self, **options):
        observation, info = self.env.reset(**options)
        return np.float32((observation[:3] - CENTRE) * SCALE), info

    def step(self, action):
        for _ in range(HOLD_STEPS):
            dose = MIDDLE * (action + 1) * self.env.patient.basal_u_per_min
            observation, reward, _, truncated, info = self.env.step(dose)
        # Going on past a fatal value, so that ending the day early never pays.
        return np.float32((observation[:3] - CENTRE) * SCALE), -np.log1p(-reward) / 10, False, truncated, info


def make_agent() -> None:
    torch.set_num_threads(1)
    environments = make_vec_env(Practice, 16, seed=0)
    model = PPO(
        "MlpPolicy", environments, 1e-3, n_steps=192, batch_size=256, gamma=0.96, seed=0, device="cpu"
    )
    model.learn(100_000)
    layers = [*model.policy.mlp_extractor.policy_net[::2], model.policy.action_net]
    (w0, b0), (w1, b1), (w2, b2) = (
        [part.detach().numpy() for part in layer.parameters()] for layer in layers
    )
    weights = {"w0": w0 * SCALE, "b0": b0 - (w0 * SCALE) @ CENTRE, "w1": w1, "b1": b1}
    weights |= {"w2": MIDDLE * w2, "b2": MIDDLE * (b2 + 1)}
    agent = Agent("glucose", Network(weights, "tanh", squashed=False), 0, MOST, unit_signal=4)
    save_agent(agent, ASSETS / "agents" / "glucose.safetensors")


def story(name: str, meals: list[tuple]) -> GlucoseEpisode:
    patient = physiology(name)
    carbs_g, bolus_u = np.zeros((2, 32 * 60 // STEP_MIN))
    for hour, grams, share, late_min in meals:
        step = int(hour * 60 / STEP_MIN)
        carbs_g[step] = grams
        bolus_u[step + late_min // STEP_MIN] = round(share * grams / patient.table["CR"] * 10) / 10
    basal = np.full(len(carbs_g), round(patient.basal_u_per_min * 60 * 20) / 20)
    return simulate_day(patient, carbs_g, basal, bolus_u, STEP_MIN, seed=1)


def agents_day(name: str = "adult#002") -> GlucoseEpisode:
    environment, doses = GlucoseEnv(name), []
    observation, _ = environment.reset(seed=3)
    for _ in environment.carbs_g:
        doses.append(shipped_agent("glucose")(observation[None]).item())
        observation, *_ = environment.step(np.array(doses[-1:]))
    basal = np.array(doses) * 60
    return simulate_day(
        physiology(name), environment.carbs_g, basal, 0 * basal, STEP_MIN, environment.sensor_seed
    )


def make() -> None:
    make_agent()
    days = {name: story(*told) for name, told in STORIES.items()} | {"ppo-agent": agents_day()}
    for name, day in days.items():
        write_atomically(ASSETS / "samples" / "glucose" / f"{name}.csv", results_table(day).encode())
