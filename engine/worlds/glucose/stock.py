"""Stock simglucose: the oracle of the tests, and of `otherwise verify`."""

import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError

SENSORS = {1: "Navigator", 3: "Dexcom", 5: "GuardianRT"}
START = datetime(2024, 1, 1)


class _Absent(ModuleType):
    """Whatever is imported from it does nothing."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return lambda *arguments, **keywords: None


@contextmanager
def _stand_ins(folder: Path) -> Iterator[None]:
    """simglucose imports an old gym, Matplotlib and pkg_resources, none of which its models need."""
    unused = ("gym", "gym.envs", "gym.envs.registration", "matplotlib", "matplotlib.pyplot")
    modules: dict[str, Any] = dict.fromkeys([*unused, "simglucose.simulation.rendering"], _Absent("absent"))
    modules["pkg_resources"] = SimpleNamespace(resource_filename=lambda _, name: str(folder / name))
    missing = modules.keys() - sys.modules.keys()
    sys.modules.update({name: modules[name] for name in missing})
    try:
        yield
    finally:
        for name in missing:
            del sys.modules[name]


@cache
def simglucose() -> SimpleNamespace:
    """simglucose's modules, unchanged."""
    spec = importlib.util.find_spec("simglucose")
    if spec is None or spec.origin is None:
        raise InputError("simglucose is not installed. Run: pip install --no-deps simglucose==0.2.11")
    paths = {
        "patient": "patient.t1dpatient",
        "sensor": "sensor.cgm",
        "pump": "actuator.pump",
        "env": "simulation.env",
        "scenario": "simulation.scenario",
    }
    with _stand_ins(Path(spec.origin).parent):
        return SimpleNamespace(**{name: import_module(f"simglucose.{path}") for name, path in paths.items()})


def stock_patient(name: str, quick: bool = True, **options: Any) -> Any:
    """`quick` hands simglucose's unchanged code the patient's row as plain attributes.

    Most of its time otherwise goes into looking them up in pandas.
    """
    kind = simglucose().patient.T1DPatient
    row = kind.withName(name)._params
    return kind(SimpleNamespace(**row, iloc=row.iloc) if quick else row, **options)


def stock_environment(
    patient: str, served_g: Array, step_min: int = 3, seed: int = 0, quick: bool = True
) -> Any:
    """simglucose's environment after its reset, for the grams served in each minute."""
    stock = simglucose()
    meals = [(timedelta(minutes=int(minute)), served_g[minute]) for minute in np.flatnonzero(served_g)]
    environment = stock.env.T1DSimEnv(
        stock_patient(patient, quick),
        stock.sensor.CGMSensor.withName(SENSORS[step_min], seed=seed),
        stock.pump.InsulinPump.withName("Insulet"),
        stock.scenario.CustomScenario(START, meals),
    )
    environment.reset()
    return environment


def stock_replay(patient: str, served_g: Array, doses: Array, step_min: int = 3, seed: int = 0) -> Any:
    """simglucose's results table for doses in U/min."""
    environment = stock_environment(patient, served_g, step_min, seed)
    for dose in doses:
        environment.step(SimpleNamespace(basal=dose, bolus=0.0))
    return environment.show_history()
