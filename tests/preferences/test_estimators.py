from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_expit, logsumexp

from otherwise.engine import InputError, bootstrap, recover_preferences
from otherwise.engine.preferences import solving
from otherwise.engine.preferences.airl import adversarial_round
from otherwise.engine.preferences.examples import park_walkers, serial_readers, simulate
from otherwise.engine.preferences.panel import panel_without_problem
from otherwise.engine.preferences.problem import Problem, numbered
from otherwise.engine.preferences.rewards import reward_family

READERS, WALKERS = serial_readers(), park_walkers()


def random_problem(rng, states=6, actions=3, **settings):
    transitions = rng.dirichlet(np.full(states, 0.3), (actions, states))
    features = rng.normal(size=(states, actions, 3))
    initial = np.full(states, 1 / states)
    return Problem("random", transitions, initial, numbered(states), numbered(actions), features, **settings)


@given(st.integers(0, 1000), st.floats(0, 0.9), st.floats(0.05, 20))
def test_the_solver_agrees_with_plain_value_iteration(seed, discount, scale):
    rng = np.random.default_rng(seed)
    problem, reward = random_problem(rng, discount=discount, scale=scale), rng.normal(size=(6, 3))
    value = np.zeros(6)
    for _ in range(250):
        q = reward + discount * np.einsum("ast,t->sa", problem.transitions, value)
        value = scale * np.logaddexp.reduce(q / scale, axis=1)
    log_policy = solving.solve(problem, reward)
    assert np.allclose(np.exp(log_policy), np.exp((q - value[:, None]) / scale), atol=1e-7)
    assert np.allclose(solving.evaluate(problem, reward, log_policy), value, atol=1e-6)


def test_the_discriminator_learns_to_tell_the_two_apart_until_the_generator_fools_it():
    panel, problem = WALKERS.panel, WALKERS.panel.problem
    counts = panel.counts.sum(0).reshape(16, 4)
    family = reward_family(panel, problem)

    def loss(parameters, log_policy):
        g, h = family.reward(parameters), parameters[-16:] + np.log(4) / (1 - problem.discount)
        odds = g + problem.discount * (problem.transitions @ h).T - h[:, None] - log_policy
        generated = counts.sum(1, keepdims=True) * np.exp(log_policy)
        return -(counts * log_expit(odds) + generated * log_expit(-odds)).sum() / (2 * counts.sum())

    start = family.start()
    player = adversarial_round(family, start, counts)
    assert loss(start.parameters, start.log_policy) == pytest.approx(np.log(2))
    assert loss(player.parameters, start.log_policy) < np.log(2) - 0.02
    for _ in range(30):
        player = adversarial_round(family, player, counts)
    assert loss(player.parameters, player.log_policy) == pytest.approx(np.log(2), abs=1e-3)


@pytest.mark.parametrize("polish", [False, True])
def test_a_state_only_reward_is_recovered_up_to_a_constant(polish):
    panel = simulate(WALKERS.panel.problem, WALKERS.true_reward, np.ones(1), 2000, 100).panel
    found = recover_preferences(panel, 1, polish)
    assert found.converged
    assert np.ptp(found.reward - WALKERS.true_reward) < 0.05


@pytest.mark.parametrize("polish", [False, True])
def test_segments_are_recovered_with_their_anchors_at_zero(polish):
    many = simulate(READERS.panel.problem, READERS.true_reward, np.array([0.6, 0.4]), 20_000, 60, spells=3)
    found = recover_preferences(many.panel, 2, polish)
    assert abs(found.reward - READERS.true_reward).max() < 0.1
    assert found.shares == pytest.approx([0.6, 0.4], abs=0.05)
    assert np.mean(found.membership.argmax(1) == many.true_segment) > 0.9
    assert not found.reward[:, :, 2].any() and not found.reward[:, -1].any()
    assert ("polish" in found.method) == polish


def test_the_polish_reaches_the_maximum_of_the_likelihood():
    panel, problem = READERS.panel, READERS.panel.problem

    def minus_log_likelihood(x):
        policies = [solving.solve(problem, problem.features @ weights).ravel() for weights in (x[:4], x[4:8])]
        return -logsumexp(panel.counts @ np.transpose(policies) + log_expit([x[8], -x[8]]), axis=1).sum()

    best = minimize(minus_log_likelihood, [1, -2, 0, 0, 1, 0, 1, -1, 0], tol=1e-2)
    assert recover_preferences(panel, 2).mixture.log_likelihoods.sum() == pytest.approx(-best.fun, abs=0.01)


@pytest.mark.parametrize("polish", [False, True])
def test_an_anchor_recovers_the_reward_with_no_problem_file(polish):
    problem = READERS.panel.problem
    panel = simulate(problem, READERS.true_reward, np.array([0.6, 0.4]), 4000, 60, spells=40).panel
    names, starts = (problem.state_names, problem.action_names), panel.choices.spell_starts
    bare = panel_without_problem("bare", panel.ids, panel.choices, *names, starts)
    bare = replace(bare, problem=replace(bare.problem, discount=problem.discount))
    found = recover_preferences(bare.anchored("quit", "finished or gone"), 2, polish)
    assert np.allclose(bare.problem.initial, problem.initial)
    assert np.median(abs(found.reward - READERS.true_reward)[:, problem.unanchored]) < 0.05


def test_the_units_of_the_features_do_not_matter():
    problem = READERS.panel.problem
    features = np.dstack([problem.features * [1e6, 1e-6, 1, -3], problem.features[..., :1]])
    rescaled = replace(READERS.panel, problem=replace(problem, features=features))
    assert np.allclose(
        recover_preferences(rescaled, 2).reward, recover_preferences(READERS.panel, 2).reward, atol=5e-3
    )


def test_many_states_with_few_successors_each():
    rng = np.random.default_rng(0)
    problem = replace(random_problem(rng, 250), transitions=np.eye(250)[rng.integers(250, size=(3, 250))])
    reward = (problem.features @ [0.5, -0.3, 0.2])[None]
    found = recover_preferences(simulate(problem, reward, np.ones(1), 300, 100).panel, 1, polish=False)
    assert abs(found.reward - reward).max() < 0.1


@pytest.mark.parametrize("segments", [1, 2, 3])
def test_held_out_likelihood_finds_the_number_of_segments(segments):
    problem = random_problem(np.random.default_rng(1))
    reward = np.moveaxis(problem.features, 2, 0)[:segments]
    found = recover_preferences(simulate(problem, reward, np.ones(segments), 150, 30).panel)
    assert len(found.shares) == segments
    assert list(found.held_out) == list(range(1, segments + 2))


def test_bootstrap_intervals_are_as_wide_as_the_spread_over_fresh_panels():
    fresh = [recover_preferences(serial_readers(seed).panel, 2).reward for seed in range(1, 31)]
    low, high = bootstrap(recover_preferences(READERS.panel, 2), 60).reward_interval
    free = READERS.panel.problem.unanchored
    assert np.median((high - low)[:, free] / (3.92 * np.std(fresh, 0)[:, free])) == pytest.approx(1, abs=0.3)


def test_the_bootstrap_refits_when_the_transitions_are_estimated_too():
    panel, problem = WALKERS.panel, WALKERS.panel.problem
    names = problem.state_names, problem.action_names
    bare = panel_without_problem("bare", panel.ids, panel.choices, *names, panel.choices.state)
    found = bootstrap(recover_preferences(bare.with_state_only_reward(), 1), 20)
    assert min(abs(draw.reward - found.reward).max() for draw in found.draws) > 0.01


def test_identical_individuals_do_not_break_the_segments():
    problem = random_problem(np.random.default_rng(0), states=1, actions=2)
    panel = simulate(problem, np.array([[[50.0, 0.0]]]), np.ones(1), 8, 5).panel
    found = recover_preferences(panel, 3)
    assert np.isfinite(found.reward).all() and found.shares.sum() == pytest.approx(1)
    assert len(recover_preferences(panel).shares) == 1


def test_too_few_individuals_are_refused():
    panel = simulate(WALKERS.panel.problem, WALKERS.true_reward, np.ones(1), 3, 10).panel
    with pytest.raises(InputError, match=r"too few individuals for 2 segments.*has 3"):
        recover_preferences(panel, 2)
    with pytest.raises(InputError, match="intervals need at least 5 individuals"):
        bootstrap(recover_preferences(panel))
