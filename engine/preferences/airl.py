"""Adversarial inverse reinforcement learning (Fu, Luo and Levine, ICLR 2018), on tables.

The discriminator is D = sigmoid(f - log policy), with f = (g + discount h(next) - h(state)) / scale. It
learns to tell the observed choices from those that the generator makes in the same states, and the generator
learns to earn g. The generator's choices enter by their expectation, so nothing is sampled.
"""

import numpy as np
from scipy.special import expit

from otherwise.engine.arrays import Array
from otherwise.engine.preferences.rewards import Family, Player
from otherwise.engine.preferences.solving import log_softmax

GENERATOR_STEP = 0.5  # a full step makes the two players circle each other


def adversarial_round(family: Family, player: Player, counts: Array) -> Player:
    """One move of each player, on the observed `counts` (states x actions)."""
    # Both sides choose in the states that were observed.
    policy = np.exp(player.log_policy)
    observed = counts + family.imagined_choices(policy)
    generated = observed.sum(1, keepdims=True) * policy

    # The discriminator climbs sum(observed log D + generated log(1 - D)).
    odds = family.score(player.parameters) - player.log_policy
    says_observed, says_generated = expit(odds), expit(-odds)
    slope = observed * says_generated - generated * says_observed
    curvature = (observed + generated) * says_observed * says_generated
    parameters = family.newton_step(player.parameters, slope, curvature)

    # The generator moves part of the way to a policy that does better on the recovered reward.
    better = family.improve(parameters, player.log_policy)
    log_policy = log_softmax(player.log_policy + GENERATOR_STEP * (better - player.log_policy))
    return Player(parameters, log_policy)
