import json
from types import SimpleNamespace

import gymnasium
import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from otherwise.engine import InputError, load, repair
from otherwise.engine.agent import Network
from otherwise.engine.files import ASSETS
from otherwise.engine.repairing import learning, mending
from otherwise.engine.repairing.clock import Clock
from otherwise.engine.repairing.patch import Patch
from otherwise.engine.repairing.playing import play
from otherwise.engine.repairing.results import Rate, fails_less
from otherwise.engine.worlds.lander.repair import task as lander_task
from tests.repairing import flawed
from tests.repairing.conftest import RULE, Ledge

pytestmark = pytest.mark.usefixtures("short_training")


def idle(observations):
    return np.zeros((len(observations), 1))


def patched(onnx):
    session = onnxruntime.InferenceSession(onnx)
    return lambda seen, own: session.run(None, {"observation": np.float32(seen), "action": np.float32(own)})[
        0
    ]


def falls(act, seeds):
    count = 0
    for seed in seeds:
        seen, over = (env := Ledge()).reset(seed=seed)[0], False
        for _ in range(6):
            seen, _, fell, _, _ = env.step(act(seen[None])[0])
            over |= fell
        count += over
    return count


@pytest.fixture(scope="module")
def task(flights):
    return lander_task(load(flights["pilot"]).episodes, {})


def test_the_saved_patch_lands_an_agent_in_stock_gymnasium_and_obeys_the_rule(mended):
    (found, out), landed = mended, {}
    patch, env = patched(out / "patch.onnx"), gymnasium.make("LunarLander-v3", continuous=True)
    for name, mend in {"before": lambda seen, own: own, "after": patch}.items():
        landed[name] = 0
        for seed in range(6):
            seen, over = env.reset(seed=seed)[0], False
            while not over:
                action = mend(seen[None], flawed.restless(seen[None]))[0]
                assert name == "before" or seen[1] <= 1.3 or not action.any()
                seen, reward, *ends, _ = env.step(np.float32(action))
                over = any(ends)
            landed[name] += reward == 100 and abs(seen[0]) <= 0.2
    assert found.offered and landed["before"] == 0 and landed["after"] >= 5
    assert found.after.rate.failures <= found.before.rate.failures / 2
    assert json.loads(json.dumps(found.to_json(), allow_nan=False))["summary"] == found.headline


def test_the_dataset_holds_the_tested_flights_and_replays(mended):
    found, out = mended
    episodes = load(out / "patched-v0").episodes
    assert len(episodes) == found.after.rate.episodes
    assert np.mean([episode.rewards.sum() for episode in episodes]) == pytest.approx(found.after.mean_return)
    env = gymnasium.make("LunarLander-v3", continuous=True)
    env.reset(seed=episodes[0].seed)
    assert [env.step(action)[1] for action in episodes[0].actions] == episodes[0].rewards.tolist()


def test_a_repair_never_replaces_another_agents_or_other_files(mended, flights, tmp_path):
    with pytest.raises(InputError, match="holds the repair of restless"):
        repair(flights["pilot"], flawed.pilot, mended[1])
    (tmp_path / "patch.onnx").write_text("mine")
    with pytest.raises(InputError, match="files that a repair would replace"):
        repair(flights["pilot"], flawed.pilot, tmp_path)


def test_the_command_offers_nothing_to_an_agent_that_does_not_fail(command, flights, tmp_path):
    agent = f"{flawed.__file__}:pilot"
    printed = command("repair", flights["pilot"], "--agent", agent, "--out", tmp_path, "--seconds", 1)
    assert printed["summary"].startswith("Nothing to repair") and not printed["offered"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"agent": flawed.restless}, "did not make this recording"),
        ({"source": ASSETS / "samples" / "glucose" / "child.csv"}, "no agent can be tried anew"),
        ({"source": []}, "Give a recording"),
        ({"rules": ["height < 1 -> 0, 0"]}, "is not a signal"),
        ({"seconds": 0}, "seconds"),
        ({"fuel_price": 2}, "take only gravity"),
        ({"gravity": 3}, "gravity"),
    ],
)
def test_bad_input_is_refused(options, cause, flights, tmp_path):
    with pytest.raises(InputError, match=cause):
        repair(**{"source": flights["pilot"], "agent": flawed.pilot, "out": tmp_path} | options)


def test_a_world_without_a_model_is_repaired_and_its_rules_keep_what_they_claim(ledge):
    mended = mending.mend(ledge, idle, "idle", (), 0, Clock(1e6, lambda *_: None))
    patch, found, seeds = patched(mended.onnx), mended.repair, mended.episodes.seeds
    assert falls(lambda seen: patch(seen, idle(seen)), range(100)) <= falls(idle, range(100)) / 4
    assert falls(idle, seeds) == found.before.rate.failures
    rulebook = ledge.rulebook(found.summary_rules)
    ruled = falls(lambda seen: rulebook.holds(0, seen)[:, None] * rulebook.actions[0], seeds)
    assert ruled == found.with_summary_rules.rate.failures and found.gain_kept > 0


def test_a_patch_that_cannot_help_is_not_offered(ledge):
    mended = mending.mend(ledge, idle, "idle", ["x > -9 -> recorded"], 0, Clock(1, lambda *_: None))
    assert mended.onnx is None and mended.repair.headline.startswith("No patch is offered")


def test_td3_alone_learns_to_keep_the_walker_from_the_edge(ledge, short_training):
    start = Patch.idle(before := play(ledge, idle, range(100), keep=True), ledge.rulebook([]))
    short_training.setattr(learning, "UPDATES", 30)
    short_training.setattr(learning, "LOOKAHEAD", 2)
    learnt = learning.learn(start, idle, 0.01, np.random.default_rng(0), np.linspace(0, 0.5, 15))
    assert play(ledge, idle, range(100), learnt).failed.sum() <= before.failed.sum() / 2


@given(
    seed=st.integers(0, 2**32),
    rules=st.lists(
        st.sampled_from(
            [
                RULE,
                "abs(angle) > 20 deg and vy <= 0 or x >= 1 -> 1, -0.5",
                "vx < 0 -> recorded",
                "y > 0 -> policy",
            ]
        ),
        max_size=3,
    ),
    learnt=st.booleans(),
)
def test_the_onnx_file_is_the_patch(task, seed, rules, learnt):
    def drawn(*shape):
        return rng.normal(size=shape).astype(np.float32)

    rng = np.random.default_rng(seed)
    actor = Network({"w0": drawn(5, 10), "b0": drawn(5), "w1": drawn(2, 5), "b1": drawn(2)}, "relu", True)
    hinges = 0.2 * drawn(4, 11 + 2 * learnt)
    patch = Patch(
        task, task.rulebook(rules), drawn(10), 1 + drawn(10) ** 2, hinges, actor if learnt else None
    )
    seen, own = drawn(50, 8), drawn(50, 2).clip(-1, 1)
    assert patched(patch.to_onnx())(seen, own) == pytest.approx(patch(None, seen, own), abs=1e-5)


@pytest.mark.parametrize("settings", [{}, {"gravity": -7, "wind_power": 12, "turbulence_power": 1}])
def test_the_model_flies_as_box2d_does(flights, settings):
    task = lander_task(load(flights["pilot"]).episodes, settings)
    fast, exact = (play(task, flawed.restless, range(12), exact=exact, keep=True) for exact in (False, True))
    assert (fast.failed == exact.failed).sum() >= 10
    for episode in range(12):
        own, true = (played.steps.observations[played.rows(episode)][:40] for played in (fast, exact))
        assert np.abs(own - true)[:, :2].max() < 0.02


def test_the_statistics_match_textbook_values():
    rate = Rate.of(np.arange(100) < 10)
    assert (rate.low, rate.high) == pytest.approx((0.0552, 0.1744), abs=1e-4)
    none = np.zeros(20, bool)
    assert [fails_less(none, np.arange(20) < count) for count in (0, 4, 5)] == [False, False, True]


@pytest.mark.parametrize(
    ("better", "worse"), [((0, 1.5), (1, 0.1)), ((0.02, 0.63), (0.01, 1.1)), ((0.08, 0.45), (0.02, 0.55))]
)
def test_the_choice_weighs_failures_against_change(better, worse):
    def cost(failures, ratio):
        agent, task = SimpleNamespace(rate=SimpleNamespace(share=1)), SimpleNamespace(autopilot=True)
        return mending._cost(SimpleNamespace(change_ratio=ratio), np.array([failures]), agent, task)

    assert cost(*better) < cost(*worse)
