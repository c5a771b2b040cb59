"""The traits that a twin keeps through a recording, and what the virtual patients say about them."""

from dataclasses import dataclass

import numpy as np

from otherwise.engine.episode import Array
from otherwise.engine.worlds.glucose.cohort import cohort
from otherwise.engine.worlds.glucose.kernel import PARAMETERS, PMOL_PER_U

# Columns of simglucose's patient table. A vector of traits holds their logarithms, or for the two shares
# of a meal (b and d) their log odds.
BODY = (
    *("Vg", "CL", "Gb", "EGPb", "kp2", "kp3", "k1", "k2", "Vmx", "Km0"),
    *("p2u", "ki", "ka1", "ka2", "kd", "ksc", "BW"),
)
GUT = ("kmax", "kmin", "kabs", "b", "d")
TRAITS = BODY + GUT
_SHARES = np.isin(TRAITS, ("b", "d"))

# Insulin passes through plasma and liver in minutes, which no sensor resolves; the rest is the same for all.
_FIXED = {"m1": 0.19, "m30": 0.285, "m2": 0.25, "m4": 0.1, "Fsnc": 1.0, "ke1": 0.0005, "ke2": 339.0}

_BEYOND_COHORT = 0.22  # people differ from the 30 in each trait, by about this much of its logarithm
_SHRINKAGE = 0.2  # 30 patients overstate the correlations of 22 traits


@dataclass(frozen=True, eq=False)
class Belief:
    """A Gaussian over traits."""

    mean: Array
    covariance: Array

    def given(self, slope: Array, value: float, spread: float) -> "Belief":
        """After seeing that `slope @ traits` is `value`, give or take `spread`."""
        shared = self.covariance @ slope
        gain = shared / (slope @ shared + spread**2)
        return Belief(
            self.mean + gain * (value - slope @ self.mean), self.covariance - np.outer(gain, shared)
        )


def prior(daily_insulin_u: float, weight_kg: float | None) -> Belief:
    """The virtual patients who need as much insulin, and weigh as much."""
    names = (*TRAITS, "TDI")
    table = np.array([[patient.table[name] for name in names] for patient in cohort().values()])
    table = np.log(table / np.where([*_SHARES, False], 1 - table, 1.0))
    covariance = np.cov(table.T)
    covariance += np.diag(_BEYOND_COHORT**2 + _SHRINKAGE * covariance.diagonal()) - _SHRINKAGE * covariance
    axes = dict(zip(names, np.eye(len(names)), strict=True))
    belief = Belief(table.mean(0), covariance).given(axes["TDI"], np.log(daily_insulin_u), 0.0)
    if weight_kg:
        belief = belief.given(axes["BW"], np.log(weight_kg), 0.03)
    return Belief(belief.mean[:-1], belief.covariance[:-1, :-1])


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
