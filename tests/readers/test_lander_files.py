import io
import json

import gymnasium
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather, parquet

from benchmarks import exports
from otherwise.engine import File, InputError, load
from otherwise.engine.worlds.lander.readers.table import ACTION, OBSERVATION

SEEDS = [2**64 - 1, None, *range(10)]
STEPS = 5
OBSERVATIONS = np.random.default_rng(0).normal(size=(len(SEEDS), STEPS + 1, 8)).astype(np.float32)
ACTIONS = OBSERVATIONS[:, 1:, :2] / 3
REWARDS = OBSERVATIONS[:, 1:, 2].astype(float) / 7
WORLD = {"gravity": -7.5, "enable_wind": True, "wind_power": 5.0}
FLAT = {
    "obs": OBSERVATIONS[:, :-1].reshape(-1, 8),
    "actions": ACTIONS.reshape(-1, 2),
    "rewards": REWARDS.ravel(),
}


def table():
    rows = pd.DataFrame(np.c_[FLAT["obs"], FLAT["actions"]], columns=[*OBSERVATION, *ACTION])
    seeds = pd.Series(np.repeat(SEEDS, STEPS), dtype=object)
    return rows.assign(seed=seeds, step=rows.index % STEPS, reward=FLAT["rewards"], **WORLD)


def csv(rows):
    return File("flights.csv", rows.to_csv(index=False).encode())


def hdf5(actions=ACTIONS):
    content = io.BytesIO()
    with h5py.File(content, "w") as data:
        for number, seed in enumerate(SEEDS):
            group = data.create_group(f"episode_{number}")
            group.update(observations=OBSERVATIONS[number], actions=actions[number], rewards=REWARDS[number])
            group.attrs["seed"] = np.uint64(seed) if seed and number < 5 else str(seed)
    return File("main_data.hdf5", content.getvalue())


def metadata(name="LunarLander-v3"):
    spec = json.dumps({"id": name, "kwargs": {"continuous": True, **WORLD}})
    return File(
        "metadata.json", json.dumps({"total_episodes": 12, "action_space": "", "env_spec": spec}).encode()
    )


def tables(write, ending):
    """As Minari's Arrow and Parquet storages: a folder an episode, and a last row that is padding."""
    members = {"data/metadata.json": metadata().content}
    for number, seed in enumerate(SEEDS):
        columns = {
            "observations": pa.FixedSizeListArray.from_arrays(OBSERVATIONS[number].ravel(), 8),
            "actions": pa.FixedSizeListArray.from_arrays(np.pad(ACTIONS[number].ravel(), (0, 2)), 2),
            "rewards": np.pad(REWARDS[number], (0, 1)),
            **dict.fromkeys(("terminations", "truncations"), np.zeros(STEPS + 1, bool)),
        }
        write(pa.table(columns), content := io.BytesIO())
        members[f"data/{number}/part-0.{ending}"] = content.getvalue()
        members[f"data/{number}/metadata.json"] = json.dumps({"id": number, "total_steps": 5, "seed": seed})
    return File("dataset.zip", exports.zipped(members))


def npz(**arrays):
    content = io.BytesIO()
    np.savez(content, **arrays)
    return File("flights.npz", content.getvalue())


SEEDS_AS_TEXT = np.array([str(seed) for seed in SEEDS])
FORMS = {
    "table": [csv(table())],
    "minari": [hdf5(), metadata()],
    "zipped minari": [
        File("z", exports.zipped({f"a/data/{f.name}": f.content for f in (hdf5(), metadata())}))
    ],
    "arrow": [tables(feather.write_feather, "arrow")],
    "parquet": [tables(parquet.write_table, "parquet")],
    "end to end": [npz(**FLAT, dones=np.arange(60) % STEPS == STEPS - 1, seeds=SEEDS_AS_TEXT, **WORLD)],
    "stacked": [
        npz(observations=OBSERVATIONS, actions=ACTIONS, rewards=REWARDS, seed=SEEDS_AS_TEXT, **WORLD)
    ],
}


@pytest.mark.parametrize("form", FORMS)
def test_episodes_come_back_exactly(form):
    recording = load(*FORMS[form])
    assert recording.receipt.totals == {"episodes": 12, "steps": 60}
    assert [episode.seed for episode in recording.episodes] == SEEDS
    for number, episode in enumerate(recording.episodes):
        np.testing.assert_array_equal(episode.observations, OBSERVATIONS[number, :-1], strict=True)
        np.testing.assert_array_equal(episode.actions, ACTIONS[number], strict=True)
        np.testing.assert_array_equal(episode.rewards, REWARDS[number], strict=True)
        assert (episode.gravity, episode.enable_wind, episode.wind_power) == (-7.5, True, 5)


def test_padding_after_a_stacked_episodes_end_is_dropped():
    ended = np.arange(STEPS) >= np.r_[2, [STEPS] * 11][:, None]
    lengths = [STEPS, 4, *[STEPS] * 10]
    recording = load(npz(obs=OBSERVATIONS, actions=ACTIONS, rewards=REWARDS, dones=ended, lengths=lengths))
    assert [episode.steps for episode in recording.episodes] == [3, 4, *[STEPS] * 10]


def test_a_guessed_gravity_is_said_to_be_one():
    assert "do not say" in load(hdf5()).receipt.facts["Gravity"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([File("monitor.csv", b'#{"t_start": 1}\nr,l,t\n-39.1,72,1.2\n')], "no trajectory. Record"),
        ([npz(timesteps=[1], results=[[2.0]])], "no trajectory. Record"),
        (
            [File("ppo.zip", exports.zipped({"data": "{}", "policy.pth": exports.zipped({"a": "b"})}))],
            "trained agent",
        ),
        ([csv(table().drop(columns="side").rename(columns={"main": "action"}))], "discrete"),
        ([metadata()], "add its main_data.hdf5"),
        ([npz(**FLAT, seed=np.array([None]))], "Python objects"),
        ([npz(**FLAT, seed=1.8e19)], "all its digits"),
        ([csv(table().assign(seed=1.8e19))], "line 2: .* whole number"),
        ([csv(table().drop(index=2))], "line 4: .* follows the row before"),
        ([csv(table().assign(gravity=9.8))], "between -12 and 0"),
        ([csv(table().assign(vy=np.nan))], "line 2: an empty cell under vy"),
        ([csv(table()), *exports.plain(exports.diary(1))], "Load them apart"),
    ],
)
def test_what_cannot_be_flown_is_told_why(files, message):
    with pytest.raises(InputError, match=message):
        load(*files)


def test_minari_and_the_table_agree_on_the_public_flights(outside_data):
    dataset, rows = (load(outside_data / "lander" / name) for name in ("minari", "episodes.csv"))
    assert [(e.seed, e.steps) for e in dataset.episodes] == [(11, 840), (12, 97), (13, 221), (26, 652)]
    for one, other in zip(dataset.episodes, rows.episodes, strict=True):
        np.testing.assert_array_equal(one.actions, other.actions)


@pytest.mark.parametrize("reset", ["NextStep", "SameStep"])
@pytest.mark.parametrize("flagged", ["last", "first"])
def test_arrays_from_a_vector_environment(reset, flagged):
    environments = gymnasium.make_vec("LunarLander-v3", 3, "sync", {"autoreset_mode": reset}, continuous=True)
    observation, actions, steps = environments.reset(seed=5)[0], np.zeros((3, 2), np.float32), []
    for _ in range(100):
        following, reward, ended, *_ = environments.step(actions)
        steps.append((observation, actions, reward, ended))
        observation = following
    observations, actions, rewards, ended = map(np.array, zip(*steps, strict=True))
    dones = ended if flagged == "last" else np.roll(ended, 1, axis=0)
    content = io.BytesIO()
    np.savez(content, observations=observations, actions=actions, rewards=rewards, dones=dones, seed=5)
    episodes = load(File("rollout.npz", content.getvalue())).episodes
    assert [episode.seed for episode in episodes] == [5, None, 6, None, 7, None]
    for number, end in enumerate(ended.argmax(axis=0) + 1):
        first, second = episodes[2 * number : 2 * number + 2]
        np.testing.assert_array_equal(first.observations, observations[:end, number])
        np.testing.assert_array_equal(
            second.observations, observations[end + (reset == "NextStep") :, number]
        )
