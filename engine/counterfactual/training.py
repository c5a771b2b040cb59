"""Training a counterfactual policy in the augmented MDP."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
from threadpoolctl import threadpool_limits

from otherwise.engine.agent import Agent, Network
from otherwise.engine.arrays import Array
from otherwise.engine.counterfactual.policy import Policy, decisions
from otherwise.engine.counterfactual.recipe import Recipe
from otherwise.engine.counterfactual.sampler import check_world, sample_problems, usual_recipe
from otherwise.engine.counterfactual.td3 import TD3
from otherwise.engine.episode import Recording
from otherwise.engine.problem import Problem
from otherwise.engine.rollout import Rollout, rollout
from otherwise.engine.validation import checked, expected
from otherwise.engine.world import Source, loaded, open_world
from otherwise.engine.worlds import world_named

Progress = Callable[[int, Policy], None]  # after each round: how many are done, and the policy so far


def train(
    world: str,
    recipe: Recipe | None = None,
    episodes: Sequence[Source] | Source = (),
    agent: Agent | None = None,
    progress: Progress | None = None,
) -> Policy:
    """A policy for the world, from simulated episodes or from the given ones."""
    given = checked(Recipe, recipe or {}, "The recipe's").model_dump(exclude_unset=True)
    recipe = Recipe(**usual_recipe(world) | given)
    sources = map(
        loaded, episodes if isinstance(episodes, Sequence) and not isinstance(episodes, str) else [episodes]
    )
    own = [
        open_world(episode)
        for source in sources
        for episode in (source.episodes if isinstance(source, Recording) else [source])
    ]
    check_world(world, (other.episode for other in own))
    agent = agent and expected(agent, Agent, "an agent from `load_agent`")
    problems = sample_problems(world, recipe, np.random.default_rng([recipe.seed, 0]), own, agent)
    return learn(world, problems, recipe, progress)


@threadpool_limits.wrap(limits=1)  # the networks are too small to gain from threads
def learn(
    world: str, problems: Iterator[Problem], recipe: Recipe, progress: Progress | None = None
) -> Policy:
    rng = np.random.default_rng([recipe.seed, 1])
    view, about = world_named(world).policy_view, recipe.model_dump(mode="json")
    first = next(problems)
    features = view.features(first, 0, rollout(first, first.unchanged())).shape[1] + 1  # and lambda
    learner = TD3(features, view.OUTPUTS or first.recorded.shape[1], recipe)
    actor = learner.network()
    for done, problem in enumerate(islice(chain([first], problems), recipe.rounds), 1):
        learner.remember(_experience(problem, world, actor, recipe, rng))
        if learner.remembered >= recipe.warm_up_transitions:
            fall = (1 - recipe.final_learning_share) * done / recipe.rounds
            learner.set_learning_rate(recipe.learning_rate * (1 - fall))
            for _ in range(recipe.updates_per_round):
                learner.update()
            actor = learner.network()
        if progress:
            progress(done, Policy(world, actor, about))
    return Policy(world, actor, about)


def _experience(
    problem: Problem, world: str, actor: Network, recipe: Recipe, rng: np.random.Generator
) -> Array:
    """Transitions from each free step to the next. What rules do in between is in the prediction."""
    view, levels = world_named(world).policy_view, rng.random(recipe.copies)
    (lowest, highest), scale = view.LAMBDAS, view.reward_scale(problem)
    lambdas = lowest * (highest / lowest) ** levels
    if recipe.price is not None:
        lambdas[:] = recipe.price / scale

    def explore(states: Array) -> Array:
        corrections = actor(states)
        corrections += rng.normal(0, recipe.exploration_noise, corrections.shape)
        at_random = rng.random((len(states), 1)) < recipe.random_share
        return np.where(at_random, rng.uniform(-1, 1, corrections.shape), corrections.clip(-1, 1))

    played = list(decisions(problem, world, explore, levels))
    predictions = [played[0].before, *(decision.after for decision in played)]
    worth = np.array([_worth(each, scale, lambdas, view.GUARD_PENALTY) for each in predictions])
    free = np.array([decision.free for decision in played])
    states = np.array([decision.states for decision in played])
    corrections = np.array([decision.corrections for decision in played])
    transitions = []
    for copy in range(recipe.copies):
        steps = np.flatnonzero(free[:, copy])
        going = steps < steps.max(initial=0)
        rewards = np.diff(worth[:, copy])[steps]
        if recipe.credit == "trajectory":
            rewards = np.where(going, 0, rewards.sum())
        state = states[steps, copy]
        transitions.append(
            np.column_stack([state, corrections[steps, copy], rewards, np.roll(state, -1, 0), going])
        )
    return np.vstack(transitions)


def _worth(played: Rollout, reward_scale: float, lambdas: Array, guard_penalty: float) -> Array:
    """Gain less lambda times distance. Losses are compressed, so that disasters do not drown the rest."""
    worth = played.gain / reward_scale - lambdas * played.distance
    worth -= guard_penalty * np.log1p(np.maximum(-played.margin, 0))
    return np.where(worth > 0, worth, -np.log1p(np.abs(worth)))
