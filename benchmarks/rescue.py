"""Rescues of crashes by many pilots, beside the autopilot's latest take-over. Stock Gymnasium judges both."""

import json
import time
from collections.abc import Iterator

import gymnasium
import numpy as np
import typer

from otherwise.engine import fly, rescue
from otherwise.engine.readers.agents import shipped_agent
from otherwise.engine.worlds.lander.episode import LanderEpisode
from otherwise.engine.worlds.lander.flight import outcome
from otherwise.engine.worlds.lander.lander import Lander
from otherwise.engine.worlds.lander.launch import Launch
from otherwise.engine.worlds.lander.pilots import FLAWS, autopilot, flawed, pilot_of


def crashes(count: int, seed: int) -> Iterator[LanderEpisode]:
    """Each flaw in turn, in the autopilot or the trained agent. Tuning drew other random numbers."""
    rng, agent = np.random.default_rng([seed, 77]), pilot_of(shipped_agent("lander"))
    for number in range(count):
        flaw = FLAWS[number % len(FLAWS)]
        while True:
            pilot = flawed(autopilot if rng.random() < 0.65 else agent, flaw, rng)
            episode = fly(
                pilot, int(rng.integers(10**6, 2**31)), rng.uniform(-11.5, -5), name=flaw, steps=500
            )
            if outcome(episode) in ("crashed", "flew out of bounds"):
                yield episode
                break


def lands(episode: LanderEpisode, actions: np.ndarray) -> bool:
    env = gymnasium.make("LunarLander-v3", continuous=True, gravity=episode.gravity)
    env.reset(seed=episode.seed)
    for action in actions.astype(np.float32):
        observation, reward, over, cut, _ = env.step(action)
        if over or cut:
            return bool(reward == 100 and abs(observation[0]) <= 0.2)
    return False


def powers(actions: np.ndarray) -> np.ndarray:
    main, side = actions.clip(-1, 1).T
    return np.column_stack([(main > 0) * (main + 1) / 2, (np.abs(side) > 0.5) * np.abs(side)])


def distance(episode: LanderEpisode, actions: np.ndarray) -> float:
    shared = min(episode.steps, len(actions))
    changed = np.linalg.norm(actions[:shared] - episode.actions[:shared], axis=1)
    return float(changed.sum() + np.linalg.norm(powers(actions[shared:]), axis=1).sum())


def take_over(episode: LanderEpisode) -> tuple[int, float] | None:
    """The latest step from which the autopilot lands, and its distance."""
    launch, recorded = Launch.seeded(episode.seed, episode.gravity), episode.actions.astype(float)
    for step in reversed(range(episode.steps)):
        flight = Lander(launch).skip(recorded[:step]).follow(autopilot, 1000).flight()
        if flight.ending == "landed":
            actions = np.concatenate([recorded[:step], flight.actions])
            shared = slice(min(episode.steps, len(actions)))
            both_off = (powers(actions[shared]) == 0) & (powers(recorded[shared]) == 0)
            actions[shared][both_off] = recorded[shared][both_off]
            assert lands(episode, actions)
            return step, distance(episode, actions)
    return None


def main(count: int = 54, seed: int = 0, as_json: bool = typer.Option(False, "--json")) -> None:
    rows = []
    for episode in crashes(count, seed):
        baseline, start = take_over(episode), time.process_time()
        explanation = rescue(episode)
        cpu_seconds, actions = time.process_time() - start, explanation.counterfactual["actions"]
        details, saved = explanation.answer.details, explanation.found and lands(episode, actions)
        step, theirs = baseline or (np.nan, np.nan)
        ratio = (distance(episode, actions) if saved else np.inf) / theirs
        later = (details.get("point_of_no_return") or 0) - step
        robustness = details.get("success_under_other_noise", 0)
        rows.append([saved, ratio, explanation.seconds, cpu_seconds, later, robustness])
        if not as_json:
            typer.echo(f"{episode.name:<11}{episode.steps:>4} steps, ratio {ratio:.2f}, {cpu_seconds:.1f} s")
    saved, ratio, seconds, cpu_seconds, later, robustness = np.array(rows, float).T
    figures = {
        "crashes": count,
        "saved": int(saved.sum()),
        "saved_by_autopilot": int(np.sum(~np.isnan(ratio))),
        "saved_by_autopilot_alone": int(np.isinf(ratio).sum()),
        "median_distance_ratio": np.nanmedian(ratio),
        "dearer_than_autopilot": int(np.sum(ratio > 1 + 1e-6)),
        "median_seconds": np.median(seconds),
        "median_cpu_seconds": np.median(cpu_seconds),
        "longest_seconds": seconds.max(),
        "median_steps_later_than_autopilot": np.nanmedian(later),
        "mean_success_under_other_noise": robustness.mean(),
    }
    print(json.dumps(figures, indent=None if as_json else 2))


if __name__ == "__main__":
    typer.run(main)
