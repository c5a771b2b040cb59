"""What a diabetes window can gain at all, by brute force on the kernel and without the engine's search."""

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.cohort import physiology
from otherwise.engine.worlds.glucose.kernel import advance

from .diabetes import STEP_MIN, TAIL_STEPS, DiabetesWindow, reward

AMOUNTS = 100


def plans(window: DiabetesWindow) -> Array:
    """On top of the recorded doses or of none: from each step on, some amount of insulin at the full rate."""
    steps, most = len(window.actions), window.span[1]
    amounts = np.append(0, np.geomspace(0.01, steps * most, AMOUNTS))
    since = np.arange(steps) - np.arange(steps)[:, None]
    added = ((amounts[:, None, None] - since * most).clip(0, most) * (since >= 0)).reshape(-1, steps)
    return np.unique(np.vstack([np.minimum(window.actions.T + added, most), added]), axis=0)


def best_gains(window: DiabetesWindow) -> tuple[float, float]:
    """With the guard off, and on."""
    patient, doses = physiology(window.subject), np.vstack([window.actions.T, plans(window)])
    steps = doses.shape[1]
    doses = np.pad(doses, ((0, 0), (0, TAIL_STEPS)), constant_values=patient.basal_u_per_min)
    states, fasting = np.tile(window.state, (len(doses), 1)), np.zeros((1, 2 * STEP_MIN * doses.shape[1] + 1))
    glucose, ends = advance(states, patient.parameters[None], fasting, doses, STEP_MIN, 0)
    samples = np.insert((ends[:, :steps] + window.noise).clip(39, 600), 0, window.reading, axis=1)
    returns = np.vectorize(reward)((2 * samples[:, :-1] + samples[:, 1:]) / 3).sum(axis=1)
    safe = np.all(glucose >= np.minimum(glucose[0], 80) - 0.5, axis=1)
    return returns.max() - returns[0], returns[safe].max() - returns[0]
