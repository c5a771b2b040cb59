"""From a dataset to episodes. Nothing here needs the environment."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from otherwise.engine.episode import Receipt, Recording
from otherwise.engine.errors import InputError
from otherwise.engine.readers.registration import Readers
from otherwise.engine.readers.trajectories import Dataset, Trajectory
from otherwise.engine.worlds.gym.episode import GymEpisode, Run

MOST_SIGNALS = 1000


def read_dataset(dataset: Dataset) -> Recording:
    episodes = tuple(_episodes(dataset))
    returns = [episode.rewards.sum() for episode in episodes]
    totals = {"episodes": len(episodes), "steps": sum(episode.steps for episode in episodes)}
    facts = {
        "Environment": episodes[0].environment,
        "Return": f"{min(returns):,.1f}" + f" to {max(returns):,.1f}" * (len(returns) > 1),
        "Episodes that terminate": f"{sum(episode.terminated for episode in episodes):,}",
    }
    return Recording(episodes, Receipt(dataset.format, totals, facts))


def _episodes(dataset: Dataset) -> Iterator[GymEpisode]:
    by_instance: dict[str, list[Run]] = defaultdict(list)
    tables, positions = list(map(_tables, dataset.episodes)), []
    for each, (_, actions, rewards) in zip(dataset.episodes, tables, strict=True):
        positions.append(len(by_instance[each.instance]))
        by_instance[each.instance].append(Run(each.seed, each.options, actions, rewards))
    usual_return = float(np.median([rewards.sum() for _, _, rewards in tables]))
    runs = {instance: tuple(own) for instance, own in by_instance.items()}
    for each, (observations, actions, rewards), position in zip(
        dataset.episodes, tables, positions, strict=True
    ):
        yield GymEpisode(
            name=dataset.name,
            seed=each.seed,
            options=each.options,
            observations=observations,
            actions=actions,
            rewards=rewards,
            terminated=bool(each.terminations.ravel()[-1:].any()),
            single_precision=each.actions.dtype == np.float32,
            spec=dataset.spec,
            usual_return=usual_return,
            signals=tuple(dataset.env.signals),
            parts=tuple(dataset.env.actions),
            runs=runs[each.instance],
            position=position,
            factory=dataset.env.factory,
        )


def _tables(each: Trajectory) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Observations, actions and rewards. An observation after the last action is dropped."""
    series = each.observations, each.actions, each.rewards
    if not all(array.dtype.kind in "biuf" and array.ndim and array.size for array in series):
        raise InputError(f"{each.place}: observations, actions or rewards are empty, or are not numbers.")
    steps = len(each.actions)
    if each.rewards.size != steps or len(each.observations) not in (steps, steps + 1):
        raise InputError(f"{each.place}: observations, actions and rewards differ in length.")
    if max(array[0].size for array in series) > MOST_SIGNALS:
        raise InputError(
            f"{each.place}: an observation or an action may hold {MOST_SIGNALS:,} numbers, and no image."
        )
    observations, actions, rewards = (array[:steps].reshape(steps, -1).astype(float) for array in series)
    if not (finite := np.isfinite(np.hstack([observations, actions, rewards])).all(axis=1)).all():
        raise InputError(f"{each.place}, step {finite.argmin()}: a value is not a number.")
    return observations, actions, rewards[:, 0]


READERS = Readers(datasets=[read_dataset])
