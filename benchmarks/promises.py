"""The four promises, checked on random questions in every world. The tests run a few of the same."""

import json
import operator
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import typer

from otherwise.engine import Explanation, explain
from otherwise.engine.readers.agents import shipped_agent
from otherwise.engine.worlds import WORLDS, world_class
from otherwise.engine.worlds.glucose.gut import digest
from otherwise.engine.worlds.glucose.kernel import advance

QUESTIONS_AN_EPISODE = 5
COMPARE = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}


def random_rule(world, rng: np.random.Generator, start: int) -> tuple[str, tuple]:
    """A rule as text, and as (column, comparison, threshold, action) for the checks to read on their own."""
    sign = rng.choice(list(COMPARE))
    if world.episode.world == "glucose":
        name, column, fixed = "glucose", 0, [rng.choice([0, 0.03, 0.2])]
        threshold = round(world.episode.sensor_mgdl[start] + rng.normal(0, 10))
    else:
        column, fixed = rng.integers(6), rng.choice([-1, 0, 0.25, 0.75], 2)
        name = list(world.signals)[column]
        threshold = round(float(world.episode.observations[start, column] + rng.normal(0, 0.05)), 3)
    action = rng.choice(["fixed", "fixed", "recorded", "policy"])
    text = f"{name} {sign} {threshold} -> {', '.join(map(str, fixed)) if action == 'fixed' else action}"
    return text, (column, COMPARE[sign], threshold, fixed if action == "fixed" else action)


def seen(world, arm) -> np.ndarray:
    """What rules and agents see before each step, from the arm alone."""
    if "observations" in arm:
        return arm["observations"]
    sensor, none = arm["sensor"], np.zeros(len(arm["sensor"]))
    trend = np.diff(sensor, prepend=sensor[0]) / world.episode.step_min
    return np.column_stack([sensor, none, trend, none, none + np.nanmedian(world.episode.basal_u_per_h) / 60])


def replay_error(world, explanation: Explanation) -> float:
    """Against a replay from step 0: in Gymnasium, or on the kernel that the tests hold to simglucose."""
    if explanation.world == "lander":
        return world.verify(explanation)
    arm, patient = explanation.counterfactual, world.patient.physiology
    appearance = digest(world.patient.served_g(0, len(arm["actions"])), patient.gut, np.zeros(6))[None]
    start = patient.resting_state[None], patient.parameters[None]
    means, _ = advance(*start, appearance, arm["actions"][None], world.episode.step_min, 0)
    return np.abs(np.maximum(means[0], 0) - arm["glucose"][1:]).max()


def faults(world, explanation: Explanation, rules: list[tuple]) -> Iterator[str]:
    (start, stop), before, after = explanation.window, explanation.original, explanation.counterfactual
    if any(not np.array_equal(before[name][:start], after[name][:start]) for name in before):
        yield "something changed before the window"
    if not np.array_equal(before["actions"][stop:], after["actions"][stop:]):
        yield "an action changed after the window"
    observations = seen(world, after)
    for step in range(start, min(stop, len(after["actions"]))):
        holding = (action for i, holds, threshold, action in rules if holds(observations[step, i], threshold))
        if (action := next(holding, None)) is None:
            continue
        if isinstance(action, str):
            follows = shipped_agent(explanation.world)(observations[[step]])[0]
            action = before["actions"][step] if action == "recorded" else follows
        if not np.allclose(after["actions"][step], action, atol=1e-5):
            yield f"a rule was broken at step {step}"
    if (
        explanation.found
        and "glucose" in after
        and np.any(after["glucose"] < np.minimum(before["glucose"], 80) - 0.5)
    ):
        yield "the low guard was broken"
    budget = explanation.question.max_distance
    if explanation.found and (
        explanation.gain <= 0 or (budget is not None and explanation.distance > budget)
    ):
        yield "an answer gains nothing, or lies past the distance"
    if not explanation.found and not rules and not np.array_equal(before["actions"], after["actions"]):
        yield "nothing was found, yet the actions changed"
    if np.any(np.diff([(point.distance, point.gain) for point in explanation.frontier], axis=0) <= 0):
        yield "a point of the frontier is dominated"
    if replay_error(world, explanation) > 1e-5:
        yield "the trace differs from its replay"


def ask(name: str, seed: int) -> list[tuple[bool, list[str]]]:
    """Random questions on one random episode: for each, whether it was answered, and its faults."""
    rng, kind = np.random.default_rng([seed, 77]), world_class(name)
    world, results = kind.simulate(rng.choice(kind.subjects), rng), []
    for _ in range(QUESTIONS_AN_EPISODE):
        start = int(rng.integers(world.steps))
        window = start, min(start + int(rng.integers(1, 25)), world.steps)
        texts, rules = zip(*(random_rule(world, rng, start) for _ in range(2)), strict=True)
        count = rng.integers(3)
        options = {
            "policy_only": rng.random() < 0.3,
            "max_distance": rng.exponential(2) if rng.random() < 0.4 else None,
            "max_edits": int(rng.integers(1, 4)) if rng.random() < 0.25 else None,
        }
        explanation = explain(world, window, texts[:count], **options)
        if explanation.frontier:
            explanation = explanation.choose(rng.integers(len(explanation.frontier)))
        found = [
            f"{name}, seed {seed}, {explanation.question}: {fault}"
            for fault in faults(world, explanation, rules[:count])
        ]
        results.append((explanation.found, found))
    return results


def main(questions: int = 10_000, workers: int = 2, as_json: bool = typer.Option(False, "--json")):
    seeds = range(1000, 1000 + questions // QUESTIONS_AN_EPISODE)
    with ProcessPoolExecutor(workers) as pool:
        asked = pool.map(ask, [list(WORLDS)[seed % len(WORLDS)] for seed in seeds], seeds)
        results = [result for episode in asked for result in episode]
    broken = [fault for _, found in results for fault in found]
    result = {"questions": len(results), "found": sum(found for found, _ in results), "faults": broken}
    print(json.dumps(result, indent=None if as_json else 1))
    raise typer.Exit(bool(broken))


if __name__ == "__main__":
    typer.run(main)
