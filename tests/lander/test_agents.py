"""Agents from files, against Stable-Baselines3's own predictions."""

import copy
import io
import pickle
import warnings
import zipfile
from functools import partial

import gymnasium
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from otherwise.engine import File, InputError, fly, load_agent
from otherwise.engine.agent import Spaces
from otherwise.engine.readers.agents import save_agent, shipped_agent
from otherwise.engine.readers.networks import MAX_BYTES
from otherwise.engine.recognition import Stranger, recognised
from otherwise.engine.worlds.lander.flight import outcome
from otherwise.engine.worlds.lander.pilots import autopilot

OBSERVATIONS = np.random.default_rng(0).normal(0, [[1]] * 20 + [[30]] * 5, (25, 8)).astype(np.float32)


def saved(model):
    model.save(stream := io.BytesIO())
    return File("model.zip", stream.getvalue())


def arrays(**named):
    np.savez(stream := io.BytesIO(), **named)
    return File("agent.npz", stream.getvalue())


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return File("model.zip", stream.getvalue())


@pytest.mark.parametrize(
    ("kind", "policy"),
    [
        (sb3.PPO, {}),
        (sb3.PPO, {"activation_fn": torch.nn.ReLU, "net_arch": [16] * 7}),
        (sb3.SAC, {"net_arch": [32, 32]}),
        (sb3.TD3, {"net_arch": [32, 16], "activation_fn": torch.nn.Tanh}),
        (sb3.A2C, {"activation_fn": torch.nn.ELU}),
        (sb3.DDPG, {"net_arch": [16], "activation_fn": torch.nn.SiLU}),
        (partial(sb3.SAC, use_sde=True), {"net_arch": [16], "activation_fn": torch.nn.LeakyReLU}),
    ],
)
def test_a_model_acts_as_it_does_in_stable_baselines(kind, policy, tmp_path):
    model = kind("MlpPolicy", gymnasium.make("LunarLanderContinuous-v3"), policy_kwargs=policy, seed=0)
    agent = load_agent(saved(model), "lander")
    np.testing.assert_allclose(
        agent(OBSERVATIONS), model.predict(OBSERVATIONS, deterministic=True)[0], atol=1e-5
    )
    save_agent(agent, tmp_path / "agent.safetensors")
    np.testing.assert_array_equal(
        load_agent(tmp_path / "agent.safetensors", "lander")(OBSERVATIONS), agent(OBSERVATIONS)
    )


def test_the_papers_agents_load(outside_data):
    for world, name in (("lander", "lander_single"), ("glucose", "diabetes_single")):
        assert len(load_agent(outside_data / "paper" / "ppo" / f"{name}.npz", world).network.weights) == 6


def test_the_shipped_agent_lands():
    assert all(outcome(fly(shipped_agent("lander"), seed)).startswith("landed") for seed in (100, 101, 102))


def test_a_pickle_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    for file in (
        zipped({"policy.pth": pickle.dumps(Trap(), 2), "data": "{}"}),
        arrays(w0=np.array([Trap()]), b0=[0]),
    ):
        with pytest.raises(InputError, match="not an agent"):
            load_agent(file, "lander")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: File("agent.zip", b""), "not an agent"),
        (lambda: arrays(results=np.zeros(3)), "not an agent"),
        (lambda: arrays(w0=np.zeros((1, 4)), b0=np.zeros(1)), "maps 4 signals to 1 actions"),
        (lambda: arrays(w0=np.zeros((2, 8)), b0=np.zeros(3)), "layer 0: its shape"),
        (lambda: arrays(w0=np.full((2, 8), np.nan), b0=np.zeros(2)), "not a number"),
        (lambda: zipped({"policy.pth": bytes(MAX_BYTES + 1)}), "at most 64 MB"),
        (lambda: saved(sb3.PPO("MlpPolicy", gymnasium.make("LunarLander-v3"))), "discrete"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(make, message):
    with pytest.raises(InputError, match=message):
        load_agent(make(), "lander")


@pytest.mark.parametrize(
    ("kind", "task"), [(sb3.SAC, "Pendulum-v1"), (sb3.PPO, "CartPole-v1"), (sb3.DQN, "LunarLander-v3")]
)
def test_other_spaces_and_discrete_actions(kind, task):
    env = gymnasium.make(task)
    model, seen = kind("MlpPolicy", env, seed=0), OBSERVATIONS[:, : env.observation_space.shape[0]]
    choices, inputs = getattr(env.action_space, "n", 0), range(seen.shape[1], seen.shape[1] + 1)
    spaces = Spaces(inputs, 1, 0, choices - 1, choices) if choices else Spaces(inputs, 1, -2, 2)
    wanted = model.predict(seen, deterministic=True)[0].reshape(-1, 1)
    for source in (saved(model), model, lambda seen: model.predict(seen, deterministic=True)[0]):
        np.testing.assert_allclose(load_agent(source).fitted("any", spaces)(seen), wanted, atol=1e-5)
    agent, seen = load_agent(model).fitted("any", spaces), np.repeat(seen, 8, axis=0)
    if kind is not sb3.DQN:
        sampled = model.predict(seen)[0].reshape(-1, 1)
        act = recognised(agent, seen, sampled).controller()
        np.testing.assert_allclose([act(t, row[None])[0] for t, row in enumerate(seen)], sampled, atol=1e-4)


def test_a_normalised_agent_needs_its_statistics_and_says_so(tmp_path):
    env = VecNormalize(DummyVecEnv([lambda: gymnasium.make("LunarLanderContinuous-v3")]), clip_obs=5)
    model = sb3.PPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(64)
    model.policy.action_net.weight.data *= 100
    flight = fly(lambda _, seen: model.predict(env.normalize_obs(seen), deterministic=True)[0], 1)
    with pytest.raises(Stranger, match="trained under VecNormalize"):
        recognised(load_agent(saved(model), "lander"), flight.observations, flight.actions)
    statistics = arrays(obs_mean=env.obs_rms.mean, obs_var=env.obs_rms.var, clip_obs=5)
    save_agent(load_agent(model), tmp_path / "one.safetensors")
    for source, beside in (
        (saved(model), statistics),
        (saved(model), env),
        (tmp_path / "one.safetensors", None),
    ):
        agent = load_agent(source, "lander", beside)
        np.testing.assert_allclose(agent(flight.observations), flight.actions, atol=1e-5)
    env.save(tmp_path / "statistics.pkl")
    with pytest.raises(InputError, match="pickle is never opened"):
        load_agent(saved(model), "lander", tmp_path / "statistics.pkl")


@pytest.fixture(scope="module")
def relu():
    torch.manual_seed(0)
    return torch.nn.Sequential(
        torch.nn.Linear(8, 16), torch.nn.ReLU(), torch.nn.Linear(16, 2), torch.nn.Tanh()
    )


@pytest.mark.parametrize("batch", [{"seen": {0: "n"}}, None])
def test_onnx_acts_as_pytorch_does(relu, batch):
    with warnings.catch_warnings(action="ignore"):
        options = {"input_names": ["seen"], "dynamic_axes": batch, "dynamo": False}
        torch.onnx.export(relu, torch.zeros(1, 8), stream := io.BytesIO(), **options)
    agent = load_agent(File("agent.onnx", stream.getvalue()), "lander")
    wanted = relu(torch.tensor(OBSERVATIONS)).detach()
    np.testing.assert_allclose(agent(OBSERVATIONS), wanted, atol=1e-6)
    np.testing.assert_allclose(copy.deepcopy(agent)(OBSERVATIONS), wanted, atol=1e-6)
    assert agent.network.function.rows is None  # it is asked about all at once


def test_onnx_that_mixes_its_rows_is_asked_about_one_at_a_time(relu):
    mixing = torch.nn.Sequential(relu, torch.nn.Flatten(0), torch.nn.Softmax(0))
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(mixing, torch.zeros(1, 8), stream := io.BytesIO(), dynamo=False)
    agent = load_agent(File("agent.onnx", stream.getvalue()), "lander")
    np.testing.assert_allclose(agent(OBSERVATIONS).sum(axis=1), 1, atol=1e-6)


def test_bare_arrays_get_the_activation_that_reproduces_the_recording(relu):
    flight = fly(lambda _, seen: relu(torch.tensor(seen)).detach().numpy(), 2)
    bare = arrays(**dict(zip(("w0", "b0", "w1", "b1"), relu.state_dict().values(), strict=True)))
    agent = recognised(load_agent(bare, "lander"), flight.observations, flight.actions)
    np.testing.assert_allclose(agent(flight.observations), flight.actions, atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_noise_is_told_from_another_agent(seed):
    agent, rng = shipped_agent("lander"), np.random.default_rng(seed)

    def noisy(seen):
        return (agent.outputs(seen) + rng.normal(0, 0.3, (len(seen), 2))).clip(-1, 1)

    flight = fly(lambda _, seen: noisy(seen[None])[0], seed, steps=150)
    explorer = recognised(agent, flight.observations, flight.actions)
    np.testing.assert_allclose(explorer.spread(OBSERVATIONS), 0.3, rtol=0.3)
    assert explorer.controller(1)(0, np.repeat(flight.observations[-1:], 99, axis=0)).std(axis=0).max() > 0.1
    assert recognised(load_agent(noisy, "lander"), flight.observations, flight.actions)
    for other in (fly(autopilot, seed, steps=150), fly(lambda _, seen: agent(1.3 * seen[None])[0], seed)):
        with pytest.raises(Stranger, match="did not make this recording"):
            recognised(agent, other.observations, other.actions)


def test_python_runs_only_where_it_is_named(tmp_path):
    code = "def good(seen): return seen[:, :2]\ndef single(seen): return [seen[7], 0]\n"
    (tmp_path / "mine.py").write_text(code + "def lost(seen): return seen[:, :2] * float('nan')")
    agent = load_agent(f"{tmp_path}/mine.py:good", "lander")
    np.testing.assert_array_equal(agent(OBSERVATIONS), OBSERVATIONS[:, :2].clip(-1, 1))
    for source, message in [
        (File(f"{tmp_path}/mine.py:good", code.encode()), "not an agent"),
        (tmp_path / "mine.py", "named as FILE.py:NAME"),
        (f"{tmp_path}/mine.py:absent", 'defines no "absent"'),
        (f"{tmp_path}/mine.py:single", "n x signals observations"),
        (f"{tmp_path}/mine.py:lost", "not a number"),
    ]:
        with pytest.raises(InputError, match=message):
            load_agent(source, "lander")(OBSERVATIONS)
