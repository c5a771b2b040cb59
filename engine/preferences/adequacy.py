"""Whether the reward's form can reproduce the choices at all."""

import numpy as np

from otherwise.engine.preferences.problem import cell_titles
from otherwise.engine.preferences.recovery import Preferences

MOST_MISPLACED = 0.05  # of a segment's choices, beyond what chance misplaces
REPLICAS = 20


def misfit(found: Preferences) -> str | None:
    """What is wrong, where the fitted policies lie further from the choices than from their own replicas."""
    problem, rng = found.panel.problem, np.random.default_rng(0)
    if problem.features is None:  # a free reward makes any policy
        return None
    counts = (found.panel.counts.T @ found.membership).T.reshape(found.policy.shape)
    visits = counts.sum(2)
    errors = counts - visits[..., None] * found.policy
    whole = np.ceil(visits).astype(int)
    replicas = rng.multinomial(whole, found.policy, (REPLICAS, *whole.shape))
    by_chance = abs(replicas - whole[..., None] * found.policy).sum((2, 3)).max(0)
    misplaced = (abs(errors).sum((1, 2)) - by_chance) / 2 / np.maximum(visits.sum(1), 1)
    if misplaced[segment := misplaced.argmax()] <= MOST_MISPLACED:
        return None
    state, action = np.unravel_index(errors[segment].argmax(), errors.shape[1:])
    where, what = cell_titles(problem, state * problem.actions + action)
    who = f"segment {segment + 1}" if len(counts) > 1 else "them"
    fitted, seen = (
        found.policy[segment, state, action],
        counts[segment, state, action] / visits[segment, state],
    )
    return (
        "This form of reward does not fit the choices, so it says nothing of welfare or of a changed world. "
        f"In “{where}” it has {who} choose “{what}” {fitted:.0%} of the time, where the data has {seen:.0%}. "
        "Leave the reward free, or give it more features or segments."
    )
