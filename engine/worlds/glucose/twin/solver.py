"""Damped Gauss-Newton on traits and events, which also learns how far this log can be trusted.

Events are integrated out of each step for the traits, a segment at a time. Between steps the spread of each
kind of event and of the sensor's noise moves towards the greatest evidence (MacKay, "Bayesian
Interpolation", 1992): a tidy log is taken at its word, and a messy one is not.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from otherwise.engine.episode import Array
from otherwise.engine.worlds.glucose.twin.segment import (
    COVERED,
    DELAY,
    DRIFT,
    FLUX,
    SIZE,
    SPEED,
    START,
    UNKNOWN,
    UNLOGGED,
    Segment,
    Slopes,
)
from otherwise.engine.worlds.glucose.twin.traits import Belief

WANDER, JITTER = "wander", "jitter"  # the sensor's slow and quick error, mg/dL
_WANDER_MIN = 45.0

# For each kind, standard deviations: the least, the first guess and the most.
_SPREADS = {
    START: (0.4, 0.4, 0.4),
    UNKNOWN: (1.0, 1.0, 1.0),
    SIZE: (0.2, 0.25, 0.5),
    DELAY: (1.0, 5.0, 25.0),
    SPEED: (0.02, 0.1, 0.5),
    DRIFT: (0.01, 0.05, 0.25),
    FLUX: (0.01, 0.15, 1.5),
    WANDER: (2.0, 11.0, 14.0),
    JITTER: (1.0, 3.0, 12.0),
}
# An unlogged meal has a spread of its own, which collapses unless the readings insist on the meal.
_SNACK_FIRST_G, _SNACK_LEAST_G, _SNACK_DOUBT = 4.0, 0.7, 1.0
_STRIDES = (1.0, 0.5, 0.2, 0.05)


@dataclass(frozen=True, eq=False)
class Solution:
    traits: Belief
    spreads: Mapping[str, float]
    events: list[Array]  # one a segment


class _Part:
    """A segment's share of the problem."""

    def __init__(self, segment: Segment) -> None:
        self.segment = segment
        self.events, self.variances = np.zeros(segment.events), np.zeros(segment.events)
        self.variances[segment.kinds[COVERED]] = segment.covered_g**2
        self.variances[segment.kinds[UNLOGGED]] = _SNACK_FIRST_G**2
        apart = np.abs(segment.reading_min[:, None] - segment.reading_min)
        self.noises = {WANDER: np.exp(-apart / _WANDER_MIN), JITTER: np.eye(len(apart))}

    def linearise(self, slopes: Slopes, spreads: Mapping[str, float]) -> None:
        for kind in spreads.keys() & self.segment.kinds.keys():
            self.variances[self.segment.kinds[kind]] = spreads[kind] ** 2
        self.slopes = slopes
        self.noise = sum(spreads[kind] ** 2 * shape for kind, shape in self.noises.items())
        scaled = slopes.events * np.sqrt(self.variances)
        self.weights = np.linalg.inv(self.noise + scaled @ scaled.T)
        self.uneventful = slopes.misfit + slopes.events @ self.events

    def aim(self, trait_step: Array) -> None:
        self.surprise = self.weights @ (self.uneventful - self.slopes.traits @ trait_step)
        self.pull = self.slopes.events.T @ self.surprise
        self.step = self.variances * self.pull - self.events

    def cost(self, misfit: Array, events: Array) -> float:
        return misfit @ np.linalg.solve(self.noise, misfit) + events @ (events / self.variances)

    def learn(self, spreads: Mapping[str, float]) -> dict[str, Array]:
        """Updates the unlogged meals. Returns for each other kind the spread seen, and that expected."""
        kinds, slopes = self.segment.kinds, self.slopes.events
        seen = self.variances * self.pull**2
        expected = self.variances * np.einsum("ij,ij->j", slopes, self.weights @ slopes)
        squares = np.maximum(self.variances * self.pull, 0.0) ** 2
        snacks, covered = kinds[UNLOGGED], kinds[COVERED]
        self.variances[snacks] = _SNACK_LEAST_G**2 + squares[snacks] / (expected[snacks] + _SNACK_DOUBT)
        self.variances[covered] = (0.1 * self.segment.covered_g) ** 2 + squares[covered] / (
            expected[covered] + 0.1
        )
        evidence = {kind: np.array([seen[at].sum(), expected[at].sum()]) for kind, at in kinds.items()}
        for kind, shape in self.noises.items():
            pair = [self.surprise @ shape @ self.surprise, np.vdot(self.weights, shape)]
            evidence[kind] = spreads[kind] ** 2 * np.array(pair)
        return evidence


def solve(segments: list[Segment], prior: Belief, rounds: int, on_round: Callable[[], None]) -> Solution:
    """Traits, spreads and events together."""
    parts = [_Part(segment) for segment in segments]
    spreads = {kind: first for kind, (_, first, _) in _SPREADS.items()}
    traits, precision = prior.mean, np.linalg.inv(prior.covariance)
    for number in range(rounds):
        curvature, pull = precision.copy(), precision @ (prior.mean - traits)
        for part in parts:
            part.linearise(part.segment.slopes(traits, part.events, hold_traits=False), spreads)
            weighted = part.slopes.traits.T @ part.weights
            curvature += weighted @ part.slopes.traits
            pull += weighted @ part.uneventful
        step = np.linalg.solve(curvature + 30 * 0.6**number * precision, pull)
        traits = _descend(parts, traits, step, lambda t: (t - prior.mean) @ precision @ (t - prior.mean))
        spreads = _learned(parts, spreads)
        on_round()
    return Solution(Belief(traits, np.linalg.inv(curvature)), spreads, [part.events for part in parts])


def solve_events(segment: Segment, solution: Solution, rounds: int) -> Array:
    """The events of another segment, for traits and spreads that are known."""
    part, traits = _Part(segment), solution.traits.mean
    for _ in range(rounds):
        part.linearise(segment.slopes(traits, part.events, hold_traits=True), solution.spreads)
        _descend([part], traits, np.zeros_like(traits), lambda _: 0.0)
        part.learn(solution.spreads)
    return part.events


def _descend(parts: list[_Part], traits: Array, step: Array, oddness: Callable[[Array], float]) -> Array:
    """Takes the longest stride that lowers the cost. Moves the events, and returns the traits."""
    before = oddness(traits) + sum(part.cost(part.slopes.misfit, part.events) for part in parts)
    for part in parts:
        part.aim(step)
    for stride in _STRIDES:
        moved, events = traits + stride * step, [part.events + stride * part.step for part in parts]
        with np.errstate(all="ignore"):
            costs = [p.cost(p.segment.misfit(moved, e), e) for p, e in zip(parts, events, strict=True)]
        if oddness(moved) + sum(costs) < before:
            for part, accepted in zip(parts, events, strict=True):
                part.events = accepted
            return moved
    return traits


def _learned(parts: list[_Part], spreads: Mapping[str, float]) -> dict[str, float]:
    totals: dict[str, Array] = defaultdict(lambda: np.full(2, 0.3))  # little evidence moves a spread little
    for part in parts:
        for kind, evidence in part.learn(spreads).items():
            totals[kind] += evidence
    return {
        kind: float(np.clip(spreads[kind] * np.sqrt(totals[kind][0] / totals[kind][1]), least, most))
        for kind, (least, _, most) in _SPREADS.items()
    }
