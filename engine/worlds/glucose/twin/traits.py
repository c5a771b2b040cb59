"""The traits that a twin keeps through a recording, and the body that they make."""

from collections.abc import Mapping

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.kernel import PARAMETERS, PMOL_PER_U

# Columns of simglucose's patient table. A vector of traits holds their logarithms, or for the two shares
# of a meal (b and d) their log odds.
BODY = ("Vg", "CL", "Gb", "EGPb", "kp2", "kp3", "k1", "k2", "Vmx", "p2u", "ki", "ka1", "ka2", "ksc", "BW")
GUT = ("kmax", "kmin", "kabs", "b", "d")
TRAITS = BODY + GUT
_SHARES = np.isin(TRAITS, ("b", "d"))

# The cohort's usual values, where a sensor cannot tell them from other traits or all patients are alike.
_FIXED = {"m1": 0.19, "m30": 0.285, "m2": 0.25, "m4": 0.1, "kd": 0.016, "Km0": 231.0}
_FIXED |= {"Fsnc": 1.0, "ke1": 0.0005, "ke2": 339.0}


def as_traits(table: Mapping[str, float]) -> Array:
    values = np.array([table[name] for name in TRAITS])
    return np.log(values / np.where(_SHARES, 1 - values, 1.0))


def _named(traits: Array) -> dict[str, Array]:
    values = np.exp(traits)
    return dict(zip(TRAITS, np.where(_SHARES, values / (1 + values), values).T, strict=True))


def guts(traits: Array) -> Array:
    """For rows of traits, rows of GUT and body weight."""
    named = _named(traits)
    return np.stack([named[name] for name in (*GUT, "BW")], axis=-1)


def at_rest(traits: Array, basal_u_per_min: float) -> tuple[Array, Array]:
    """For rows of traits, the kernel's parameters and states of bodies that this basal holds at Gb."""
    p = _named(traits) | {name: np.full(len(traits), value) for name, value in _FIXED.items()}
    infusion = basal_u_per_min * PMOL_PER_U / p["BW"]
    p["Vi"] = p["CL"] / (p["m2"] * p["BW"])
    p["Ib"] = infusion * p["BW"] / p["CL"]
    plasma = p["Gb"] * p["Vg"]
    uptake = np.clip(p["EGPb"] - p["Fsnc"], 0.1, 0.9 * p["k1"] * plasma)
    tissue = (p["k1"] * plasma - uptake) / p["k2"]
    p["Vm0"] = uptake * (p["Km0"] + tissue) / tissue
    p["kp1"] = uptake + p["Fsnc"] + p["kp2"] * plasma + p["kp3"] * p["Ib"]
    insulin = p["Ib"] * p["Vi"]
    liver = insulin * p["m2"] / (p["m1"] + p["m30"])
    depot = infusion / (p["ka1"] + p["kd"])
    states = (plasma, tissue, insulin, 0 * plasma, p["Ib"], p["Ib"], liver, depot, depot * p["kd"] / p["ka2"])
    return np.column_stack([p[name] for name in PARAMETERS]), np.column_stack([*states, plasma])
