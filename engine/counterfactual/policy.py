"""The counterfactual policy: how it plays a scene, and how it is stored."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from otherwise.engine.agent import Network, Weights
from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError
from otherwise.engine.files import ASSETS, write_atomically
from otherwise.engine.worlds.protocol import Rollout
from otherwise.engine.worlds.rulebook import Dynamics
from otherwise.engine.worlds.trials import Trials

FORMAT = 1
FILE = "policy.safetensors"
PRICES_ASKED = 12
MOST_PREDICTED_STEPS = 15_000  # each decision predicts the window again, so long windows get fewer
SHORTENINGS = np.array([0.9, 0.75, 0.55, 0.35, 0.2, 0.1, 0.03])


@dataclass(frozen=True, eq=False)
class Policy:
    world: str
    actor: Network  # the scene's features, then the price -> a correction to the recorded action
    training: Mapping[str, Any]  # the settings and seed that made it

    def save(self, folder: Path) -> None:
        about = {"format": FORMAT, "world": self.world, "training": self.training}
        about["sha256"] = _digest(self.actor.weights)
        content = safetensors.numpy.save(dict(self.actor.weights), {"otherwise": json.dumps(about)})
        write_atomically(folder / FILE, content)

    def consult(self, trials: Trials, max_distance: float | None) -> None:
        """Add the policy's answers at a range of prices, and shorter forms of them, to `trials`."""
        dynamics = trials.dynamics
        *_, last = decisions(dynamics, self.actor, np.linspace(0, 1, PRICES_ASKED))
        answers = trials.note(last.after)
        recorded = dynamics.unchanged()
        changes = np.unique(answers.plans - recorded, axis=0)
        # An answer may overshoot the guard or the budget: scaled down or cut short, it often does not.
        steps = np.arange(dynamics.scene.steps)[:, None]
        shorter = [share * changes for share in SHORTENINGS]
        shorter += [changes * (steps < share * len(steps)) for share in SHORTENINGS[1:5]]
        if max_distance is not None:
            forced = dynamics.play(recorded).distance
            spent = np.maximum(answers.distance - forced, 1e-9)
            to_budget = (max_distance - forced) / spent * 0.9995
            shorter += [(answers.plans - recorded) * to_budget[:, None, None]]
        trials.attempt(recorded + np.concatenate(shorter))


@dataclass(frozen=True, eq=False)
class Decision:
    """One step of the augmented MDP, in every copy of a scene."""

    free: NDArray[np.bool_]  # false where a rule governs, and the correction has no effect
    states: Array
    corrections: Array
    before: Rollout  # the prediction: decisions so far, then the recorded actions, all under the rules
    after: Rollout


def decisions(dynamics: Dynamics, actor: Callable[[Array], Array], price_levels: Array) -> Iterator[Decision]:
    """Play one copy of the scene for each price level, from 0 (change is cheapest) to 1 (dearest)."""
    scene = dynamics.scene
    before = dynamics.play(scene.admit(dynamics.unchanged(len(price_levels))))
    for step in range(0, scene.steps, -(-(scene.steps**2) // MOST_PREDICTED_STEPS)):
        free = before.governed[:, step] < 0
        states = np.column_stack([scene.features(step, before), 2 * price_levels - 1])
        corrections = actor(states)
        plans = before.plans.copy()
        plans[free, step] = scene.correct(step, corrections)[free]
        plans[:, step] = scene.admit(plans)[:, step]
        after = before if np.array_equal(plans, before.plans) else dynamics.play(plans)
        yield Decision(free, states, corrections, before, after)
        before = after


def load_policy(folder: Path | str) -> Policy:
    """A policy that `otherwise train` saved in this folder."""
    path = Path(folder) / FILE
    if not path.is_file():
        raise InputError(f"{folder}: holds no {FILE}; give a folder that a finished `otherwise train` wrote.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            about = json.loads(file.metadata()["otherwise"])
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        newer, whole = about["format"] > FORMAT, about["sha256"] == _digest(weights)
        policy = Policy(about["world"], Network(weights, "relu", squashed=True), about["training"])
    except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError):
        newer = whole = False
    if newer:
        raise InputError(f"{path}: was saved by a newer Otherwise; upgrade to open it.")
    if not whole:
        raise InputError(f"{path}: is damaged, or is no policy of Otherwise; train it again.")
    return policy


@cache
def shipped_policy(world: str) -> Policy:
    return load_policy(ASSETS / "policies" / world)


def _digest(weights: Weights) -> str:
    return hashlib.sha256(b"".join(weights[name].tobytes() for name in sorted(weights))).hexdigest()
