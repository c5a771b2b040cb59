"""The counterfactual policy: how it plays a problem, and how it is stored."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from otherwise.engine import frontier
from otherwise.engine.agent import Network, Weights
from otherwise.engine.archive import Archive
from otherwise.engine.arrays import Array
from otherwise.engine.errors import InputError
from otherwise.engine.files import ASSETS, as_path, write_atomically
from otherwise.engine.problem import Problem
from otherwise.engine.rollout import Rollout, rollout
from otherwise.engine.worlds import world_named

FORMAT = 1
FILE = "policy.safetensors"
LAMBDAS_ASKED = 12
MOST_PREDICTED_STEPS = 15_000  # each decision predicts the window again, so long windows get fewer
SHORTENINGS = np.array([0.9, 0.75, 0.55, 0.35, 0.2, 0.1, 0.03])


@dataclass(frozen=True, eq=False)
class Policy:
    world: str
    actor: Network  # the world's features, then lambda -> a correction to the recorded action
    training: Mapping[str, Any]  # the settings and seed that made it
    name: str | None = None  # of the folder that it came from

    def save(self, folder: Path | str) -> None:
        about = {"format": FORMAT, "world": self.world, "training": self.training}
        about["sha256"] = _digest(self.actor.weights)
        content = safetensors.numpy.save(dict(self.actor.weights), {"otherwise": json.dumps(about)})
        write_atomically(as_path(folder) / FILE, content)

    def propose(self, archive: Archive) -> None:
        """A solver: the policy's answers at a range of lambdas, and shorter forms of them."""
        problem, budget = archive.problem, archive.problem.question.max_distance
        *_, last = decisions(problem, self.world, self.actor, np.linspace(0, 1, LAMBDAS_ASKED))
        answers = archive.add(last.after)
        recorded = problem.unchanged()
        changes = np.unique(answers.plans - recorded, axis=0)
        # An answer may overshoot the guard or the budget: scaled down or cut short, it often does not.
        steps = np.arange(problem.steps)[:, None]
        shorter = [share * changes for share in SHORTENINGS]
        shorter += [changes * (steps < share * len(steps)) for share in SHORTENINGS[1:5]]
        if budget is not None:
            forced = rollout(problem, recorded).distance
            to_budget = (budget - forced) / np.maximum(answers.distance - forced, 1e-9) * 0.9995
            shorter += [(answers.plans - recorded) * to_budget[:, None, None]]
        archive.evaluate(recorded + np.concatenate(shorter))
        if "guard" in archive.refused and archive.gain.max(initial=0) < problem.least_gain:
            # Where nothing may be added in sum, it is taken back over the window.
            level = changes - changes.mean(axis=1, keepdims=True)
            archive.evaluate(recorded + np.concatenate([share * level for share in SHORTENINGS]))
        # Its own knee and end are replayed too, so that refinement can never show less than they do.
        archive.reserve = frontier.spread(archive, points=1)


@dataclass(frozen=True, eq=False)
class Decision:
    """One step of the augmented MDP, in every copy of a problem."""

    free: NDArray[np.bool_]  # false where a rule governs, and the correction has no effect
    states: Array
    corrections: Array
    before: Rollout  # the prediction: decisions so far, then the recorded actions, all under the rules
    after: Rollout


def decisions(
    problem: Problem, world: str, actor: Callable[[Array], Array], lambda_levels: Array
) -> Iterator[Decision]:
    """Play one copy for each level of lambda, from 0 (change is cheapest) to 1 (dearest)."""
    view = world_named(world).policy_view
    before = rollout(problem, problem.project(problem.unchanged(len(lambda_levels))))
    for step in range(0, problem.steps, -(-(problem.steps**2) // MOST_PREDICTED_STEPS)):
        free = before.governed[:, step] < 0
        states = np.column_stack([view.features(problem, step, before), 2 * lambda_levels - 1])
        corrections = actor(states)
        plans = before.plans.copy()
        plans[free, step] = view.correct(problem, step, corrections)[free]
        plans[:, step] = problem.project(plans)[:, step]
        after = before if np.array_equal(plans, before.plans) else rollout(problem, plans)
        yield Decision(free, states, corrections, before, after)
        before = after


def load_policy(folder: PathLike[str] | str) -> Policy:
    """A policy that `otherwise train` saved in this folder."""
    path = as_path(folder) / FILE
    if not path.is_file():
        raise InputError(f"{folder}: holds no {FILE}; give a folder that a finished `otherwise train` wrote.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            about = json.loads(file.metadata()["otherwise"])
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        newer, whole = about["format"] > FORMAT, about["sha256"] == _digest(weights)
        actor = Network(weights, "relu", squashed=True)
        policy = Policy(about["world"], actor, about["training"], path.resolve().parent.name)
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
