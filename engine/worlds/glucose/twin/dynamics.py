"""The kernel tick by tick, and its response to a little more glucose."""

import numpy as np
from numba import njit

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.kernel import PARAMETERS, STATES, advance

VOLUME = PARAMETERS.index("Vg")
PLASMA, TISSUE, SENSED = (STATES.index(name) for name in ("Gp", "Gt", "Gs"))


@njit(inline="always")
def _tick(states: Array, parameters: Array, flux: Array, dose: Array, tick_min: int) -> None:
    advance(states, parameters, flux, dose, tick_min, 0)
    # In the kernel, glucose that once falls below zero stays there, and a fit could never recover.
    for body in range(len(states)):
        for state in (PLASMA, TISSUE, SENSED):
            states[body, state] = max(states[body, state], 0.0)


@njit(cache=True, nogil=True)
def course(states: Array, parameters: Array, appearance: Array, doses: Array, tick_min: int) -> tuple:
    """Sensed glucose (ticks x bodies) and the first body's states, both at each tick's start.

    The bodies share `appearance`, one item a tick; `doses` is ticks x bodies.
    """
    sensed, path = np.empty(doses.shape), np.empty((len(doses), states.shape[1]))
    flux, dose = np.empty((1, 2 * tick_min + 1)), np.empty((len(states), 1))
    for tick in range(len(doses)):
        for state in range(states.shape[1]):
            path[tick, state] = states[0, state]
        for body in range(len(states)):
            sensed[tick, body] = states[body, SENSED] / parameters[body, VOLUME]
            dose[body, 0] = doses[tick, body]
        flux.fill(appearance[tick])
        _tick(states, parameters, flux, dose, tick_min)
    return sensed, path


@njit(cache=True, nogil=True, fastmath=True)
def propagate(moves: Array, fluxes: Array) -> Array:
    """The slope of sensed glucose along each column of extra appearance (ticks x columns)."""
    ticks, columns = fluxes.shape
    sensed, plasma, tissue = np.zeros((ticks, columns)), np.zeros(columns), np.zeros(columns)
    for tick in range(ticks - 1):
        a = moves[tick]
        pp, pt, pf, tp, tt, tf = a[0, 0], a[0, 1], a[0, 3], a[1, 0], a[1, 1], a[1, 3]
        sp, st, ss, sf = a[2, 0], a[2, 1], a[2, 2], a[2, 3]
        now, then, flux = sensed[tick], sensed[tick + 1], fluxes[tick]
        for i in range(columns):
            p, t, f = plasma[i], tissue[i], flux[i]
            plasma[i] = pp * p + pt * t + pf * f
            tissue[i] = tp * p + tt * t + tf * f
            then[i] = sp * p + st * t + ss * now[i] + sf * f
    return sensed


def transitions(path: Array, parameters: Array, tick_min: int) -> Array:
    """For each tick of `path`, the matrix that carries a small change of glucose through it."""
    p = dict(zip(PARAMETERS, parameters, strict=True))
    x = dict(zip(STATES, (path + np.vstack([path[1:], path[-1:]])).T / 2, strict=True))
    producing = p["kp1"] > p["kp2"] * x["Gp"] + p["kp3"] * x["XL"]
    rates = np.zeros((len(path), 4, 4))  # of plasma, tissue and sensed glucose, and a constant flux
    rates[:] = [[-p["k1"], p["k2"], 0, 1], [p["k1"], -p["k2"], 0, 0], [p["ksc"], 0, -p["ksc"], 0], [0] * 4]
    rates[:, 0, 0] -= p["kp2"] * producing + p["ke1"] * (x["Gp"] > p["ke2"])
    rates[:, 1, 1] -= (p["Vm0"] + p["Vmx"] * x["X"]) * p["Km0"] / (p["Km0"] + np.abs(x["Gt"])) ** 2
    moves = np.linalg.matrix_power(np.eye(4) + rates * (tick_min / 16), 16)
    moves[:, :3, 3] /= p["Vg"]
    return moves


@njit(cache=True, nogil=True)
def follow(
    states: Array, parameters: Array, appearance: Array, doses: Array, plasma_mgdl: Array, tick_min: int
) -> tuple:
    """Steer every body along `plasma_mgdl` by adding to `appearance`.

    Returns the appearance that each body got (bodies x ticks) and its states on the hour
    (hours x bodies x STATES).
    """
    count, hour = len(states), 60 // tick_min
    steered = np.empty((count, len(doses)), np.float32)
    paths = np.empty((len(doses) // hour + 1, count, states.shape[1]))
    flux, dose, lasting = np.empty((count, 2 * tick_min + 1)), np.empty((count, 1)), np.zeros(count)
    for tick in range(len(doses)):
        for body in range(count):
            for state in range(states.shape[1] * (tick % hour == 0)):
                paths[tick // hour, body, state] = states[body, state]
            miss = plasma_mgdl[tick] * parameters[body, VOLUME] - states[body, PLASMA]
            lasting[body] += miss * tick_min / 50
            steered[body, tick] = appearance[tick] + lasting[body] + miss / 4
            flux[body].fill(steered[body, tick])
        dose.fill(doses[tick])
        _tick(states, parameters, flux, dose, tick_min)
    return steered, paths


def half_minutes(appearance: Array, tick_min: int) -> Array:
    """Rows of one item a tick, as the kernel takes them."""
    counts = np.full(appearance.shape[1], 2 * tick_min)
    counts[-1] += 1
    return np.repeat(appearance.astype(np.float32, copy=False), counts, axis=1)
