"""The kernel and a full explanation, against stock simglucose in the same run."""

import json
import timeit
from types import SimpleNamespace

import numpy as np
import typer

from otherwise.engine import explain
from otherwise.engine.worlds import world_named
from otherwise.engine.worlds.glucose.cohort import physiology
from otherwise.engine.worlds.glucose.gut import digest
from otherwise.engine.worlds.glucose.kernel import advance
from otherwise.engine.worlds.glucose.stock import stock_environment

PATIENT, STEPS, BATCH = physiology("adult#001"), 180, 1024
SERVED = 60 * np.eye(1, 3 * STEPS, 30)[0]
DOSES = PATIENT.basal_u_per_min + 2 * np.eye(1, STEPS, 11)[0]


def stock_seconds(quick: bool) -> float:
    """Nine hours with a meal and a bolus, without the set-up."""
    environment = stock_environment(PATIENT.name, SERVED, quick=quick)
    return timeit.timeit(
        lambda: [environment.step(SimpleNamespace(basal=d, bolus=0)) for d in DOSES], number=1
    )


def kernel_seconds(candidates: int) -> float:
    """The same nine hours, gut included, for each candidate."""

    def run() -> None:
        appearance = digest(SERVED, PATIENT.gut, np.zeros(6))[None]
        states, doses = np.tile(PATIENT.resting_state, (candidates, 1)), np.tile(DOSES, (candidates, 1))
        advance(states, PATIENT.parameters[None], appearance, doses, 3, 0)

    return float(np.median(timeit.repeat(run, number=1, repeat=21))) / candidates


def explanation_seconds(name: str, count: int = 40) -> list[float]:
    """With its frontier, on new episodes; about a quarter of the windows have rules."""
    rng, sampler, seconds = np.random.default_rng([2027, 5]), world_named(name).sampler, []
    while len(seconds) <= count:
        world = sampler.simulate(rng.choice(sampler.SUBJECTS), rng)
        if window := sampler.window(world, rng):
            seconds.append(explain(world, window, sampler.rules(rng)).seconds)
    return seconds[1:]


def main(as_json: bool = typer.Option(False, "--json")):
    stock, alone, batched = stock_seconds(quick=False), kernel_seconds(1), kernel_seconds(BATCH)
    result = {
        "simglucose_seconds": stock,
        "simglucose_without_pandas_seconds": stock_seconds(quick=True),
        "kernel_alone_ratio": stock / alone,
        "kernel_batched_ratio": stock / batched,
    }
    for name in ("glucose", "lander"):
        seconds = explanation_seconds(name)
        result |= {
            f"{name}_median_seconds": np.median(seconds),
            f"{name}_worst_seconds": max(seconds),
            f"{name}_median_share_of_simglucose": np.median(seconds) / stock,
        }
    print(json.dumps(result, indent=None if as_json else 1))


if __name__ == "__main__":
    typer.run(main)
