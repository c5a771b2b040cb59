"""The glucose kernel as a Gymnasium environment, registered on import as `otherwise/Glucose-v0`."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from otherwise.engine.worlds.glucose.actions import MOST_STEP_U
from otherwise.engine.worlds.glucose.cohort import cohort, physiology
from otherwise.engine.worlds.glucose.days import random_meals
from otherwise.engine.worlds.glucose.edits import delivered
from otherwise.engine.worlds.glucose.gut import digest
from otherwise.engine.worlds.glucose.kernel import advance
from otherwise.engine.worlds.glucose.sensor import averaged, limits_mgdl, sensor_noise
from otherwise.engine.worlds.glucose.settings import symmetric

STEP_MIN = 3
MOST_U_PER_MIN = MOST_STEP_U / STEP_MIN


class GlucoseEnv(gym.Env):
    """One virtual patient's days, from midnight, with random meals and sensor noise.

    Action: insulin in U/min, for 3 minutes.
    Observation: sensor glucose (mg/dL), carbs in the last step (g/min), the sensor's trend (mg/dL/min),
        insulin in the last step (U/min) and the patient's usual basal (U/min).
    Reward: minus the Kovatchev risk of the true glucose, which `info["glucose"]` holds.
    End: terminated outside 10 to 600 mg/dL, as in simglucose; truncated after `days`.
    """

    def __init__(self, patient: str | None = None, days: int = 1) -> None:
        """With no patient named, each episode draws one of the 30."""
        self.patients = [physiology(patient)] if patient else list(cohort().values())
        self.days = days
        self.action_space = gym.spaces.Box(0, MOST_U_PER_MIN, (1,))
        self.observation_space = gym.spaces.Box(
            *np.array([[0, 0, -200, 0, 0], [600, 100, 200, MOST_U_PER_MIN, 1]], np.float32)
        )

    def reset(
        self, *, seed: int | None = None, options: dict | None = None
    ) -> tuple[NDArray, dict[str, Any]]:
        super().reset(seed=seed)
        self.patient = patient = self.patients[self.np_random.integers(len(self.patients))]
        self.carbs_g = random_meals(patient, self.np_random, STEP_MIN, self.days)
        self.sensor_seed = int(self.np_random.integers(2**31))
        served_g = np.kron(self.carbs_g, np.eye(1, STEP_MIN)[0])
        self._appearance = digest(served_g, patient.gut, np.zeros(6))[None]
        self._noise = sensor_noise(len(self.carbs_g) + 2, STEP_MIN, self.sensor_seed)
        self._parameters, self._state, self._step = patient.parameters[None], patient.resting_state[None], 0
        self._reading = self._sample = self._measure(patient.resting_mgdl)
        return self._observe(self._reading, 0, 0), {"glucose": patient.resting_mgdl, "patient": patient.name}

    def step(self, action: NDArray) -> tuple[NDArray, float, bool, bool, dict[str, Any]]:
        dose = delivered(np.clip(action, 0, MOST_U_PER_MIN).astype(np.float64)).reshape(1, 1)
        means, ends = advance(
            self._state, self._parameters, self._appearance, dose, STEP_MIN, self._step * STEP_MIN
        )
        glucose, carbs_g = means.item(), self.carbs_g[self._step]
        self._step += 1
        held, self._sample = self._sample, self._measure(ends.item())
        observation = self._observe(
            averaged(np.array([held, self._sample]), STEP_MIN).item(), carbs_g, dose.item()
        )
        reward = -10 * float(symmetric(glucose)) ** 2
        terminated, truncated = not 10 <= glucose <= 600, self._step == len(self.carbs_g)
        return observation, reward, terminated, truncated, {"glucose": glucose}

    def _measure(self, glucose: float) -> float:
        return float(np.clip(glucose + self._noise[self._step + 1], *limits_mgdl(STEP_MIN)))

    def _observe(self, reading: float, carbs_g: float, dose: float) -> NDArray:
        trend, self._reading = (reading - self._reading) / STEP_MIN, reading
        return np.array([reading, carbs_g / STEP_MIN, trend, dose, self.patient.basal_u_per_min], np.float32)


gym.register("otherwise/Glucose-v0", f"{__name__}:GlucoseEnv")
