from itertools import islice

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from otherwise.engine import InputError, Question, Recipe, explain, load, load_policy, open_world, train
from otherwise.engine.counterfactual.policy import FILE
from otherwise.engine.counterfactual.sampler import performance, sample_problems
from otherwise.engine.counterfactual.td3 import TD3
from otherwise.engine.counterfactual.training import _experience
from otherwise.engine.files import ASSETS

BRIEF = Recipe(rounds=3, warm_up_transitions=1)
SAMPLE = ASSETS / "samples" / "glucose" / "missed-bolus.csv"


def test_td3_finds_a_known_optimum_that_pays_a_step_later():
    """The first action becomes the second state, which alone is rewarded: for being half the first state."""
    rng, learner = np.random.default_rng(0), TD3(3, 1, Recipe(buffer=8000))
    x, action, none, one = *rng.uniform(-1, 1, (2, 4000, 1)), np.zeros((4000, 1)), np.ones((4000, 1))
    first, second = np.hstack([x, none, none]), np.hstack([x, action, one])
    learner.remember(np.hstack([first, action, none, second, one]))
    learner.remember(
        np.hstack([second, rng.uniform(-1, 1, (4000, 1)), -((action - x / 2) ** 2), second, none])
    )
    with threadpool_limits(1):
        for _ in range(700):
            learner.update()
    assert np.abs(learner.network()(first) - x / 2).mean() < 0.1


def test_a_policy_really_learns():
    held_out = list(islice(sample_problems("glucose", Recipe(rules=()), np.random.default_rng(41)), 25))
    untrained, trained = (
        train("glucose", Recipe(rounds=rounds, updates_per_round=12)) for rounds in (1, 120)
    )
    assert performance(trained, held_out).gain > 2 * performance(untrained, held_out).gain
    assert performance(trained, held_out).success_rate >= 0.7


def test_ruled_steps_are_folded_in_and_dense_credit_sums_to_the_trajectorys():
    world = open_world(load(SAMPLE))
    problem = world.problem(Question(rules=["hour >= 12.75 and hour < 13 -> 0"]), (250, 270))
    actor = train("glucose", BRIEF).actor
    dense, late = (
        _experience(
            problem,
            "glucose",
            actor,
            Recipe(copies=1, credit=credit, random_share=1),
            np.random.default_rng(0),
        )
        for credit in ("dense", "trajectory")
    )
    reward = actor.inputs + 1
    assert len(dense) == 15 and dense[:, -1].tolist() == [1] * 14 + [0]
    assert np.count_nonzero(dense[:, reward]) > 5 and np.count_nonzero(late[:, reward]) == 1
    assert dense[:, reward].sum() == pytest.approx(late[-1, reward])


def test_a_seed_decides_the_policy():
    first, again, other = (
        train("glucose", BRIEF.model_copy(update={"seed": seed})).actor.weights["w1"] for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_a_trained_policy_is_saved_with_its_settings_and_used(command, tmp_path):
    command("train", "glucose", SAMPLE, "--out", tmp_path, "--rounds", 2, "--seed", 9)
    policy = load_policy(tmp_path)
    assert policy.training["seed"] == 9
    own, shipped = (
        explain(load(SAMPLE), (250, 270), policy_only=True, policy=chosen) for chosen in (policy, None)
    )
    assert own.gain < shipped.gain
    with pytest.raises(InputError, match="the policy is for glucose"):
        explain(load(ASSETS / "samples" / "lander" / "crash.csv"), policy=policy)


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b[:-9] + bytes(9), lambda b: b"", lambda b: b[9:]]
)
def test_a_damaged_policy_gets_a_clear_message(tmp_path, damage):
    (tmp_path / FILE).write_bytes(damage((ASSETS / "policies" / "glucose" / FILE).read_bytes()))
    with pytest.raises(InputError, match="is damaged"):
        load_policy(tmp_path)
