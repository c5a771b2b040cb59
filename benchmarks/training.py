"""How soon training reaches the quality of Stable-Baselines3's TD3, and what dense credit buys.

As in the paper, a policy is judged by ten rollouts on each test window: ours at ten values of lambda, with no
refinement or shortening; the peer's once as it is and nine times with its exploration noise. All are scored
by the protocol's own replay. Times are CPU seconds on one core.
"""

import json
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
import typer
from paper_protocol.policies import practice, problem_of
from paper_protocol.scoring import IMPROVED, ROLLOUTS
from paper_protocol.setting import KINDS, Setting, data_folder, setting_of
from paper_protocol.window import Result, Window
from threadpoolctl import threadpool_limits
from training_peer import peer_rollouts

from otherwise.engine import Recipe
from otherwise.engine.asking import answers
from otherwise.engine.counterfactual.policy import Policy, decisions
from otherwise.engine.counterfactual.training import learn
from otherwise.engine.rollout import rollout

CHECKPOINTS = 20
ABLATION_ROUNDS = 300
ABLATION_WINDOWS = 60  # to train on, and as many to test on


@dataclass(frozen=True)
class Quality:
    """Means over the test windows, each figure from the window's best rollout by that figure."""

    improved: float
    gain: float
    gain_less_distance: float  # the paper's objective

    @classmethod
    def of(cls, windows: Sequence[Sequence[Result]]) -> "Quality":
        figures = [
            [(r.gain >= IMPROVED, r.gain, r.gain - r.distance) for r in rollouts] for rollouts in windows
        ]
        return cls(*np.max(figures, axis=1).mean(axis=0).tolist())

    def matches(self, other: "Quality") -> bool:
        return all(value >= getattr(other, name) for name, value in asdict(self).items())


def quality_of(policy: Policy, setting: Setting, windows: Sequence[Window]) -> Quality:
    results = []
    for window in windows:
        problem, shape = problem_of(setting, window), window.actions.shape
        *_, last = decisions(problem, policy.world, policy.actor, np.linspace(0, 1, ROLLOUTS))
        _, tails = answers(problem, rollout(problem, last.after.plans, exact=True), range(ROLLOUTS))
        plans = [answer.tail["actions"][: shape[0]].reshape(-1, shape[1]) for answer in tails]
        results.append([window.replay(plan) for plan in plans])
    return Quality.of(results)


def checkpoints(setting: Setting, windows: Sequence[Window], recipe: Recipe) -> list[tuple[float, Policy]]:
    """The policy along one training, each with the time that it had taken."""
    start, kept = time.process_time(), []
    stream = practice([problem_of(setting, window) for window in windows], recipe.seed)
    learn(
        setting.kind.world_name,
        stream,
        recipe,
        lambda _, policy: kept.append((time.process_time() - start, policy)),
    )
    return [kept[n - 1] for n in np.unique(np.geomspace(1, recipe.rounds, CHECKPOINTS).round().astype(int))]


def race(setting: Setting, seed: int, share: float) -> dict[str, Any]:
    """Both sides train on the same windows. Ours counts from when it stays level on all three figures."""
    checkpoints(setting, setting.train[:1], Recipe(rounds=1, warm_up_transitions=1))  # loads the kernels
    trained = checkpoints(setting, setting.train, Recipe(seed=seed))
    curve = [(seconds, quality_of(policy, setting, setting.test)) for seconds, policy in trained]
    start = time.process_time()
    rollouts = peer_rollouts(setting.train, seed, share)
    peer_seconds = time.process_time() - start
    theirs = Quality.of([rollouts(window) for window in setting.test])
    behind = max((seconds for seconds, ours in curve if not ours.matches(theirs)), default=0)
    level = next((seconds for seconds, _ in curve if seconds > behind), None)
    return {
        "peer": {"seconds": peer_seconds, **asdict(theirs)},
        "ours": {"seconds": curve[-1][0], **asdict(curve[-1][1])},
        "curve": [{"seconds": seconds, **asdict(ours)} for seconds, ours in curve],
        "seconds_to_match": level,
        "times_sooner": level and peer_seconds / level,
    }


def ablate(setting: Setting, seeds: int) -> list[dict[str, Any]]:
    """Only the credit differs. The discount is the paper's, which suits a reward at the end."""
    rows = []
    for steps in (20, 100):
        train, test = (setting.record(stream, ABLATION_WINDOWS, steps) for stream in ("practice", "test"))
        for credit, seed in product(("dense", "trajectory"), range(seeds)):
            recipe = Recipe(seed=seed, rounds=ABLATION_ROUNDS, discount=0.99, credit=credit)
            seconds, policy = checkpoints(setting, train, recipe)[-1]
            row = {
                "domain": setting.domain,
                "steps": steps,
                "credit": credit,
                "seed": seed,
                "seconds": seconds,
            }
            rows.append(row | asdict(quality_of(policy, setting, test)))
            print(rows[-1], file=sys.stderr)
    return rows


def main(
    folder: Annotated[
        Path | None,
        typer.Argument(exists=True, file_okay=False, help="The paper's data. Without it, new windows."),
    ] = None,
    share: Annotated[float, typer.Option(min=0, max=1, help="Of the peer's budget; 0 skips the race.")] = 1,
    seeds: Annotated[int, typer.Option(min=1, help="Of the race.")] = 3,
    only: Literal["diabetes", "lander"] | None = None,
    ablation_seeds: Annotated[int, typer.Option(min=0)] = 1,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    folder, races, rows = data_folder(folder), {}, []
    with threadpool_limits(limits=1):
        for domain in [only] if only else reversed(KINDS):
            if share:
                setting = setting_of(domain, "single", folder)
                races[domain] = [race(setting, seed, share) for seed in range(seeds)]
                print(domain, races[domain], file=sys.stderr)
            if ablation_seeds:
                rows += ablate(setting_of(domain, "multi", folder), ablation_seeds)
    result = {"share_of_peer_budget": share, "race": races, "ablation_runs": rows}
    if rows:
        medians = pd.DataFrame(rows).drop(columns="seed").groupby(["domain", "steps", "credit"]).median()
        result["ablation"] = medians.reset_index().to_dict("records")
    print(json.dumps(result, indent=None if as_json else 1))


if __name__ == "__main__":
    typer.run(main)
