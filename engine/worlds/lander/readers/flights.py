"""What the lander's readers share: an episode's checks, the receipt, and advice on what to record."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from otherwise.engine.episode import Receipt, Recording
from otherwise.engine.errors import InputError
from otherwise.engine.readers import trajectories
from otherwise.engine.worlds.lander.episode import LanderEpisode

WORLD: dict[str, Any] = {"gravity": -10.0, "enable_wind": False, "wind_power": 15.0, "turbulence_power": 1.5}
WHAT_TO_RECORD = f"Fly LunarLander-v3 with continuous=True. {trajectories.WHAT_TO_RECORD}"


def read_dataset(dataset: trajectories.Dataset) -> Recording | None:
    """Only the continuous lander, bare. One that names no environment is taken for it if it fits."""
    spec, first = dataset.spec or {}, dataset.episodes[0]
    if spec and "lander" not in f"{spec.get('id')} {spec.get('entry_point')}".lower():
        return None
    if (first.observations.shape[1:], first.actions.shape[1:]) != ((8,), (2,)):
        return None
    if dataset.env.make or dataset.wrappers:
        return None
    world = settings(spec["kwargs"] if isinstance(spec.get("kwargs"), dict) else {}, dataset.name)
    episodes = [
        episode(
            dataset.name, each.place, each.observations, each.actions, each.rewards, seed=each.seed, **world
        )
        for each in dataset.episodes
    ]
    return recording(dataset.format, episodes, world_is_known=bool(spec))


def discrete(name: str) -> InputError:
    return InputError(f"{name}: the lander is the discrete one, with one action of four. {WHAT_TO_RECORD}")


def another_environment(place: str) -> InputError:
    return InputError(f"{place}: the steps are not a lander's 8 observations and 2 actions. {WHAT_TO_RECORD}")


def settings(given: Mapping[str, Any], place: str) -> dict[str, Any]:
    """The world's settings, with Gymnasium's own for those not given."""
    world = {name: usual if given.get(name) is None else given[name] for name, usual in WORLD.items()}
    if not all(isinstance(value, int | float) and abs(value) <= 1000 for value in world.values()):
        raise InputError(f"{place}: gravity, wind and turbulence must be numbers, of at most 1,000.")
    if not -12 < world["gravity"] < 0:
        raise InputError(
            f"{place}: the gravity is {world['gravity']:g}; Gymnasium needs it between -12 and 0."
        )
    return {name: type(WORLD[name])(value) for name, value in world.items()}


def episode(
    name: str, place: str, observations: np.ndarray, actions: np.ndarray, rewards: np.ndarray, **world: Any
) -> LanderEpisode:
    """An observation after the last action is dropped."""
    numeric = all(array.dtype.kind in "iuf" and array.ndim for array in (observations, actions, rewards))
    if not numeric or observations.shape[1:] != (8,):
        raise another_environment(place)
    if actions.shape[1:] in ((), (1,)):
        raise discrete(place)
    if actions.shape[1:] != (2,):
        raise another_environment(place)
    steps = len(actions)
    if not steps or rewards.size != steps or len(observations) not in (steps, steps + 1):
        raise InputError(f"{place}: observations, actions and rewards are empty or differ in length.")
    observations, rewards = observations[:steps], rewards.ravel()
    finite = (np.abs(np.column_stack([observations, actions, rewards])) < 1e30).all(axis=1)
    if not finite.all():
        raise InputError(f"{place}, step {finite.argmin()}: a value is not a number.")
    return LanderEpisode(
        name,
        observations=observations.astype(np.float32),
        actions=actions.astype(np.float32),
        rewards=rewards.astype(float),
        **WORLD | world,
    )


def recording(format: str, episodes: Sequence[LanderEpisode], world_is_known: bool) -> Recording:
    totals = {"episodes": len(episodes), "steps": sum(episode.steps for episode in episodes)}
    gravities = sorted({episode.gravity for episode in episodes})
    facts = {"Gravity": f"{gravities[0]:g}" + (f" to {gravities[-1]:g}" if gravities[1:] else "")}
    if not world_is_known:
        facts["Gravity"] += " (Gymnasium's default, as the files do not say)"
    if windy := sum(episode.enable_wind for episode in episodes):
        facts["Episodes with wind"] = f"{windy:,}"
    if seedless := sum(episode.seed is None for episode in episodes):
        facts["Episodes without a seed"] = f"{seedless:,}"
    return Recording(tuple(episodes), Receipt(format, totals, facts))
