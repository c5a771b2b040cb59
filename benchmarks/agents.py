"""With the agent in the loop: better whole flights, and corrections that hold. Stock Gymnasium judges both.

python -m benchmarks.agents flights|holds [--count N] [--seed N] [--agent FILE]... [--json]

Two weak PPO networks are trained first, in half a minute, and kept for next time.
"""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import gymnasium
import numpy as np
import typer

from benchmarks.flawed import KINDS, flawed_agent, half_trained
from otherwise.engine import explain, fly, load_agent, rescue
from otherwise.engine.worlds.lander import warm_up
from otherwise.engine.worlds.lander.flight import RANKS, ending_of, outcome

app = typer.Typer()
Files = Annotated[list[Path] | None, typer.Option("--agent", help="More agents, which take their turns.")]
AsJson = Annotated[bool, typer.Option("--json")]
CHECKPOINTS = 50_000, 100_000
SCREENING = 4  # flights, of which a flawed agent must land one and fail one


def cases(count: int, seed: int, files: list[Path] | None, failures: bool) -> Iterator[tuple]:
    """A new agent of each kind in turn, with a flight of it. Tuning drew from seed 1."""
    (kept := Path(tempfile.gettempdir(), "otherwise-benchmark-agents")).mkdir(exist_ok=True)
    files = [*half_trained(kept, seed, CHECKPOINTS), *(files or ())]
    rng, own = np.random.default_rng([seed, 14]), [load_agent(file, "lander") for file in files]
    for number in range(count):
        turn = number % (len(KINDS) + len(own))
        while True:
            agent = flawed_agent(KINDS[turn], rng) if turn < len(KINDS) else own[turn - len(KINDS)]
            episodes = [fly(agent, int(seed)) for seed in rng.integers(10**6, 2**31, SCREENING)]
            failed = [episode for episode in episodes if outcome(episode) != "landed"]
            if 0 < len(failed) < SCREENING + (turn >= len(KINDS)):
                yield agent, (failed if failures else episodes)[0]
                break


def stock(episode, act, fresh_from: int | None = None, noise: int = 0) -> tuple[str, float]:
    """The ending and return of `act(step, observation)`, with other engine noise from a step on."""
    env, total = gymnasium.make("LunarLander-v3", continuous=True, gravity=episode.gravity).unwrapped, 0.0
    seen, _ = env.reset(seed=episode.seed)
    for step in range(1000):
        if step == fresh_from:
            env.np_random = np.random.default_rng([noise, 99])
        seen, reward, over, _, _ = env.step(np.float32(act(step, seen)))
        total += reward
        if over:
            return ending_of(reward, seen[0]), total
    return "unfinished", total


def true_chance(episode, agent, holds: list[dict], start: int, draws: int) -> float:
    def act(step, seen):
        action = episode.actions[step] if step < start else agent(seen[None])[0]
        for hold in (hold for hold in holds if step in range(*hold["window"])):
            action = [own if held is None else held for own, held in zip(action, hold["action"], strict=True)]
        return action

    return np.mean([stock(episode, act, start, noise)[0] == "landed" for noise in range(draws)])


def timed(ask, *arguments, **options):
    start = time.process_time()
    return ask(*arguments, **options), time.process_time() - start


@app.command()
def flights(count: int = 60, seed: int = 0, files: Files = None, as_json: AsJson = False) -> None:
    """The default answer, with the agent given and without it."""
    warm_up.run()
    rows = {"with_agent": [], "without_agent": []}
    for agent, episode in cases(count, seed, files, failures=False):
        for name, own in zip(rows, (agent, None), strict=True):
            explanation, seconds = timed(explain, episode, agent=own)
            actions = explanation.counterfactual["actions"]
            ending, total = stock(episode, lambda step, _, actions=actions: actions[step])
            gain, rise = total - episode.rewards.sum(), RANKS[ending] - RANKS[outcome(episode)]
            better, failed = explanation.found and gain > 0 and rise >= 0, outcome(episode) != "landed"
            worse, miss = explanation.found and not better, abs(gain - explanation.gain)
            rows[name].append([better, worse, failed, failed and ending == "landed", gain, miss, seconds])
            if not as_json:
                story = f"{outcome(episode)} -> {ending}, {gain:.0f}, {seconds:.2f} s"
                typer.echo(f"{agent.name:<13}{name:<14}{episode.steps:>4} {story}")
    figures = {"flights": count}
    for name, table in rows.items():
        better, worse, failed, saved, gain, miss, seconds = np.array(table, float).T
        figures[name] = {
            "better": better.mean(),
            "worse": int(worse.sum()),
            "failures": int(failed.sum()),
            "failures_landed": int(saved.sum()),
            "median_gain": np.median(gain),
            "largest_error_of_gain": miss.max(),
            "median_cpu_seconds": np.median(seconds),
            "longest_cpu_seconds": seconds.max(),
        }
    print(json.dumps(figures, indent=None if as_json else 2))


@app.command()
def holds(
    count: int = 54, seed: int = 0, draws: int = 30, files: Files = None, as_json: AsJson = False
) -> None:
    """Rescues of failures. One that is not found counts as a chance of 0."""
    warm_up.run()
    rows, flawed = [], []
    for agent, episode in cases(count, seed, files, failures=True):
        flawed.append(agent.name in KINDS)
        explanation, seconds = timed(rescue, episode, agent=agent)
        details, true = explanation.answer.details, [np.nan, 0]
        claimed = [details.get(f"chance_{when}", np.nan) for when in ("before", "after")]
        if explanation.found and draws:
            start = details["holds"][0]["window"][0]
            true = [true_chance(episode, agent, own, start, draws) for own in ([], details["holds"])]
        rows.append([*claimed, *true, seconds])
        if not as_json:
            row = np.round(rows[-1], 2)
            typer.echo(f"{agent.name:<13}{episode.steps:>4} {outcome(episode):<19}{row} {details['holds']}")
    table, flawed = np.array(rows), np.array(flawed)
    groups = {"all": table, "flawed": table[flawed], "weak": table[~flawed]}
    figures = {name: figures_of_holds(own) for name, own in groups.items() if len(own)}
    print(json.dumps(figures, indent=None if as_json else 2))


def figures_of_holds(table: np.ndarray) -> dict:
    errors = np.abs(table[:, :2] - table[:, 2:4])
    return {
        "failures": len(table),
        "found": int(np.isfinite(table[:, 1]).sum()),
        "claimed_chance_after": np.nan_to_num(table[:, 1]).mean(),
        "chance_before": np.nanmean(table[:, 2]),
        "chance_after": table[:, 3].mean(),
        "mean_error_of_claims": np.nanmean(errors),
        "claims_within_0.1": np.mean(errors[np.isfinite(errors)] <= 0.1 + 1e-9),
        "median_cpu_seconds": np.median(table[:, 4]),
        "longest_cpu_seconds": table[:, 4].max(),
    }


if __name__ == "__main__":
    app()
