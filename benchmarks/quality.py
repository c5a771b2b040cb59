"""The glucose policy and its refinement against a slow optimiser, on days that training never saw."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer
from scipy.optimize import minimize

from otherwise.engine import Question, explain, load_policy, open_world
from otherwise.engine.worlds.glucose import sampler
from otherwise.engine.worlds.glucose.actions import BASAL
from otherwise.engine.worlds.glucose.cohort import cohort
from otherwise.engine.worlds.glucose.days import random_day

IMPROVABLE, IMPROVED = 0.25, 0.05


def windows(count: int, seed: int) -> Iterator[tuple]:
    """Every patient in turn. Training draws from other streams of random numbers."""
    rng, patients = np.random.default_rng([seed, 99]), list(cohort().values())
    for number in range(count):
        while np.min((day := random_day(patients[number % len(patients)], rng)).true_mgdl) < 20:
            pass
        world = open_world(day)
        yield world, sampler.window(world, rng)


def reference(world, window, budget: float) -> float:
    """SLSQP's best guarded gain within a distance, from several starts. It raises and lowers doses apart."""
    problem = world.problem(Question(), window)
    steps, doses, weights = problem.steps, problem.factual.doses, np.tile(problem.weights[: problem.steps], 2)
    floor = np.minimum(problem.factual.glucose, 80) - 0.5
    remembered: dict[bytes, np.ndarray] = {}

    def played(x: np.ndarray) -> np.ndarray:
        """The gain and the guard's margins, at x and at x nudged in each direction."""
        if x.tobytes() not in remembered:
            points = np.vstack([x, x + 1e-5 * np.eye(2 * steps)[:steps]])
            actions = np.tile(problem.recorded, (len(points), 1, 1))
            actions[:, :steps, BASAL] += 60 * (points[:, :steps] - points[:, steps:])
            simulator = problem.simulator(exact=True)
            simulator.reset(len(points))
            simulator.step(actions)
            trace = simulator.trace()
            margins = trace.glucose - floor
            remembered[x.tobytes()] = np.column_stack([problem.score(trace, actions).gain, margins])
        return remembered[x.tobytes()]

    def slopes(x: np.ndarray) -> np.ndarray:
        up = (played(x)[1:] - played(x)[0]).T / 1e-5
        return np.hstack([up, -up])

    constraints = [
        {"type": "ineq", "fun": lambda x: played(x)[0, 2:], "jac": lambda x: slopes(x)[2:]},
        {"type": "ineq", "fun": lambda x: budget - weights @ x, "jac": lambda x: -weights},
    ]
    bounds = [(0, 25 / problem.step_min - dose) for dose in doses[:steps]] + [(0, d) for d in doses[:steps]]
    best = 0.0
    for start in (np.zeros(2 * steps), np.eye(2 * steps)[0] * budget / 4):
        x = minimize(
            lambda x: -played(x)[0, 0],
            start,
            jac=lambda x: -slopes(x)[0],
            method="SLSQP",
            bounds=bounds,
            constraints=constraints,
            options={"maxiter": 100, "ftol": 1e-7},
        ).x
        if played(x)[0, 1:].min() > -1e-3 and weights @ x < budget + 1e-4:
            best = max(best, played(x)[0, 0])
    return best


def main(
    count: int = 120,
    seed: int = 2027,
    policy: Path | None = None,
    as_json: bool = typer.Option(False, "--json"),
):
    actor, rows = policy and load_policy(policy), []
    for world, window in windows(count, seed):
        # An answer before a low has more to meet than the guard, which is all that SLSQP knows.
        low = np.nanmin(world.recorded(Question(), window[1])["glucose"][window[0] :]) < 70
        if not low and (best := reference(world, window, 1.0)) > IMPROVABLE:
            knee = explain(world, window, policy=actor)
            rows.append(
                (
                    best,
                    explain(world, window, policy=actor, policy_only=True).gain,
                    explain(world, window, policy=actor, policy_only=True, max_distance=1).gain,
                    explain(world, window, policy=actor, max_distance=1).gain,
                    knee.gain / max(reference(world, window, knee.distance), IMPROVED),
                    explain(world, window, policy=actor, max_distance=1, max_edits=3).gain,
                    knee.seconds,
                )
            )
    best, default, alone, refined, at_knee, edited, seconds = np.array(rows).T
    result = {
        "windows": count,
        "improvable": len(rows),
        "policy_improved_default": np.mean(default > IMPROVED),
        "policy_improved_within_1": np.mean(alone > IMPROVED),
        "policy_share_of_gain": alone.sum() / best.sum(),
        "policy_mean_share": np.mean(alone / best),
        "refined_worst_share": np.min(refined / best),
        "knee_worst_share": at_knee.min(),
        "three_edits_share_of_gain": edited.sum() / refined.sum(),
        "three_edits_windows_at_90": np.mean(edited >= 0.9 * refined),
        "three_edits_worst_share": np.min(edited / refined),
        "median_seconds": np.median(seconds),
    }
    print(json.dumps(result, indent=None if as_json else 1))


if __name__ == "__main__":
    typer.run(main)
