"""Played episodes as a Minari dataset."""

import io
import json
from contextlib import suppress

import h5py
import numpy as np

from otherwise.engine.minari_layout import MINARI_VERSION, described
from otherwise.engine.repairing.playing import Played


def minari_files(played: Played, name: str) -> dict[str, bytes]:
    """By their paths in the dataset's folder. A dataset has one environment: the task's first."""
    task, steps, content = played.task, played.steps, io.BytesIO()
    episodes = [n for n, seed in enumerate(played.seeds) if seed % len(task.environments) == 0]
    with task.environments[0]() as env, h5py.File(content, "w") as store:
        for number, episode in enumerate(episodes):
            rows, length = played.rows(episode), int(played.lengths[episode])
            group, last = store.create_group(f"episode_{number}"), np.arange(length) == length - 1
            group.attrs.update(id=number, seed=played.seeds[episode], total_steps=length)
            group.create_group("infos")
            group["observations"] = np.vstack([steps.observations[rows], played.last[episode]])
            group["actions"], group["rewards"] = steps.actions[rows], steps.rewards[rows]
            group["terminations"], group["truncations"] = (
                last & (length < task.steps),
                last & (length == task.steps),
            )
        about = {
            "dataset_id": name,
            "minari_version": MINARI_VERSION,
            "data_format": "hdf5",
            "total_episodes": len(episodes),
            "total_steps": int(played.lengths[episodes].sum()),
            "observation_space": json.dumps(described(env.observation_space)),
            "action_space": json.dumps(described(env.action_space)),
            "algorithm_name": "An agent with a patch by Otherwise",
        }
        with suppress(
            ValueError, TypeError
        ):  # an environment that the user's own code builds has none to give
            about |= {"env_spec": env.spec.to_json()} if env.spec else {}
    return {"data/main_data.hdf5": content.getvalue(), "data/metadata.json": json.dumps(about).encode()}
