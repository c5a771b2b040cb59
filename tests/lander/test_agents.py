"""Agents from files, against Stable-Baselines3's own predictions."""

import io
import pickle
import zipfile

import gymnasium
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch

from otherwise.engine import File, InputError, fly, load_agent
from otherwise.engine.readers.agents import MAX_BYTES, save_agent, shipped_agent
from otherwise.engine.worlds.lander.flight import outcome

OBSERVATIONS = np.random.default_rng(0).normal(0, 1, (20, 8)).astype(np.float32)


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
    ],
)
def test_a_model_acts_as_it_does_in_stable_baselines(kind, policy, tmp_path):
    model = kind("MlpPolicy", gymnasium.make("LunarLanderContinuous-v3"), policy_kwargs=policy, seed=0)
    agent = load_agent(saved(model), "lander")
    np.testing.assert_allclose(
        agent(OBSERVATIONS), model.predict(OBSERVATIONS, deterministic=True)[0], atol=1e-6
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
