"""Answers in any environment, against stock Gymnasium."""

import json
from unittest.mock import Mock

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers

from otherwise.engine import Environment, InputError, explain, load, open_world, plot, reopen, save, verify
from otherwise.engine.files import ASSETS
from otherwise.engine.worlds.gym import problem
from otherwise.engine.worlds.gym.copies import Cloned, Forked, Hosted, Replayed
from otherwise.engine.worlds.gym.record import Trunk
from tests.gym.conftest import QUICK, act, stock

ENVIRONMENTS = {
    "pendulum": lambda: gymnasium.make("Pendulum-v1", g=8.0, max_episode_steps=40),
    "hopper": lambda: gymnasium.make("Hopper-v5"),
    "discrete lander": lambda: gymnasium.make("LunarLander-v3", max_episode_steps=40),
    "skipping lander": lambda: wrappers.RepeatAction(
        gymnasium.make("LunarLander-v3", continuous=True, max_episode_steps=45), 3
    ),
    "rescaled": lambda: wrappers.RescaleAction(gymnasium.make("Pendulum-v1", max_episode_steps=40), 0, 1),
    "cart and pole": lambda: gymnasium.make("CartPole-v1"),
}


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_the_answer_is_a_better_episode_in_stock_gymnasium(name, recorded, tmp_path):
    make = ENVIRONMENTS[name]
    explanation = explain(recorded(make(), [3]), after="recorded", **QUICK)
    printed = json.loads(json.dumps(explanation.to_json()))
    returns = []
    for arm in (printed["original"], printed["counterfactual"]):
        seen, rewards, over = stock(env := make(), 3, arm["actions"])
        assert (np.array(seen).tolist(), rewards, over) == (arm["observations"], arm["rewards"], True)
        assert all(env.action_space.contains(np.array(a, env.action_space.dtype)) for a in arm["actions"])
        returns.append(sum(rewards))
    assert (
        printed["found"] and printed["gain"] == pytest.approx(returns[1] - returns[0]) and printed["gain"] > 0
    )
    before, after = (printed[arm]["actions"] for arm in ("original", "counterfactual"))
    changes = [np.linalg.norm(np.subtract(one, other)) for one, other in zip(before, after, strict=False)]
    assert set(np.flatnonzero(changes)) <= set(range(*printed["window"]))
    counted = np.count_nonzero(changes) if isinstance(before[0], int) else sum(changes)
    assert printed["distance"] == pytest.approx(counted)
    save(explanation, tmp_path / "saved.json")
    assert verify(reopen(tmp_path / "saved.json")) < 1e-6


def test_later_episodes_of_one_walker_replay(recorded, tmp_path):
    world = open_world(load(recorded("BipedalWalker-v3", range(3), steps=45)).episode(2))
    actions = world.actions.tolist()
    assert stock(gymnasium.make("BipedalWalker-v3"), 2, actions)[1] != world.episode.rewards.tolist()
    explanation = explain(world, (20, 40), **QUICK)
    used = gymnasium.make("BipedalWalker-v3")
    act(used, 0, 45), act(used, 1, 45)
    arm = explanation.counterfactual
    assert explanation.found and stock(used, 2, arm["actions"])[1] == arm["rewards"].tolist()
    save(explanation, tmp_path / "saved.json")
    assert verify(reopen(tmp_path / "saved.json")) < 1e-6


@pytest.mark.parametrize("kind", [Cloned, Hosted, Forked, Replayed])
def test_each_way_to_branch_is_exact_and_can_draw_other_noise(kind, recorded, own):
    record = open_world(load(recorded(own.make(), steps=10), env=own.make)).record
    trunk = kind(record.replay.start)
    trunk.send(record.actions[:4]), trunk.receive()
    same, other = trunk.branch(), trunk.branch(seed=5)
    other.send(record.actions[4:]), same.send(record.actions[4:])
    assert np.array_equal(same.receive(), record.rows[4:])
    assert not np.array_equal(other.receive(), record.rows[4:])


def test_a_search_on_several_cores_gives_the_same_answer(recorded, monkeypatch):
    world = open_world(recorded("Hopper-v5"))
    monkeypatch.setattr(problem, "LONG_SEARCH", 0)
    monkeypatch.setattr(problem, "spare_trunks", lambda record: [])
    alone = explain(world, (0, 5), **QUICK)
    hosted = Trunk(Hosted(world.record.replay.start), world.actions)
    monkeypatch.setattr(problem, "spare_trunks", lambda record: [hosted])
    monkeypatch.setattr(problem, "MOST_WAIT_S", np.inf)
    monkeypatch.setattr(hosted, "at", Mock(wraps=hosted.at))
    assert explain(world, (0, 5), **QUICK).to_json() | {"seconds": 0} == alone.to_json() | {"seconds": 0}
    assert alone.found and hosted.at.called


def test_hosted_copies_may_be_read_in_any_order_however_long_their_answers(recorded):
    record = open_world(recorded(gymnasium.make("Pendulum-v1", max_episode_steps=9000), steps=2)).record
    first, second = map((root := Hosted(record.replay.start)).branch, (None, None))
    first.send(np.zeros((9000, 1))), first._pipe.poll(20), second.send(record.actions)
    assert second._pipe.poll(20) and np.array_equal(second.receive(), record.rows)
    assert len(first.receive()) == 9000 and root


class Logistic(gymnasium.Env):
    """The logistic map, which is chaotic at a rate of 3.9, and settles at 2.5."""

    action_space = observation_space = gymnasium.spaces.Box(0, 1, (1,))

    def __init__(self, rate):
        self.rate = rate

    def reset(self, *, seed=None, options=None):
        self.x = 0.3
        return np.float32([self.x]), {}

    def step(self, action):
        self.x = self.rate * self.x * (1 - self.x) + 0.01 * float(action[0])
        return np.float32([self.x]), 100 * self.x, False, False, {}


@pytest.mark.parametrize(("rate", "fluke"), [(3.9, True), (2.5, False)])
def test_a_butterfly_effect_is_called_one(rate, fluke, recorded, monkeypatch):
    def make():
        return wrappers.TimeLimit(Logistic(rate), 60)

    monkeypatch.setattr(problem, "LONG_SEARCH", 0)
    explanation = explain(recorded(make(), steps=60), (0, 20), env=make, after="recorded", **QUICK)
    assert explanation.found and ("butterfly" in explanation.summary) == fluke


@pytest.fixture
def pendulum(recorded):
    return open_world(recorded("Pendulum-v1"))


@pytest.mark.parametrize("rule", ["spin > 0 -> 0.5", "obs2 > 0 -> torque 0.5", "OBS[2] > 0 -> [0.5]"])
def test_rules_name_or_number_a_signal(pendulum, rule):
    arm = explain(pendulum, (0, 40), rule, after="recorded", kind="whatif").counterfactual
    spinning = arm["observations"][:, 2] > 0
    assert 0 < spinning.sum() < 40
    assert np.array_equal(arm["actions"][:, 0], np.where(spinning, 0.5, pendulum.actions[:, 0]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rules": "speed > 0 -> 0"}, "choose from cos, sin, spin"),
        ({"rules": "spin > 0 -> 3"}, "between -2 and 2"),
        ({"rules": "spin > 0 -> 0, 0"}, "one plain number"),
        ({"rules": "spin > 0 -> policy"}, "--agent"),
        ({"after": "agent"}, "--agent"),
        ({"policy_only": True}, "train one"),
        ({"failure": "height < 1"}, "not a signal"),
    ],
)
def test_bad_questions_name_their_cause(pendulum, options, cause):
    with pytest.raises(InputError, match=cause):
        explain(pendulum, (0, 20), **options)


def test_no_change_in_no_change_out_and_a_scaled_action_stays_in_its_space(pendulum):
    def scaled(by):
        edits = [{"part": "torque", "start": 5, "stop": 15, "scale": by}]
        return explain(pendulum, kind="whatif", edits=edits)

    same = scaled(1)
    assert (same.gain, same.distance) == (0, 0)
    assert all(np.array_equal(same.original[name], same.counterfactual[name]) for name in same.original)
    assert np.abs(scaled(10).counterfactual["actions"]).max() == 2
    assert len(plot(scaled(10)).data) == 10


def test_a_what_if_is_told_by_the_users_own_change_and_not_by_the_reaction_to_it():
    edits = [{"part": "thigh", "start": 370, "stop": 390, "value": 1}]
    explanation = explain(ASSETS / "samples/gym/hopper.zip", kind="whatif", edits=edits)
    assert explanation.summary.startswith("More thigh from step 370") and "foot" not in explanation.summary


def test_the_distance_and_the_count_of_edits_are_kept(pendulum):
    explanation = explain(pendulum, (0, 20), max_distance=3, max_edits=1, **QUICK)
    changed = np.flatnonzero(explanation.counterfactual["actions"] != pendulum.actions)
    assert 2.9 < explanation.distance <= 3 and set(np.diff(changed)) <= {1}


def test_no_answer_brings_on_the_users_failure(pendulum):
    free = explain(pendulum, (0, 20), **QUICK)
    top = pendulum.record.rows[:, 0].max()
    assert free.frontier[-1].tail["observations"][:, 0].max() > top + 1e-3
    guarded = explain(pendulum, (0, 20), failure=f"cos > {top + 1e-3}", **QUICK)
    assert max(point.tail["observations"][1:, 0].max() for point in guarded.frontier) <= top + 1e-3


def test_the_agent_acts_on_after_the_window(recorded, own):
    def flat(seen):
        return np.r_[seen["place"], seen["speed"]][None].astype(np.float32)

    recording = load(
        recorded(own.make(), steps=60, policy=lambda seen: own.agent(flat(seen))[0]), env=own.make
    )
    arm = (explanation := explain(recording, (0, 10), agent=own.agent, **QUICK)).counterfactual
    assert explanation.found and len(arm["actions"]) == 60
    assert np.array_equal(arm["actions"][10:], own.agent(arm["observations"][10:].astype(np.float32)))
    assert not np.array_equal(arm["actions"][10:], explanation.original["actions"][10:])
    with pytest.raises(InputError, match="did not make this recording"):
        explain(recording, (0, 10), agent=lambda seen: -own.agent(seen))


def test_ones_own_environment_from_the_command_line(command, recorded, own, own_file, tmp_path):
    folder, saved = recorded(own.make(), policy=lambda _: np.ones(1, np.float32)), tmp_path / "saved.json"
    options = ["--env", f"{own_file}:make", "--actions", "push", "--set", "effort=0.05", "--save", saved]
    printed = command("explain", folder, *options)
    assert printed["signals"] == ["place_0", "place_1", "speed"] and "Less push" in printed["summary"]
    assert (
        stock(own.make(), 0, printed["counterfactual"]["actions"])[1] == printed["counterfactual"]["rewards"]
    )
    with pytest.raises(InputError, match="--env"):
        verify(reopen(saved))
    assert verify(reopen(saved, own.make)) < 1e-9
    with pytest.raises(InputError, match="3 different names"):
        explain(folder, env=Environment(own.make, signals="a,b"))


@pytest.mark.parametrize("tamper", ["gain", "distance", "rewards", "actions", "cut"])
def test_verify_notices_a_changed_file(pendulum, tmp_path, tamper):
    edits = [{"part": "torque", "start": 5, "stop": 15, "value": 1}]
    save(explain(pendulum, kind="whatif", edits=edits), path := tmp_path / "saved.json")
    saved = json.loads(path.read_text())
    if tamper == "cut":
        saved["counterfactual"] = {name: values[:30] for name, values in saved["counterfactual"].items()}
    elif tamper in saved:
        saved[tamper] += 0.01
    else:
        saved["counterfactual"][tamper][9] = [0.5] if tamper == "actions" else 0.5
    path.write_text(json.dumps(saved))
    assert verify(reopen(path)) > 1e-3
