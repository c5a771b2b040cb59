"""Bodies of several published models, a minute at a time.

Each has two depots of insulin under the skin, a gut, and a core that is the model's own.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numba import njit

from otherwise.engine.worlds.glucose.cohort import cohort

from . import sorensen

# Places in a body's state. The core's own follow.
DEPOT, DEEP_DEPOT, SOLID, LIQUID, BOWEL, MEAL, PLATE, SUGAR, DEFENCE, PLASMA, TISSUE, CORE = range(12)
STATES = CORE + 19


class Model(IntEnum):
    PADOVA = 0  # Dalla Man et al. (2014), as simglucose has it
    HOVORKA = 1  # Hovorka et al. (2004)
    KANDERIAN = 2  # Kanderian et al. (2009): Bergman's minimal model, fitted to ten pump users
    ASSORTED = 3  # unpublished: a random choice of mechanisms, from linear to saturating
    SORENSEN = 4


class Gut(IntEnum):
    DALLA_MAN = 0  # empties slowest when half full
    LINEAR = 1
    LEHMANN = 2  # empties at a limited rate, so that a large meal lasts longer


class Body(NamedTuple):
    model: int
    core: np.ndarray  # the model's own parameters
    weight_kg: float
    depots: (
        np.ndarray
    )  # per minute: from the first to the blood and to the second, from the second to the blood
    gut: int
    digestion: np.ndarray  # grinding, slowest emptying, absorption, two shares, and the share absorbed
    lag_min: float  # of the tissue that a sensor reads
    defence: float  # the glucose released against a low, mg/kg/min at 50 mg/dL
    crowding: tuple[float, float]  # how much slower a large meal, and a large dose, is taken up


def draw_body(
    rng: np.random.Generator, model: Model, child: bool, mixed: bool, keen: float
) -> tuple[Body, np.ndarray]:
    """A body and a state to settle from.

    A `mixed` one may have another model's gut and depots. `keen` makes it answer more to a change of insulin.
    """
    patients = [p.table for name, p in cohort().items() if name.startswith("child") == child]
    table = _perturbed(
        rng, keen, *(patients[i] for i in rng.integers(len(patients), size=1 + (rng.random() < 0.3)))
    )
    weight_kg = table["BW"] if model == Model.PADOVA else rng.uniform(*((22, 45) if child else (50, 105)))
    core, start = _CORES[model](rng, table if model == Model.PADOVA else weight_kg, keen)

    def like(usual: Model) -> bool:
        return rng.random() < 0.4 if mixed and rng.random() < 0.4 else model == usual

    first, second = 1 / (55 * rng.lognormal(0, 0.22) * rng.lognormal(0, [0.1, 0.1]))
    if like(Model.KANDERIAN):
        first, second = 1 / (np.array([66, 42]) * rng.lognormal(0, [0.3, 0.4]))
    depots = [table[name] for name in ("ka1", "kd", "ka2")] if like(Model.PADOVA) else [0, first, second]
    rate = 1 / (42 * rng.lognormal(0, 0.25))
    if model == Model.ASSORTED:
        depots, rate = np.array(depots) * rng.lognormal(0.05, 0.2), rate * rng.lognormal(0.1, 0.25)
    gut, digestion = Gut.LINEAR, [rate, 0, rate, 0, 0, rng.uniform(0.75, 1)]
    if like(Model.PADOVA):
        gut, digestion = Gut.DALLA_MAN, [table[name] for name in ("kmax", "kmin", "kabs", "b", "d", "f")]
    elif model == Model.SORENSEN:
        gut, digestion = Gut.LEHMANN, [1 / 15, 5.1 * weight_kg * rng.lognormal(0.2, 0.2), rate, 0, 0, 0.9]
    lag_min = 1 / table["ksc"] if model == Model.PADOVA else rng.uniform(4, 16)
    defence = rng.exponential(0.8) if mixed and rng.random() < 0.4 else 0.0
    crowding = rng.exponential([0.8, 0.3]) * (rng.random(2) < 0.45) if mixed else np.zeros(2)
    state = np.zeros(STATES)
    state[[PLASMA, TISSUE]], state[CORE : CORE + len(start)] = 120, start
    core, depots, digestion = (np.array(values, float) for values in (core, depots, digestion))
    make = int(model), core, weight_kg, depots, int(gut), digestion, lag_min, defence
    return Body(*make, tuple(crowding.tolist())), state


def _perturbed(rng: np.random.Generator, keen: float, *tables: dict[str, float]) -> dict[str, float]:
    """A virtual patient, or one halfway between two, with twelve parameters off by about 25%."""
    t = {key: float(np.sqrt(tables[0][key] * tables[-1][key])) for key in tables[0]}
    for key in ("Vmx", "kp3", "kp2", "p2u", "ki", "ka1", "ka2", "kd", "ksc", "kabs", "kmax", "kmin"):
        t[key] *= rng.lognormal(0, 0.25)
    t["Vmx"], t["kp3"], t["kp2"] = t["Vmx"] * keen, t["kp3"] * keen, t["kp2"] / keen
    uptake = t["EGPb"] - t["Fsnc"]
    t["Gtb"] = (t["k1"] * t["Gpb"] - uptake) / t["k2"]
    t["Vm0"] = uptake * (t["Km0"] + t["Gtb"]) / t["Gtb"]
    t["kp1"] = t["EGPb"] + t["kp2"] * t["Gpb"] + t["kp3"] * t["Ib"]
    return t | {"kabs": min(t["kabs"], 1.0)}


def padova_core(t: dict[str, float]) -> tuple[list[float], list[float]]:
    names = "BW Vg Vi Ib kp1 kp2 kp3 k1 k2 Vm0 Vmx Km0 m1 m2 m4 m30 p2u ki"
    return [t[name] for name in names.split()], [t["Gpb"], t["Gtb"], t["Ipb"], t["Ilb"], 0, t["Ib"], t["Ib"]]


@njit(cache=True, fastmath=True)
def _padova(x: np.ndarray, p: np.ndarray, insulin_u: float, glucose_mg: float, sensitivity: float) -> float:
    BW, Vg, Vi, Ib, kp1, kp2, kp3, k1, k2, Vm0, Vmx, Km0, m1, m2, m4, m30, p2u, ki = p[:18]
    Gp, Gt, Ip, Il, X, I1, XL = x[:7]
    produced = max(kp1 - kp2 * Gp - kp3 * sensitivity * XL, 0.0)
    x[0] = max(Gp + produced + glucose_mg / BW - 1 - 0.0005 * max(Gp - 339, 0.0) - k1 * Gp + k2 * Gt, 0.0)
    x[1] = max(Gt + k1 * Gp - k2 * Gt - (Vm0 + Vmx * sensitivity * X) * Gt / (Km0 + Gt), 0.0)
    x[2] += m1 * Il + 6000 * insulin_u / BW - (m2 + m4) * Ip
    x[3] += m2 * Ip - (m1 + m30) * Il
    x[4] += p2u * (Ip / Vi - Ib - X)
    x[5] += ki * (Ip / Vi - I1)
    x[6] += ki * (I1 - XL)
    return x[0] / Vg


def _hovorka_core(rng: np.random.Generator, weight_kg: float, keen: float) -> tuple[list[float], list[float]]:
    published = np.array([0.16, 0.0097, 0.0161, 0.066, 0.138, 0.006, 0.06, 0.03, 51.2e-4, 8.2e-4, 520e-4])
    core = published * rng.lognormal(0, [0.1, 0.12, 0.12, 0.25, 0.15, 0.35, 0.3, 0.3, 0.25, 0.25, 0.2])
    core[-3:] *= np.exp(rng.uniform(np.log(0.33), np.log(1.0)))
    core[2] *= keen**0.25
    core[-3:-1] /= keen**0.4
    return [weight_kg, *core], [1.1, 0.4, 10, 0.03, 0.005, 0.3]


@njit(cache=True, fastmath=True)
def _hovorka(x: np.ndarray, p: np.ndarray, insulin_u: float, glucose_mg: float, sensitivity: float) -> float:
    BW, VG, F01, EGP0, k12, ke, ka1, ka2, ka3, SIT, SID, SIE = p[:12]
    Q1, Q2, insulin, x1, x2, x3 = x[:6]
    mmol = Q1 / VG
    used = F01 * min(mmol / 4.5, 1.0) + 0.003 * max(mmol - 9, 0.0) * VG
    x[0] += glucose_mg / (180.16 * BW) + EGP0 * max(1 - x3, 0.0) - used - x1 * Q1 + k12 * Q2
    x[1] += x1 * Q1 - (k12 + x2) * Q2
    x[2] += 1000 * insulin_u / (0.12 * BW) - ke * insulin
    x[3] += ka1 * (SIT * sensitivity * insulin - x1)
    x[4] += ka2 * (SID * sensitivity * insulin - x2)
    x[5] += ka3 * (SIE * sensitivity * insulin - x3)
    return 18.016 * x[0] / VG


def _kanderian_core(
    rng: np.random.Generator, weight_kg: float, keen: float
) -> tuple[list[float], list[float]]:
    """About the spread of the ten published people. `action` is SI over the clearance, for a U/min."""
    volume_dl, p2, production = np.array([2.7 * weight_kg, 0.0115, 1.0]) * rng.lognormal(0, [0.2, 0.35, 0.3])
    action = 0.4 * 70 / weight_kg * rng.lognormal(0, 0.4)
    return [volume_dl, p2, production, rng.uniform(0, 0.005) / keen, action], [120, 0.006]


@njit(cache=True, fastmath=True)
def _kanderian(
    x: np.ndarray, p: np.ndarray, insulin_u: float, glucose_mg: float, sensitivity: float
) -> float:
    volume_dl, p2, production, effectiveness, action = p[:5]
    x[0] += production + glucose_mg / volume_dl - (effectiveness + x[1]) * x[0]
    x[1] += p2 * (action * sensitivity * insulin_u - x[1])
    return x[0]


def _assorted_core(
    rng: np.random.Generator, weight_kg: float, keen: float
) -> tuple[list[float], list[float]]:
    """Each mechanism that some model of type 1 diabetes has is there or not, at any strength and speed."""

    def between(low: float, high: float, share: float = 1.0) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))) * (rng.random() < share))

    resting_u_per_min = weight_kg * 0.3 / 1440 * rng.lognormal(0, 0.35)
    sizes = [weight_kg * between(1.1, 3.2), resting_u_per_min, between(0.0003, 0.012) / keen]
    uptake = [between(0.1, 1.2) * keen**0.5, between(0.008, 0.15), between(0.8, 2.2), between(3, 100)]
    liver = [between(0.1, 1.6) * keen, between(0.008, 0.15), between(0.15, 1.8), between(0.2, 2, 0.5)]
    storing = [between(0.03, 0.5, 0.5), between(1, 3), rng.uniform(0, 1)]
    tissue = [min(rng.uniform(0, 1.4), 1), between(0.005, 0.09, 0.8), between(0.02, 0.2)]
    others = [between(0.06, 0.3), between(0.03, 0.5), between(0.1, 0.6, 0.35), between(0.002, 0.015)]
    kidney = [rng.uniform(160, 260), between(0.0005, 0.008)]
    return [*sizes, *uptake, *liver, *storing, *tissue, *others, *kidney], [120, 120, 1, 1, 1, 1, 1]


@njit(cache=True, fastmath=True)
def _assorted(x: np.ndarray, p: np.ndarray, insulin_u: float, glucose_mg: float, sensitivity: float) -> float:
    """Insulin is counted in its resting levels. The body may come to tolerate a part of any change in it."""
    volume_dl, resting, effectiveness, uptake, uptake_rate, hill, most = p[:7]
    production, liver_rate, suppression, inhibition, storage, steepness, by_insulin = p[7:14]
    mass_action, exchange, return_rate, clearance, passage, tolerance, tolerance_rate = p[14:21]
    kidney_mgdl, excretion = p[21:23]
    glucose, in_tissue, insulin, in_muscle, on_the_way, in_liver, tolerated = x[:7]
    level, drive = np.log(glucose / 120), np.exp(hill * np.log(in_muscle + 1e-9))
    used = uptake * drive * (most + 1) / (most + drive) * np.exp(mass_action * level)
    spur = suppression * (1 - in_liver + tolerance * (tolerated - 1)) - inhibition * max(level, -0.7)
    produced = uptake + production * (np.exp(min(spur, 1.5)) - 1)
    filling = np.exp(steepness * level) * (1 - by_insulin + by_insulin * 3 * in_liver / (2 + in_liver))
    stored = storage * (9 * filling / (8 + filling) - 1)
    change = produced - used * min(glucose / 40, 1.0) - stored - effectiveness * (glucose - 120)
    change += glucose_mg / volume_dl - exchange * (glucose - in_tissue)
    x[0] = max(glucose + change - excretion * max(glucose - kidney_mgdl, 0.0), 1.0)
    x[1] += max(return_rate, exchange) * (glucose - in_tissue)
    x[2] += clearance * (sensitivity * insulin_u / resting - insulin)
    x[3] += uptake_rate * (insulin - in_muscle)
    x[4] += passage * (insulin - on_the_way)
    x[5] += liver_rate * (on_the_way - in_liver)
    x[6] += tolerance_rate * (min(in_liver, 3.0) - tolerated)
    return x[0]


_CORES = {
    Model.PADOVA: lambda _, table, keen: padova_core(table),
    Model.HOVORKA: _hovorka_core,
    Model.KANDERIAN: _kanderian_core,
    Model.ASSORTED: _assorted_core,
    Model.SORENSEN: lambda rng, weight_kg, keen: sorensen.draw(rng, weight_kg),
}


@njit(cache=True, fastmath=True)
def _digest(x: np.ndarray, body: Body, speed: float) -> float:
    """The glucose that reaches the blood in this minute, in mg."""
    grinding, slowest, absorption, full, empty, absorbed = body.digestion[:6]
    bite = min(x[PLATE], 5000.0)
    x[PLATE] -= bite
    x[MEAL] += bite
    ground, emptied = speed * grinding * x[SOLID], 0.0
    if body.gut == Gut.DALLA_MAN and x[SOLID] + x[LIQUID] > 1:
        share = (x[SOLID] + x[LIQUID]) / x[MEAL]
        pace = 1 / (1 + np.exp(5 * (full - share) / (1 - full))) + 1 / (
            1 + np.exp(5 * (share - empty) / empty)
        )
        emptied = speed * (slowest + (grinding - slowest) * pace) * x[LIQUID]
    elif body.gut == Gut.LEHMANN:
        emptied = min(speed * slowest, x[LIQUID] / 15)
    elif body.gut == Gut.LINEAR:
        emptied, absorption = ground, speed * absorption
    taken, sweet = absorption * x[BOWEL], x[SUGAR] / 18
    x[SOLID] += bite - ground
    x[LIQUID] += ground - emptied
    x[BOWEL] += emptied - taken
    x[SUGAR] -= sweet
    return absorbed * (taken + sweet)


@njit(cache=True, fastmath=True)
def serve(x: np.ndarray, grams: float) -> None:
    if grams > 0 and x[PLATE] == 0:
        x[MEAL] = x[SOLID] + x[LIQUID]
    x[PLATE] += 1000 * grams


@njit(cache=True, fastmath=True)
def advance(
    x: np.ndarray, body: Body, minutes: int, u_per_min: float, sensitivity: float, flux: float, speeds: tuple
) -> None:
    """`flux` is glucose from elsewhere in mg/kg/min, and `speeds` are the gut's and the depots'."""
    meal, dose = body.crowding
    gut_speed = speeds[0] * (1 + meal) / (1 + meal * (x[SOLID] + x[LIQUID]) / (350 * body.weight_kg))
    speed = speeds[1] * (1 + dose) / (1 + dose * (x[DEPOT] + x[DEEP_DEPOT]) / (0.06 * body.weight_kg))
    direct, deeper, deep = body.depots[0] * speed, body.depots[1] * speed, body.depots[2] * speed
    core = x[CORE:]
    for _ in range(minutes):
        insulin_u = direct * x[DEPOT] + deep * x[DEEP_DEPOT]
        x[DEEP_DEPOT] += deeper * x[DEPOT] - deep * x[DEEP_DEPOT]
        x[DEPOT] += u_per_min - (direct + deeper) * x[DEPOT]
        x[DEFENCE] += (body.defence * max(75 - x[PLASMA], 0.0) / 25 - x[DEFENCE]) / 20
        elsewhere = x[DEFENCE] + (flux if flux > 0 else flux * min(x[PLASMA] / 120, 1.5))
        glucose_mg = _digest(x, body, gut_speed) + elsewhere * body.weight_kg
        if body.model == Model.PADOVA:
            plasma = _padova(core, body.core, insulin_u, glucose_mg, sensitivity)
        elif body.model == Model.HOVORKA:
            plasma = _hovorka(core, body.core, insulin_u, glucose_mg, sensitivity)
        elif body.model == Model.KANDERIAN:
            plasma = _kanderian(core, body.core, insulin_u, glucose_mg, sensitivity)
        elif body.model == Model.ASSORTED:
            plasma = _assorted(core, body.core, insulin_u, glucose_mg, sensitivity)
        else:
            plasma = sorensen.minute(core, body.core, insulin_u, glucose_mg, sensitivity)
        x[TISSUE] += (x[PLASMA] - x[TISSUE]) / body.lag_min
        x[PLASMA] = plasma
