"""Sorensen's organ-by-organ model (MIT thesis, 1985), without a pancreas. Held out of the twin.

Flows and volumes are those of a 70 kg man; another weight dilutes doses and meals. Insulin acts relative to
its level in each organ under a reference infusion, so that a larger one makes a more resistant person.
As in diabetes, the liver is used to more glucose than a healthy one, and stores half as much.
"""

import numpy as np
from numba import njit

_SUBSTEPS = 5
# Glucose in seven places and the brain's tissue, insulin in seven, three slow signals and glucagon.
_START = (*[110.0] * 8, *[15.0] * 7, 1.0, 1.0, 0.0, 1.0)


def draw(rng: np.random.Generator, weight_kg: float) -> tuple[list[float], list[float]]:
    """Parameters, and a state to settle from."""
    reference_mu_per_min = 17 * rng.lognormal(0, 0.3)
    muscle, liver, uptake, defence = rng.lognormal(0, [0.3, 0.1, 0.3, 0.3])
    return [70 / weight_kg, reference_mu_per_min, muscle, liver, uptake / 2, defence, 1.4], list(_START)


@njit(cache=True, fastmath=True)
def minute(x: np.ndarray, p: np.ndarray, insulin_u: float, glucose_mg: float, sensitivity: float) -> float:
    dilution, reference, muscle, liver, uptake, defence, used_to = p[:7]
    # At rest, 1 mU/min keeps the heart at 1.356 mU/L, the liver at 0.6 of that and the tissue at 0.383.
    at_heart, h = 1.356 * reference / sensitivity, 1 / _SUBSTEPS
    for _ in range(_SUBSTEPS):
        Gbv, Gbi, Gh, Gg, Gl, Gk, Gpv, Gpi, Ib, Ih, Ig, Il, Ik, Ipv, Ipi, Mp, Mu, f2, glucagon = x[:19]
        in_liver, in_tissue = Il / (0.6 * at_heart), Ipi / (0.383 * at_heart)
        peripheral = 35 * muscle * Gpi / 86.8 * (7.03 + 6.52 * np.tanh(0.338 * (in_tissue - 5.82)))
        sugared = Gl / (101 * used_to)
        spur = 2.7 * np.tanh(0.39 * glucagon)
        produced = 155 * liver * Mp * (spur - f2) * (1.42 - 1.41 * np.tanh(0.62 * (sugared - 0.497)))
        stored = 20 * uptake * Mu * (5.66 + 5.66 * np.tanh(2.44 * (sugared - 1.48)))
        excreted = 71 + 71 * np.tanh(0.011 * (Gk - 460)) if Gk < 460 else 0.872 * Gk - 330
        x[0] += h * (5.9 * (Gh - Gbv) - 4.5 / 2.1 * (Gbv - Gbi)) / 3.5
        x[1] += h * (4.5 / 2.1 * (Gbv - Gbi) - 70 * min(Gbi / 10, 1.0)) / 4.5
        x[2] += h * (5.9 * Gbv + 12.6 * Gl + 10.1 * Gk + 15.1 * Gpv - 43.7 * Gh - 10) / 13.8
        x[3] += h * (10.1 * (Gh - Gg) - 20 + glucose_mg * dilution) / 11.2
        x[4] += h * (2.5 * Gh + 10.1 * Gg - 12.6 * Gl + produced - stored) / 25.1
        x[5] += h * (10.1 * (Gh - Gk) - excreted) / 6.6
        x[6] += h * (15.1 * (Gh - Gpv) - 67.4 / 5 * (Gpv - Gpi)) / 10.4
        x[7] += h * (67.4 / 5 * (Gpv - Gpi) - peripheral) / 67.4
        x[8] += h * 0.45 * (Ih - Ib) / 0.26
        x[9] += h * (0.45 * Ib + 0.9 * Il + 0.72 * Ik + 1.05 * Ipv - 3.12 * Ih) / 0.99
        x[9] += h * 1000 * insulin_u * dilution / 0.99
        x[10] += h * 0.72 * (Ih - Ig) / 0.94
        x[11] += h * (0.6 * (0.18 * Ih + 0.72 * Ig) - 0.9 * Il) / 1.14
        x[12] += h * 0.72 * (0.7 * Ih - Ik) / 0.51
        x[13] += h * (1.05 * (Ih - Ipv) - 6.74 / 20 * (Ipv - Ipi)) / 0.74
        x[14] += h * (6.74 / 20 * (Ipv - Ipi) - Ipi / (0.85 / (0.15 * 1.05) - 20 / 6.74)) / 6.74
        x[15] += h * (1.21 - 1.14 * np.tanh(1.66 * (in_liver - 0.89)) - Mp) / 25
        x[16] += h * (2 * np.tanh(0.55 * in_liver) - Mu) / 25
        x[17] += h * ((spur - 1) / 2 - f2) / 65
        by_glucose = 2.93 - 2.1 * np.tanh(4.18 * (Gh / 91.9 - 0.61))
        by_insulin = 1.31 - 0.61 * np.tanh(1.06 * (Ih / at_heart - 0.47))
        x[18] += h * 0.08 * ((by_glucose * by_insulin) ** (0.5 * defence) - glucagon)
    return x[6]
