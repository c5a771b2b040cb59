"""Damped Gauss-Newton on traits and events, which also learns how far this log can be trusted.

Events are integrated out of each step for the traits, a segment at a time. Between steps the spread of each
kind of event and of the sensor's noise moves towards the greatest evidence (MacKay, "Bayesian
Interpolation", 1992): a tidy log is taken at its word, and a messy one is not.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from otherwise.engine.episode import Array
from otherwise.engine.worlds.glucose.twin.caution import doubt, held_to_rule
from otherwise.engine.worlds.glucose.twin.prior import Belief
from otherwise.engine.worlds.glucose.twin.segment import (
    COVERED,
    DELAY,
    DRIFT,
    FLUX,
    SIZE,
    SLOW,
    SPEED,
    START,
    UNKNOWN,
    UNLOGGED,
    Segment,
)

WANDER, JITTER = "wander", "jitter"  # the sensor's slow and quick error, mg/dL
_WANDER_MIN, _SMOOTHING = 42.0, 0.1

# For each kind: the least standard deviation, the usual one, the most, and the weight of the usual one.
_SPREADS = {
    START: (0.3, 0.3, 0.3, 0.0),
    UNKNOWN: (1.0, 1.0, 1.0, 0.0),
    SIZE: (0.05, 0.22, 0.5, 6.0),
    DELAY: (1.0, 5.0, 25.0, 0.0),
    SPEED: (0.02, 0.1, 0.5, 0.0),
    DRIFT: (0.01, 0.08, 0.25, 0.0),
    FLUX: (0.01, 0.2, 2.0, 0.0),
    SLOW: (0.01, 0.15, 1.0, 0.0),
    WANDER: (2.0, 11.0, 14.0, 0.0),
    JITTER: (1.0, 3.0, 12.0, 0.0),
}
# An unlogged meal has a spread of its own, which collapses unless the readings insist on the meal.
_SNACK_FIRST_G, _SNACK_LEAST_G, _SNACK_DOUBT, _SNACK_EVIDENT_G = 4.0, 0.7, 1.0, 8.0
_LONGEST_STEPS = {START: 0.3, SIZE: 0.4, DELAY: 10.0, SPEED: 0.25, DRIFT: 0.15}
_LONGEST_TRAIT_STEP = 0.4
_DISCOUNT = 4.0  # a messy log counts for a fifth of its length
_FAINT = (FLUX, SLOW, UNKNOWN, DELAY, SPEED, DRIFT)


@dataclass(frozen=True, eq=False)
class Solution:
    traits: Array
    covariance: Array
    spreads: Mapping[str, float]
    doubt: float
    events: list[Array]  # one a segment


class _Part:
    """A segment's share of the problem."""

    def __init__(self, segment: Segment) -> None:
        self.segment = segment
        self.events, self.variances = np.zeros(segment.events), np.zeros(segment.events)
        self.variances[segment.kinds[COVERED]] = segment.covered_g**2
        self.variances[segment.kinds[UNLOGGED]] = _SNACK_FIRST_G**2
        apart = np.abs(segment.reading_min[:, None] - segment.reading_min)
        self.noises = {
            WANDER: (np.exp(-apart / _WANDER_MIN) - _SMOOTHING * np.exp(-apart / (_SMOOTHING * _WANDER_MIN)))
            / (1 - _SMOOTHING),
            JITTER: np.eye(len(apart)),
        }

    def linearise(self, traits: Array, spreads: Mapping[str, float]) -> None:
        for kind in spreads.keys() & self.segment.kinds.keys():
            self.variances[self.segment.kinds[kind]] = spreads[kind] ** 2
        misfit, self.slopes, self.response = self.segment.linearise(traits, self.events)
        noise = sum(spreads[kind] ** 2 * shape for kind, shape in self.noises.items())
        scaled = self.slopes * np.sqrt(self.variances)
        self.weights = np.linalg.inv(noise + scaled @ scaled.T)
        self.uneventful = misfit + self.slopes @ self.events

    def evidence(self, traits: Array, afresh: bool) -> tuple[Array, Array]:
        """The curvature and the slope of the log likelihood of traits, with events integrated out.

        Livelier traits let smaller events explain the same readings, so the best joint fit is too lively.
        Faint events are therefore left out of the slopes. Meal sizes tell too much to be left out, and pay
        their Occam factor, whose slope is a trace estimated by one probe (Hutchinson, 1989).
        """
        kinds, evident = self.segment.kinds, self.events.copy()
        for kind in _FAINT:
            evident[kinds[kind]] = 0
        for kind in UNLOGGED, COVERED:
            evident[kinds[kind]] *= evident[kinds[kind]] >= _SNACK_EVIDENT_G
        self.trait_slopes = slopes = self.segment.trait_slopes(traits, evident, self.response)
        if afresh:
            probe, sizes = np.zeros_like(evident), kinds[SIZE]
            probe[sizes] = np.resize([1, 1, -1, -1], len(probe[sizes])) * np.sqrt(self.variances[sizes])
            bend = (self.segment.trait_slopes(traits, evident + probe / 10, self.response) - slopes) * 10
            self.occam = self.weights @ (self.slopes @ probe) @ bend
        weighted = slopes.T @ self.weights
        return weighted @ slopes, weighted @ self.uneventful - self.occam

    def move(self, explained: Array | float = 0.0) -> None:
        """Steps towards the events that best fit what a step of the traits has not `explained`."""
        self.surprise = self.weights @ (self.uneventful - explained)
        self.pull = self.slopes.T @ self.surprise
        step, kinds = self.variances * self.pull - self.events, self.segment.kinds
        for kind, longest in _LONGEST_STEPS.items():
            step[kinds[kind]] = step[kinds[kind]].clip(-longest, longest)
        self.events = self.events + step
        self.events[kinds[SIZE]] = np.maximum(self.events[kinds[SIZE]], -0.9)

    def learn(self, spreads: Mapping[str, float]) -> dict[str, Array]:
        """Updates the unlogged meals. Returns for each other kind the spread seen, and that expected."""
        kinds, slopes = self.segment.kinds, self.slopes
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
    parts, log = [_Part(segment) for segment in segments], segments[0].log
    spreads = {kind: usual for kind, (_, usual, _, _) in _SPREADS.items()}
    traits, stiffness = prior.mean, np.linalg.inv(prior.covariance)
    for number in range(rounds):
        for part in parts:
            part.linearise(traits, spreads)
        curvature, pull = map(
            sum, zip(*(part.evidence(traits, number % 2 == 0) for part in parts), strict=True)
        )
        mistrust = doubt(log, spreads[FLUX])
        trust = 1 / (1 + _DISCOUNT * mistrust)
        belief = held_to_rule(prior.given(trust * curvature, trust * pull, traits), log, traits, mistrust)
        precision = np.linalg.inv(belief.covariance)
        step = np.linalg.solve(
            precision + (0.5 + 10 * 0.5**number) * stiffness, precision @ (belief.mean - traits)
        )
        step /= max(np.abs(step).max() / _LONGEST_TRAIT_STEP, 1.0)
        traits = traits + step
        for part in parts:
            part.move(part.trait_slopes @ step)
        spreads = _learned(parts, spreads)
        on_round()
    return Solution(traits, belief.covariance, spreads, mistrust, [part.events for part in parts])


def solve_events(segment: Segment, solution: Solution, rounds: int) -> Array:
    """The events of another segment, for traits and spreads that are known."""
    part = _Part(segment)
    for _ in range(rounds):
        part.linearise(solution.traits, solution.spreads)
        part.move()
        part.learn(solution.spreads)
    return part.events


def _learned(parts: list[_Part], spreads: Mapping[str, float]) -> dict[str, float]:
    lessons, learned = [part.learn(spreads) for part in parts], {}
    for kind, (least, usual, most, weight) in _SPREADS.items():
        # The small constant keeps a spread in place where the readings say nothing of it.
        seen, expected = sum(lesson[kind] for lesson in lessons) + 0.1
        change = (seen + weight * (usual / spreads[kind]) ** 2) / (expected + weight)
        learned[kind] = float(np.clip(spreads[kind] * np.sqrt(change), least, most))
    return learned
