"""Recording any environment as a Minari dataset."""

import json
import secrets
from copy import deepcopy
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import gymnasium
import h5py
import numpy as np
from filelock import FileLock
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.vector.utils import iterate

from otherwise.engine.errors import InputError
from otherwise.engine.files import as_path, write_atomically
from otherwise.engine.minari_layout import MINARI_VERSION, described


def RecordEpisodes(env: Any, folder: str | PathLike[str], signals: Any = (), actions: Any = ()) -> Any:
    """`env = RecordEpisodes(env, "runs")` adds each episode to the Minari dataset in that folder.

    Wrap the environment as the agent sees it. `signals` and `actions` name the numbers of each.
    """
    names = {"signals": list(signals), "actions": list(actions)}
    if not isinstance(env, VectorEnv):
        return EpisodeRecorder(
            env, _Dataset(folder, env.spec, env.observation_space, env.action_space, names)
        )
    if not isinstance(env, SyncVectorEnv | AsyncVectorEnv):
        raise InputError(
            'RecordEpisodes goes directly around make_vec(..., vectorization_mode="sync") or "async", '
            "inside any other vector wrapper."
        )
    spec, observed, acted = env.get_attr("spec")[0], env.single_observation_space, env.single_action_space
    return _VectorRecorder(env, _Dataset(folder, spec, observed, acted, names))


@dataclass
class _Episode:
    seed: int | None
    options: dict[str, Any]
    observations: list[Any]
    steps: list[tuple[Any, float, bool, bool]] = field(default_factory=list)


class _Dataset:
    """Several environments, in several processes, may share one."""

    def __init__(self, folder: Any, spec: EnvSpec | None, observed: Any, acted: Any, names: dict) -> None:
        self._folder = as_path(folder) / "data"
        self._about = {
            "env_spec": spec and _described_spec(spec),
            "observation_space": json.dumps(described(observed)),
            "action_space": json.dumps(described(acted)),
            "names": names,
        }
        self._folder.mkdir(parents=True, exist_ok=True)
        with self._lock():
            if not (path := self._folder / "metadata.json").exists():
                about = {"dataset_id": "recorded-v0", "minari_version": MINARI_VERSION, "data_format": "hdf5"}
                self._save(about | self._about | {"total_episodes": 0, "total_steps": 0})
            elif not self._about.items() <= json.loads(path.read_bytes()).items():
                raise InputError(f"{folder}: holds a dataset of another environment; choose another folder.")

    def _lock(self) -> FileLock:
        return FileLock(self._folder / ".lock")

    def _save(self, metadata: dict[str, Any]) -> None:
        write_atomically(self._folder / "metadata.json", json.dumps(metadata).encode())

    def add(self, episode: _Episode, instance: str) -> None:
        with self._lock(), h5py.File(self._folder / "main_data.hdf5", "a") as file:
            group = file.create_group(f"episode_{(number := len(file))}")
            group.attrs.update(id=number, total_steps=len(episode.steps), instance=instance)
            group.attrs.update({f"options/{key}": value for key, value in episode.options.items()})
            if episode.seed is not None:
                group.attrs["seed"] = episode.seed if episode.seed < 2**63 else str(episode.seed)
            _store(group, "observations", episode.observations)
            names = "actions", "rewards", "terminations", "truncations"
            for name, values in zip(names, zip(*episode.steps, strict=True), strict=True):
                _store(group, name, values)
            group["truncations"][-1] |= not group["terminations"][-1]
            metadata = json.loads((self._folder / "metadata.json").read_bytes())
            steps = metadata["total_steps"] + len(episode.steps)
            self._save(metadata | {"total_episodes": number + 1, "total_steps": steps})


def _store(group: h5py.Group, name: str, values: Any) -> None:
    if isinstance(values[0], dict):
        inner = group.create_group(name)
        for key in values[0]:
            _store(inner, key, [value[key] for value in values])
    else:
        group[name] = np.array(values)


def _described_spec(spec: EnvSpec) -> str:
    """Gymnasium's own `to_json` gives up on an array or a function."""

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        return vars(value) if type(value).__name__ == "WrapperSpec" else f"<{type(value).__name__}>"

    given = {
        name: value for name, value in vars(spec).items() if name not in ("namespace", "name", "version")
    }
    return json.dumps(given, default=plain)


class _Stream:
    """The episodes of one environment, in their order."""

    def __init__(self, dataset: _Dataset) -> None:
        self._dataset, self._instance = dataset, secrets.token_hex(8)
        self.episode: _Episode | None = None

    def begin(self, observation: Any, seed: Any = None, options: dict[str, Any] | None = None) -> None:
        self.end()
        self.episode = _Episode(None if seed is None else int(seed), options or {}, [deepcopy(observation)])

    def add(self, action: Any, observation: Any, reward: Any, terminated: Any, truncated: Any) -> None:
        if self.episode:
            self.episode.observations.append(deepcopy(observation))
            self.episode.steps.append((action, float(reward), bool(terminated), bool(truncated)))
        if terminated or truncated:
            self.end()

    def end(self) -> None:
        if self.episode and self.episode.steps:
            self._dataset.add(self.episode, self._instance)
        self.episode = None


class EpisodeRecorder(gymnasium.Wrapper):
    """A reset without a seed gets one from the environment's generator, so a seeded run stays repeatable."""

    def __init__(self, env: gymnasium.Env, dataset: _Dataset) -> None:
        super().__init__(env)
        self._stream = _Stream(dataset)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        seed = int(self.np_random.integers(2**63)) if seed is None else seed
        observation, info = self.env.reset(seed=seed, options=options)
        self._stream.begin(observation, seed, options)
        return observation, info

    def step(self, action: Any) -> tuple:
        taken, result = np.array(action), self.env.step(action)
        self._stream.add(taken, *result[:4])
        return result

    def close(self) -> None:
        self._stream.end()
        super().close()


class _VectorRecorder(VectorWrapper):
    """An automatic reset takes no seed, so such an episode is replayed after those that came before it."""

    def __init__(self, env: VectorEnv, dataset: _Dataset) -> None:
        super().__init__(env)
        self._streams = [_Stream(dataset) for _ in range(env.num_envs)]

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        own = dict(options or {})
        chosen = own.pop("reset_mask", [True] * self.num_envs)
        seed = secrets.randbits(62) if seed is None else seed
        seeds: Any = [seed + n for n in range(self.num_envs)] if isinstance(seed, int) else seed
        observations, info = self.env.reset(seed=seeds, options=options)
        for n, observation in enumerate(iterate(self.observation_space, observations)):
            if chosen[n]:
                self._streams[n].begin(observation, seeds[n], own)
        return observations, info

    def step(self, actions: Any) -> tuple:
        taken = np.array(actions)
        observations, rewards, terminated, truncated, info = result = self.env.step(actions)
        at_once = self.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
        for n, observation in enumerate(iterate(self.observation_space, observations)):
            stream, restarted = self._streams[n], at_once and (terminated[n] or truncated[n])
            if stream.episode is None:
                stream.begin(observation)
                continue
            last = info["final_obs"][n] if restarted else observation
            stream.add(taken[n], last, rewards[n], terminated[n], truncated[n])
            if restarted:
                stream.begin(observation)
        return result

    def close(self, **options: Any) -> None:
        for stream in self._streams:
            stream.end()
        super().close(**options)
