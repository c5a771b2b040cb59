"""Training a counterfactual policy in the augmented MDP."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
from threadpoolctl import threadpool_limits

from otherwise.engine.agent import Network
from otherwise.engine.arrays import Array
from otherwise.engine.counterfactual.policy import Policy, decisions
from otherwise.engine.counterfactual.practice import check_world, practice
from otherwise.engine.counterfactual.recipe import Recipe
from otherwise.engine.counterfactual.td3 import TD3
from otherwise.engine.worlds import Source, open_world, world_class
from otherwise.engine.worlds.protocol import Rollout, Scene
from otherwise.engine.worlds.rulebook import Dynamics, Pilot

Progress = Callable[[int, Policy], None]  # after each round: how many are done, and the policy so far


def train(
    world: str,
    recipe: Recipe | None = None,
    episodes: Sequence[Source] = (),
    agent: Pilot | None = None,
    progress: Progress | None = None,
) -> Policy:
    """A policy for the world, from simulated episodes or from the given ones."""
    recipe = recipe or Recipe()
    own = [open_world(episode) for episode in episodes]
    check_world(world, (other.episode for other in own))
    windows = practice(world, recipe, np.random.default_rng([recipe.seed, 0]), own, agent)
    return learn(world, windows, recipe, progress)


@threadpool_limits.wrap(limits=1)  # the networks are too small to gain from threads
def learn(
    world: str, windows: Iterator[Dynamics], recipe: Recipe, progress: Progress | None = None
) -> Policy:
    rng = np.random.default_rng([recipe.seed, 1])
    prices, about = world_class(world).prices, recipe.model_dump(mode="json")
    first = next(windows)
    features = first.scene.features(0, first.play(first.unchanged())).shape[1] + 1  # and the price
    learner = TD3(features, first.scene.recorded.shape[1], recipe)
    actor = learner.network()
    for done, dynamics in enumerate(islice(chain([first], windows), recipe.rounds), 1):
        learner.remember(_experience(dynamics, actor, recipe, prices, rng))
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
    dynamics: Dynamics, actor: Network, recipe: Recipe, prices: tuple[float, float], rng: np.random.Generator
) -> Array:
    """Transitions from each free step to the next. What rules do in between is in the prediction."""
    scene, levels = dynamics.scene, rng.random(recipe.copies)
    price = prices[0] * (prices[1] / prices[0]) ** levels
    if recipe.price is not None:
        price[:] = recipe.price / scene.stakes

    def explore(states: Array) -> Array:
        corrections = actor(states)
        corrections += rng.normal(0, recipe.exploration_noise, corrections.shape)
        at_random = rng.random((len(states), 1)) < recipe.random_share
        return np.where(at_random, rng.uniform(-1, 1, corrections.shape), corrections.clip(-1, 1))

    played = list(decisions(dynamics, explore, levels))
    predictions = [played[0].before, *(decision.after for decision in played)]
    worth = np.array([_worth(scene, rollout, price) for rollout in predictions])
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


def _worth(scene: Scene, rollout: Rollout, price: Array) -> Array:
    """Gain less lambda times distance. Losses are compressed, so that disasters do not drown the rest."""
    worth = rollout.gain / scene.stakes - price * rollout.distance
    worth -= scene.guard_price * np.log1p(np.maximum(-rollout.margin, 0))
    return np.where(worth > 0, worth, -np.log1p(np.abs(worth)))
