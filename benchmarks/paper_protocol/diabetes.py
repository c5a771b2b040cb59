"""The paper's diabetes windows: no meals, 3-minute steps, and the patient's own basal afterwards."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.cohort import physiology
from otherwise.engine.worlds.glucose.days import MIDNIGHT
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.imputed import Imputed
from otherwise.engine.worlds.glucose.kernel import advance
from otherwise.engine.worlds.glucose.patient import Bodies
from otherwise.engine.worlds.glucose.sensor import sensor_noise
from otherwise.engine.worlds.glucose.stock import simglucose, stock_patient
from otherwise.engine.worlds.glucose.world import GlucoseWorld

from .window import FIRST_STEP, Pilot, Window

STEP_MIN = 3
TAIL_STEPS = 160
EPISODE_STEPS = 610
BANDS_MGDL = (100, 150)  # the paper's windows start low, in range and high in equal numbers
PUMP_U_PER_MIN = 0.05 / 6000


def reward(cgm: float) -> float:
    if 70 <= cgm <= 180:
        return 1.0 if 90 <= cgm <= 140 else 0.1
    if 180 < cgm <= 300:
        return -0.4 - (cgm - 180) / 200
    return -0.6 + (cgm - 70) / 100 if 30 <= cgm < 70 else -1.0


@dataclass(frozen=True, eq=False)
class DiabetesWindow(Window):
    world_name: ClassVar[str] = "glucose"
    span: ClassVar[tuple[float, float]] = (0.0, 1.5)
    settings: ClassVar[dict[str, Any]] = {"goal": "paper", "max_bolus_u": 1.5 * STEP_MIN, "guard": False}
    condition: ClassVar[str] = "glucose < 100"
    fixed: ClassVar[str] = "0.03"
    first: ClassVar[int] = 1  # row 0 holds the step before, for the first observation's trend and insulin

    state: Array  # the kernel's: with no meals, simglucose's three states of the gut are 0
    reading: float  # the sensor's last sample

    @classmethod
    def read(cls, row: pd.Series, steps: pd.DataFrame) -> Self:
        observation = np.array([row.start_cgm, 0, row.start_roc, row.start_insulin])
        series = steps["noise"].to_numpy(), steps[["action"]].to_numpy(float)
        return cls(
            row.window, row.patient, observation, *series, row["x3":].to_numpy(float), row.start_reading
        )

    @classmethod
    def record(cls, subject: str, pilot: Pilot, rng: np.random.Generator, steps: int) -> Iterator[Self]:
        patient = physiology(subject)
        noise = sensor_noise(EPISODE_STEPS + 1, STEP_MIN, int(rng.integers(2**31)))
        reading = patient.resting_mgdl + noise[0]
        run = KernelRun(subject, patient.resting_state, np.array([reading, 0, 0, 0]), reading, noise[1:])
        starts, actions = [], []
        while len(actions) < EPISODE_STEPS and min(run.glucose, default=100) > 10:
            starts.append((run.observation, run.state[0].copy(), run.reading))
            actions.append(pilot(run.observation))
            run.step(actions[-1])
        firsts = rng.permutation(range(FIRST_STEP, len(actions) - steps + 1, steps))
        bands = np.digitize([starts[first][0][0] for first in firsts], BANDS_MGDL)
        for first in (first for band in range(3) for first in firsts[bands == band][:2]):
            (observation, *body), rows = starts[first], slice(first, first + steps)
            yield cls(
                f"{subject} at {first}", subject, observation, noise[1:][rows], np.array(actions[rows]), *body
            )

    @cached_property
    def world(self) -> GlucoseWorld:
        patient, (cgm, _, trend, insulin) = physiology(self.subject), self.observation
        run = self._through_tail(self.actions)
        doses = np.array([insulin, *run.doses, np.nan])
        start_mgdl = self.state[-1] / patient.table["Vg"]
        episode = GlucoseEpisode(
            name=self.name,
            step_min=STEP_MIN,
            times=MIDNIGHT + np.arange(len(doses)) * np.timedelta64(STEP_MIN, "m"),
            sensor_mgdl=np.array([cgm - trend * STEP_MIN, cgm, *run.sensed]),
            true_mgdl=np.array([start_mgdl, start_mgdl, *run.glucose]),
            basal_u_per_h=60 * doses,
            bolus_u=0 * doses,
            carbs_g=0 * doses,
        )
        return _World(episode, _Patient(self.subject, self.state))

    def start(self, stock: bool = False) -> "KernelRun":
        noise = np.pad(self.noise, (0, TAIL_STEPS))
        return (StockRun if stock else KernelRun)(
            self.subject, self.state, self.observation, self.reading, noise
        )

    def distance(self, actions: Array) -> float:
        return float(np.sum(np.abs(actions - self.actions) / (np.abs(self.actions) + 0.5)))

    def ruled(self, observation: Array) -> bool:
        return observation[0] < 100

    def deepens_a_low(self, actions: Array) -> bool:
        """Whether it breaks the low guard, through 8 h past the window."""
        recorded = self.world.episode.true_mgdl[self.first + 1 :]
        return bool(np.any(self._through_tail(actions).glucose < np.minimum(recorded, 80) - 0.5))

    def _through_tail(self, actions: Array) -> "KernelRun":
        run = self.start()
        for action in [*actions, *[[physiology(self.subject).basal_u_per_min]] * TAIL_STEPS]:
            run.step(action)
        return run


class KernelRun:
    over = False

    def __init__(self, patient: str, state: Array, observation: Array, reading: float, noise: Array) -> None:
        self.patient, self.state = patient, state[None].copy()
        self.observation, self.reading = observation, reading
        self.doses: list[float] = []
        self.glucose: list[float] = []
        self.sensed: list[float] = []
        self._noise, self._parameters = iter(noise.tolist()), physiology(patient).parameters[None]

    def step(self, action: Array) -> float:
        dose, mean, end = self._live(float(action[0]))
        sample = min(max(end + next(self._noise), 39.0), 600.0)
        cgm, self.reading = (2 * self.reading + sample) / 3, sample
        self.observation = np.array([cgm, 0, (cgm - self.observation[0]) / STEP_MIN, dose])
        self.doses.append(dose)
        self.glucose.append(mean)
        self.sensed.append(cgm)
        return reward(cgm)

    def _live(self, wanted: float) -> tuple[float, float, float]:
        """The dose delivered, and glucose as the step's mean and at its end."""
        dose = round(wanted / PUMP_U_PER_MIN) * PUMP_U_PER_MIN
        fasting = np.zeros((1, 2 * STEP_MIN + 1))
        mean, end = advance(self.state, self._parameters, fasting, np.array([[dose]]), STEP_MIN, 0)
        return dose, mean.item(), end.item()


class StockRun(KernelRun):
    """simglucose's own patient and pump."""

    @cached_property
    def _stock(self) -> tuple[Any, Any]:
        stock, state = simglucose(), np.pad(self.state[0], (3, 0))
        patient = stock_patient(self.patient, init_state=state)
        return patient, stock.pump.InsulinPump.withName("Insulet")

    def _live(self, wanted: float) -> tuple[float, float, float]:
        patient, pump = self._stock
        dose, minutes = pump.basal(wanted), []
        for _ in range(STEP_MIN):
            patient.step(simglucose().patient.Action(CHO=0, insulin=dose))
            minutes.append(patient.observation.Gsub)
        return dose, float(np.mean(minutes)), minutes[-1]


@dataclass(frozen=True, eq=False)
class _Patient:
    """A virtual patient who is met in a given state, not at rest."""

    label: str
    state: Array
    daily_insulin_u: float = np.inf
    reactions = None

    def bodies(self, start: int, stop: int, carbs_g: None = None, absorption: float = 1.0) -> Bodies:
        assert start == DiabetesWindow.first
        fasting = np.zeros((1, 2 * STEP_MIN * (stop - start) + 1))
        return Bodies(
            physiology(self.label).parameters[None], self.state[None], fasting, np.zeros(stop - start)
        )

    def obstacle(self, start: int, stop: int) -> None:
        return None

    def summary(self) -> dict[str, Any]:
        return {}


class _World(GlucoseWorld):
    def __init__(self, episode: GlucoseEpisode, patient: _Patient) -> None:
        self.episode, self.imputed, self.patient = episode, Imputed(episode), patient
        self.actions = self.imputed.actions[: episode.acted_steps]
