"""Arrays from a vector environment, shaped (steps, environments, ...), as episodes end to end."""

import numpy as np

from otherwise.engine.errors import InputError
from otherwise.engine.readers import trajectories
from otherwise.engine.worlds.lander.readers import flights

X_A_STEP = 0.01  # for each unit of vx, in the observation's scales
RESET_JUMP = 0.15  # of x and y together: further than a lander flies in a step


def by_step(observations: np.ndarray, actions: np.ndarray, rewards: np.ndarray) -> bool:
    """Whether time runs along the first axis: along it, x moves as vx says."""
    alike = actions.shape[:2] == rewards.shape[:2] and rewards.size == np.prod(rewards.shape[:2])
    if not alike or observations.shape[1:] != (rewards.shape[1], 8) or observations.dtype.kind != "f":
        return False
    if len(observations) - len(rewards) not in (0, 1):
        return False

    def flown(along: np.ndarray) -> int:
        with np.errstate(all="ignore"):
            moved = np.diff(along[..., 0], axis=0)
            return int((np.abs(moved - X_A_STEP * along[1:, :, 2]) < 0.2 * np.abs(moved)).sum())

    steps, environments = rewards.shape[:2]
    plain = len(observations) > steps or (environments == 1 and steps > 1)
    return plain or flown(observations) > max(flown(observations.swapaxes(0, 1)), rewards.size / 4)


def end_to_end(arrays: dict[str, np.ndarray], name: str) -> dict[str, np.ndarray]:
    """With `starts` marked, and each setting given for every step."""
    steps, environments = arrays["rewards"].shape[:2]

    def marks(*names: str) -> np.ndarray:
        found = [arrays[n] for n in names if n in arrays and arrays[n].size == steps * environments]
        return np.any(
            [np.zeros((steps, environments)), *(a.reshape(steps, environments) != 0 for a in found)], axis=0
        )

    def later(rows: np.ndarray, by: int) -> np.ndarray:
        return np.pad(rows, ((max(by, 0), max(-by, 0)), (0, 0)))[max(-by, 0) :][:steps]

    observations, rewards = arrays["observations"][:steps], arrays["rewards"].reshape(steps, environments)
    with np.errstate(all="ignore"):
        jumped = (
            np.abs(np.diff(observations[..., :2], axis=0, prepend=observations[:1, :, :2])).sum(2)
            > RESET_JUMP
        )
    ended = marks("terminations", "truncations")
    # Libraries flag an episode's last step or the next one's first, and Gymnasium spends a step on the reset.
    idle = (later(ended, 1) | (ended & later(jumped, -1))) & ~jumped & (rewards == 0)
    unseen = later(ended & ~jumped & ~idle, 1) & ~idle
    starts = jumped | marks("starts") | unseen | later(idle, 1)
    starts[0] = True
    kept = ~idle.T
    flat = {
        n: a.swapaxes(0, 1)[kept]
        for n, a in (
            ("observations", observations),
            ("actions", arrays["actions"]),
            ("rewards", rewards),
            ("starts", starts),
        )
    }
    first = np.cumsum(starts, axis=0) == 1
    for setting in arrays.keys() & {"seed", *flights.WORLD}:
        values = arrays[setting]
        if values.size not in (1, environments, steps * environments):
            raise InputError(f"{name}: {setting} has {values.size} values for {environments} environments.")
        each = values.reshape(-1, min(values.size, environments)).astype(object)
        if (
            setting == "seed" and len(each) == 1
        ):  # only the first reset is seeded, each environment with the next
            if values.size == 1 and (seed := trajectories.seed(values.item(), name)) is not None:
                each = np.array([[seed + number for number in range(environments)]], object)
            each = np.where(first, each, np.array(None))
        flat[setting] = np.broadcast_to(each, starts.shape).T[kept]
    return flat
