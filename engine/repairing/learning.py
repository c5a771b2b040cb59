"""The paper's TD3 counterfactual policy without hindsight: it sees the observation and the agent's action."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.signal import lfilter

from otherwise.engine.agent import Network
from otherwise.engine.arrays import Array, Indices
from otherwise.engine.counterfactual.recipe import Recipe
from otherwise.engine.counterfactual.td3 import TD3
from otherwise.engine.repairing.patch import Patch
from otherwise.engine.repairing.playing import Played, play
from otherwise.engine.repairing.task import Actor

RECIPE = Recipe(hidden=(48, 48), discount=0.99, target_noise=0.1, target_noise_clip=0.2, restraint=0.01)
ROUNDS, EPISODES, UPDATES = 15, 16, 200  # a round plays so many episodes, and then learns
NOISE, NOISE_MEMORY = 0.2, 0.8
LOOKAHEAD = 10  # rewards in a target, before the critic takes over
REWARD_SCALE = 5


def learn(
    patch: Patch, agent: Actor, price: float, rng: np.random.Generator, rounds: Iterable[float]
) -> Patch:
    """`price` is lambda: what a unit of throttle changed for a step costs, where a failure costs 1."""
    recipe = RECIPE.model_copy(update={"seed": int(rng.integers(2**32))})
    learner = TD3(len(patch.centre), len(patch.task.low), recipe)
    for done in rounds:
        played = _explored(patch, agent, learner.network() if learner.remembered else None, rng)
        learner.remember(np.vstack(list(_transitions(patch, played, price))))
        learner.set_learning_rate(recipe.learning_rate * (1 - (1 - recipe.final_learning_share) * done))
        for _ in range(UPDATES):
            learner.update()
    return patch.following(learner.network())


def _explored(patch: Patch, agent: Actor, actor: Network | None, rng: np.random.Generator) -> Played:
    noise = np.zeros((EPISODES, len(patch.task.low)))

    def explore(rows: Indices, observations: Array, proposed: Array) -> Array:
        noise[:] = NOISE_MEMORY * noise + rng.normal(0, NOISE * np.sqrt(1 - NOISE_MEMORY**2), noise.shape)
        own = actor(patch.standardised(observations, proposed)) if actor else 0
        return patch.corrected(observations, proposed, 2 * (own + noise[rows]))

    return play(patch.task, agent, rng.integers(2**31, size=EPISODES).tolist(), explore, keep=True)


def _transitions(patch: Patch, played: Played, price: float) -> Iterator[Array]:
    task, steps, discount = patch.task, played.steps, RECIPE.discount
    states = patch.standardised(steps.observations, steps.proposed)
    corrections = (steps.actions - steps.proposed) / (task.high - task.low)
    changes = np.abs(task.throttles(steps.actions) - task.throttles(steps.proposed)).sum(axis=1)
    rewards = REWARD_SCALE * (steps.rewards / task.good_return - price * changes)
    for episode, (length, failed) in enumerate(zip(played.lengths, played.failed, strict=True)):
        rows, cut = played.rows(episode), length == task.steps
        own, later = rewards[rows], np.arange(length) + LOOKAHEAD
        own[-1] += 0 if cut else REWARD_SCALE * (0.5 - failed)
        sums = lfilter(discount ** np.arange(LOOKAHEAD), 1, own[::-1])[::-1]
        going = (later < length) * discount ** (LOOKAHEAD - 1)
        table = np.column_stack(
            [states[rows], corrections[rows], sums, states[rows][later.clip(max=length - 1)], going]
        )
        yield table[later < length] if cut else table  # the time limit is nothing that the patch can see
