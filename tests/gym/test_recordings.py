"""Recording, reading and replaying any environment, or refusing to."""

import json
import random
import sys

import gymnasium
import h5py
import numpy as np
import pyarrow as pa
import pytest
from gymnasium.vector import AutoresetMode
from pyarrow import feather

from otherwise.engine import InputError, RecordEpisodes, explain, load, open_world, verify
from tests.gym.conftest import act


def with_spec(folder, **changes):
    metadata = json.loads((path := folder / "data" / "metadata.json").read_text())
    path.write_text(
        json.dumps(metadata | {"env_spec": json.dumps(json.loads(metadata["env_spec"]) | changes)})
    )
    return folder


@pytest.mark.parametrize("mode", AutoresetMode)
def test_every_episode_of_a_vector_environment_replays(mode, tmp_path):
    envs = gymnasium.make_vec("CartPole-v1", 2, "sync", {"autoreset_mode": mode})
    envs, paid = RecordEpisodes(envs, tmp_path), 0
    envs.reset(seed=1), envs.action_space.seed(1)
    for _ in range(70):
        _, rewards, terminated, _, _ = envs.step(envs.action_space.sample())
        paid += rewards.sum()
        if mode == AutoresetMode.DISABLED and terminated.any():
            envs.reset(options={"reset_mask": terminated})
    envs.close()
    episodes = load(tmp_path).episodes
    assert len(episodes) > 4 and sum(episode.rewards.sum() for episode in episodes) == paid
    assert all(len(open_world(episode).record.rows) == episode.steps for episode in episodes)


def test_names_options_and_resets_without_a_seed_are_recorded(own, tmp_path):
    with RecordEpisodes(own.make(), tmp_path, signals=["x", "away", "v"], actions=["push"]) as env:
        act(env, None, options={"x": 0.25})
    world = open_world(load(tmp_path, env=own.make))
    assert (world.names, world.parts, world.record.observations[0, 0]) == (
        ("x", "away", "v"),
        ("push",),
        0.25,
    )
    with pytest.raises(InputError, match="another environment"):
        RecordEpisodes(gymnasium.make("Pendulum-v1"), tmp_path)


def test_arrow_tables_with_a_dict_read_as_hdf5_does(recorded, own, tmp_path):
    folder = recorded(own.make())
    episode = load(folder).episode()

    def column(values):
        padded = np.resize(values, (episode.steps + 1, *values.shape[1:]))
        return (
            pa.FixedSizeListArray.from_arrays(padded.ravel(), values.shape[1]) if values.ndim > 1 else padded
        )

    with h5py.File(folder / "data" / "main_data.hdf5") as file:
        group, keys = file["episode_0"], ["speed", "place"]
        table = {name: column(group[name][()]) for name in group if name != "observations"}
        table["observations"] = pa.StructArray.from_arrays(
            [column(group["observations"][k][()]) for k in keys], keys
        )
    (home := tmp_path / "arrow" / "0").mkdir(parents=True)
    feather.write_feather(pa.table(table), home / "part-0.arrow")
    assert np.array_equal(load(home.parent).episode().observations, episode.observations)


@pytest.mark.parametrize(
    "changes",
    [
        {"id": "this:Pendulum-v1"},
        {"id": "Mine-v0", "entry_point": "this:s"},
        {"additional_wrappers": [{"name": "s", "entry_point": "this:s", "kwargs": {}}]},
        {"additional_wrappers": [{"name": "RepeatAction", "entry_point": "this:s", "kwargs": {}}]},
        {"id": "Hopper-v5", "kwargs": {"xml_file": "./other.xml"}},
    ],
)
def test_a_file_names_no_code_and_no_other_file(recorded, changes):
    with pytest.raises(InputError, match="--env FILE"):
        explain(with_spec(recorded("Pendulum-v1"), **changes))
    assert "this" not in sys.modules


def test_a_files_entry_point_is_never_used(recorded):
    assert open_world(with_spec(recorded("Pendulum-v1"), entry_point="this:s")).record.rows.any()
    assert "this" not in sys.modules


def test_a_missing_extra_gets_its_command(recorded, monkeypatch):
    folder = recorded("Hopper-v5")
    for name in [name for name in sys.modules if name.startswith("gymnasium.envs.mujoco")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(InputError, match=r'pip install ".\[mujoco\]"'):
        explain(folder)


def test_an_environment_that_keeps_its_state_outside_itself_is_still_exact(recorded, own):
    class Global(own.Cart):
        def reset(self, *, seed=None, options=None):
            random.seed(seed)
            return super().reset(seed=seed)

        def wind(self):
            return random.gauss(0, 0.01)

    edits = [{"part": "action0", "start": 5, "stop": 9, "value": 1}]
    explanation = explain(recorded(Global(), steps=20), env=Global, kind="whatif", edits=edits)
    assert explanation.gain and verify(explanation) < 1e-9


def test_a_recording_that_does_not_replay_gets_no_answer(recorded, own):
    def refusal(folder, **options):
        explanation = explain(folder, **options)
        assert not (explanation.found or explanation.examined or explanation.to_json()["better"])
        return explanation.summary

    assert "step 1, spin differs by 0.0" in refusal(with_spec(recorded("Pendulum-v1"), kwargs={"g": 9.0}))
    doubled = gymnasium.wrappers.TransformReward(gymnasium.make("Pendulum-v1"), lambda reward: 2 * reward)
    assert "step 0, the reward differs" in refusal(with_spec(recorded(doubled), additional_wrappers=[]))

    class Gusty(own.Cart):
        def wind(self):
            return np.random.default_rng().normal(0, 0.01)

    assert "self.np_random" in refusal(recorded(Gusty()), env=Gusty)
    with h5py.File((folder := recorded("Pendulum-v1")) / "data" / "main_data.hdf5", "a") as file:
        del file["episode_0"].attrs["seed"]
    assert "holds no seed" in refusal(folder)
