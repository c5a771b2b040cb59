"""Changes that a pump or a pen can deliver, and finding them by comparing two arms' actions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from otherwise.engine.arrays import Array, Mask
from otherwise.engine.worlds.glucose.actions import BASAL, BOLUS, MEAL
from otherwise.engine.worlds.glucose.kernel import PMOL_PER_U

FINEST_U_PER_MIN = 0.05 / PMOL_PER_U
BASAL_STEP_U_PER_H = 0.05
BASAL_BLOCK_MIN = 30
LONGEST_SUSPENSION_MIN = 120
SNACKS_G = (5.0, 10.0, 15.0, 20.0, 30.0)
MOST_SHARED = 10  # edits whose every subset is played


@dataclass(frozen=True, order=True)
class Hold:
    """A bolus or a meal at one step, or a temporary basal over several. Step 0 opens the window."""

    start: int
    stop: int
    part: int
    value: float


def with_holds(holds: Iterable[Hold], actions: Array) -> Array:
    actions = actions.copy()
    for hold in holds:
        actions[hold.start : hold.stop, hold.part] = hold.value
    return actions


def edits_between(before: Array, after: Array, among: Mask) -> list[Hold]:
    """Each bolus and meal that differs at these steps, and each stretch of one basal rate that does."""
    differs = (np.abs(after - before) > 1e-9) & among[:, None]
    found = [
        Hold(t, t + 1, part, float(after[t, part]))
        for part in (BOLUS, MEAL)
        for t in np.flatnonzero(differs[:, part]).tolist()
    ]
    stretch = np.cumsum(np.abs(np.diff(after[:, BASAL], prepend=np.inf)) > 1e-9)
    steps = np.flatnonzero(differs[:, BASAL])
    for run in filter(len, np.split(steps, np.flatnonzero(np.diff(stretch[steps])) + 1)):
        found.append(Hold(int(run[0]), int(run[-1]) + 1, BASAL, float(after[run[0], BASAL])))
    return sorted(found)


def shares(
    edits: Sequence[Hold], before: Array, after: Array, worth: Callable[[Array], Array]
) -> list[float]:
    """Each edit's Shapley share of what they gain together, given the worth of n x steps x 3 actions."""
    if not 1 < len(edits) <= MOST_SHARED:
        return [1 / len(edits) for _ in edits]
    subsets = (np.arange(2 ** len(edits))[:, None] >> np.arange(len(edits)) & 1).astype(bool)
    actions = np.tile(after, (len(subsets), 1, 1))
    for edit, kept in zip(edits, subsets.T, strict=True):
        actions[~kept, edit.start : edit.stop, edit.part] = before[edit.start : edit.stop, edit.part]
    gains, sizes, values = worth(actions), subsets.sum(axis=1), []
    for number in range(len(edits)):
        without = np.flatnonzero(~subsets[:, number])
        added = gains[without + 2**number] - gains[without]
        values.append(np.mean([added[sizes[without] == size].mean() for size in range(len(edits))]))
    return (np.array(values) / ((gains[-1] - gains[0]) or np.inf)).tolist()


def delivered(u_per_min: Array) -> Array:
    """A rate as simglucose's pump rounds it. Over a day, a small child's glucose shows the difference."""
    return np.round(u_per_min / FINEST_U_PER_MIN) * FINEST_U_PER_MIN
