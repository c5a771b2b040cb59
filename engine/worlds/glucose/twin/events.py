"""The fit of one segment's events, and what the segment says about everything shared."""

from collections.abc import Iterable, Mapping

import numpy as np
from scipy.linalg import lapack

from otherwise.engine.arrays import Array
from otherwise.engine.worlds.glucose.twin.segment import Kind, Segment

Spreads = Mapping[Kind, float]  # standard deviations

_WANDER_MIN, _SMOOTHING = 42.0, 0.1  # how long the sensor's error lasts, and the share lost to its filter
_LONGEST_STEPS = {Kind.START: 0.3, Kind.SIZE: 0.4, Kind.DELAY: 10.0, Kind.SPEED: 0.25, Kind.DRIFT: 0.15}
_FAINT = (Kind.FLUX, Kind.SLOW, Kind.UNKNOWN, Kind.DELAY, Kind.SPEED, Kind.DRIFT)
# An unlogged meal has a spread of its own, which collapses unless the readings insist on the meal.
_SNACK_FIRST_G, _SNACK_LEAST_G, _SNACK_EVIDENT_G = 4.0, 0.7, 8.0


class EventFit:
    """A round is `linearise`, then `evidence` if the traits are to move, then `move` and `learn`."""

    def __init__(self, segment: Segment) -> None:
        self.segment, self.kinds = segment, segment.kinds
        self.events, self._variances = np.zeros(segment.events), np.zeros(segment.events)
        self._variances[self.kinds[Kind.COVERED]] = segment.covered_g**2
        self._variances[self.kinds[Kind.UNLOGGED]] = _SNACK_FIRST_G**2
        apart = np.abs(segment.reading_min[:, None] - segment.reading_min) / _WANDER_MIN
        wander = (np.exp(-apart) - _SMOOTHING * np.exp(-apart / _SMOOTHING)) / (1 - _SMOOTHING)
        self._noises = {Kind.WANDER: wander, Kind.JITTER: np.eye(len(apart))}

    def linearise(self, traits: Array, spreads: Spreads, held: Iterable[Kind] = ()) -> None:
        for kind in spreads.keys() & self.kinds.keys():
            self._variances[self.kinds[kind]] = spreads[kind] ** 2
        misfit, self._slopes, self._response = self.segment.linearise(traits, self.events)
        for kind in held:
            self._slopes[:, self.kinds[kind]] = 0
        self._uneventful = misfit + self._slopes @ self.events
        scaled = self._slopes * np.sqrt(self._variances)
        covariance = scaled @ scaled.T + np.diag(self.segment.vagueness_mgdl**2)
        for kind, shape in self._noises.items():
            covariance += spreads[kind] ** 2 * shape
        upper = lapack.dpotri(lapack.dpotrf(covariance)[0])[0]
        self._weights = upper + np.triu(upper, 1).T

    def evidence(self, traits: Array, afresh: bool) -> tuple[Array, Array]:
        """The curvature and the slope of the log likelihood of traits, with events integrated out.

        A livelier body lets smaller events explain the same readings, so the best joint fit is too lively.
        Faint events are therefore left out of the slopes. Meal sizes tell too much to be left out, and pay
        their Occam factor, whose slope is a trace that one probe estimates (Hutchinson, 1989).
        """
        evident = self.events.copy()
        for kind in _FAINT:
            evident[self.kinds[kind]] = 0
        for kind in Kind.UNLOGGED, Kind.COVERED:
            grams = evident[self.kinds[kind]]
            grams[grams < _SNACK_EVIDENT_G] = 0
        self._trait_slopes = slopes = self.segment.trait_slopes(traits, evident, self._response)
        if afresh:
            probe, sizes = np.zeros_like(evident), self.kinds[Kind.SIZE]
            probe[sizes] = np.resize([1, 1, -1, -1], len(probe[sizes])) * np.sqrt(self._variances[sizes])
            bend = (self.segment.trait_slopes(traits, evident + probe / 10, self._response) - slopes) * 10
            self._occam = self._weights @ (self._slopes @ probe) @ bend
        weighted = slopes.T @ self._weights
        return weighted @ slopes, weighted @ self._uneventful - self._occam

    def move(self, trait_step: Array | None = None) -> None:
        """Steps towards the events that best fit what the traits' step leaves unexplained."""
        explained = 0.0 if trait_step is None else self._trait_slopes @ trait_step
        self._surprise = self._weights @ (self._uneventful - explained)
        self._best = self._variances * (self._slopes.T @ self._surprise)
        step = self._best - self.events
        for kind, longest in _LONGEST_STEPS.items():
            step[self.kinds[kind]] = step[self.kinds[kind]].clip(-longest, longest)
        self.events += step
        self.events[self.kinds[Kind.SIZE]] = np.maximum(self.events[self.kinds[Kind.SIZE]], -0.9)

    def settled(self, traits: Array, spreads: Spreads) -> Array:
        """The events after a last step in only those that act linearly, which cannot overshoot."""
        self.linearise(traits, spreads, held=_LONGEST_STEPS)
        events = self._variances * (self._slopes.T @ (self._weights @ self._uneventful))
        for kind in _LONGEST_STEPS:
            events[self.kinds[kind]] = self.events[self.kinds[kind]]
        return events

    def learn(self, spreads: Spreads) -> dict[Kind, Array]:
        """Updates the unlogged meals' spreads. Returns each kind's squared size: as seen, and as expected."""
        seen = self._best**2 / self._variances
        expected = self._variances * np.einsum("ij,ij->j", self._slopes, self._weights @ self._slopes)
        for kind, least_g, reluctance in (
            (Kind.UNLOGGED, _SNACK_LEAST_G, 1.0),
            (Kind.COVERED, self.segment.covered_g / 10, 0.1),
        ):
            at = self.kinds[kind]
            self._variances[at] = least_g**2 + np.maximum(self._best[at], 0) ** 2 / (
                expected[at] + reluctance
            )
        lessons = {kind: np.array([seen[at].sum(), expected[at].sum()]) for kind, at in self.kinds.items()}
        for kind, shape in self._noises.items():
            pair = [self._surprise @ shape @ self._surprise, np.vdot(self._weights, shape)]
            lessons[kind] = spreads[kind] ** 2 * np.array(pair)
        return lessons
