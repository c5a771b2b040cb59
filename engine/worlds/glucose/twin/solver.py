"""Damped Gauss-Newton on traits and events, which also learns how far this log can be trusted.

Events are integrated out of each step for the traits, a segment at a time. Between steps the spread of each
kind of event and of the sensor's error moves towards the greatest evidence (MacKay, "Bayesian
Interpolation", 1992): a tidy log is taken at its word, and a messy one is not.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.workers import in_threads
from otherwise.engine.worlds.glucose.twin import caution
from otherwise.engine.worlds.glucose.twin.events import EventFit, Spreads
from otherwise.engine.worlds.glucose.twin.prior import Belief
from otherwise.engine.worlds.glucose.twin.segment import Kind, Segment
from otherwise.engine.worlds.glucose.twin.traits import TRAITS

TRAIT_ROUNDS, EVENT_ROUNDS = 12, 3
_LONGEST_TRAIT_STEP = 0.4
_MESSY = (0.3, 0.9)  # doubts
_WEIGHT_SPREAD = 0.1  # of its logarithm: the model's weight is only a scale for doses and meals

# For each kind: the least spread, the usual one, the most, and for how many events the usual one counts.
_SPREADS = {
    Kind.START: (0.3, 0.3, 0.3, 0),
    Kind.UNKNOWN: (1.0, 1.0, 1.0, 0),
    Kind.SIZE: (0.05, 0.22, 0.5, 6),
    Kind.DELAY: (1.0, 5.0, 25.0, 0),
    Kind.SPEED: (0.02, 0.1, 0.5, 0),
    Kind.DRIFT: (0.01, 0.08, 0.25, 0),
    Kind.FLUX: (0.01, 0.2, 2.0, 0),
    Kind.SLOW: (0.01, 0.15, 1.0, 0),
    Kind.WANDER: (2.0, 11.0, 14.0, 0),
    Kind.JITTER: (1.0, 3.0, 12.0, 0),
}


@dataclass(frozen=True, eq=False)
class Solution:
    traits: Array
    covariance: Array
    spreads: Spreads
    doubt: float  # see `caution.doubt`
    events: list[Array]  # one a segment

    @property
    def mess(self) -> float:
        """How far the 1800 rule has to be heeded, from 0 to 1."""
        return float(np.interp(self.doubt, _MESSY, (0, 1)))

    def weighing(self, weight_kg: float) -> "Solution":
        """A weight is heeded after the fit, so that it cannot move the fitted course or what is refused."""
        belief = Belief(np.zeros(1), self.traits[None], self.covariance[None])
        belief = belief.seeing(np.isin(TRAITS, "BW").astype(float), np.log(weight_kg), _WEIGHT_SPREAD)
        return replace(self, traits=belief.mean, covariance=belief.covariance)


def solve(segments: list[Segment], prior: Belief, on_round: Callable[[int], None]) -> Solution:
    """Traits, spreads and events together."""
    fits, log = [EventFit(segment) for segment in segments], segments[0].log
    spreads = {kind: usual for kind, (_, usual, _, _) in _SPREADS.items()}
    traits, stiffness = prior.mean, np.linalg.inv(prior.covariance)
    for number in range(TRAIT_ROUNDS):
        doubt = caution.doubt(log, spreads[Kind.FLUX])
        weigh = partial(_evidence, traits=traits, spreads=spreads, afresh=number % 2 == 0)
        curvatures, pulls = zip(*in_threads(weigh, fits), strict=True)
        trust = caution.trust(doubt)
        belief = prior.given(trust * np.sum(curvatures, axis=0), trust * np.sum(pulls, axis=0), traits)
        belief = caution.held_to_rule(belief, log, traits, doubt)

        precision, damping = np.linalg.inv(belief.covariance), 0.5 + 10 * 0.5**number
        step = np.linalg.solve(precision + damping * stiffness, precision @ (belief.mean - traits))
        step /= max(np.abs(step).max() / _LONGEST_TRAIT_STEP, 1.0)
        traits = traits + step
        for fit in fits:
            fit.move(step)
        spreads = _learned(fits, spreads)
        on_round(number + 1)
    return Solution(traits, belief.covariance, spreads, doubt, [fit.settled(traits, spreads) for fit in fits])


def solve_events(segment: Segment, solution: Solution) -> Array:
    """The events of another segment, for traits and spreads that are known."""
    fit = EventFit(segment)
    for _ in range(EVENT_ROUNDS):
        fit.linearise(solution.traits, solution.spreads)
        fit.move()
        fit.learn(solution.spreads)
    return fit.settled(solution.traits, solution.spreads)


def _evidence(fit: EventFit, traits: Array, spreads: Spreads, afresh: bool) -> tuple[Array, Array]:
    fit.linearise(traits, spreads)
    return fit.evidence(traits, afresh)


def _learned(fits: list[EventFit], spreads: Spreads) -> dict[Kind, float]:
    lessons, learned = [fit.learn(spreads) for fit in fits], {}
    for kind, (least, usual, most, weight) in _SPREADS.items():
        # The small constant keeps a spread in place where the readings say nothing of it.
        seen, expected = np.sum([lesson[kind] for lesson in lessons], axis=0) + 0.1
        change = (seen + weight * (usual / spreads[kind]) ** 2) / (expected + weight)
        learned[kind] = float(np.clip(spreads[kind] * np.sqrt(change), least, most))
    return learned
