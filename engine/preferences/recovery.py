"""From a panel to preferences: the fit, the number of segments, and the bootstrap."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from otherwise.engine.arrays import Array, Indices
from otherwise.engine.errors import InputError
from otherwise.engine.preferences import solving
from otherwise.engine.preferences.airl import adversarial_round
from otherwise.engine.preferences.mixture import Mixture, Move, assign, refine, split
from otherwise.engine.preferences.panel import Panel
from otherwise.engine.preferences.rewards import Family, reward_family

MAX_SEGMENTS = 8
MAX_DRAWS = 2_000
MIN_BOOTSTRAP_INDIVIDUALS = 5
FEWEST_CHOICES = 5  # with fewer in a state, much of a fitted policy there is the prior
FOLDS, FOLDS_OF_FEW = 3, 6
LEAST_GAIN = 2.0  # in log-likelihood; among identical individuals the standard error is zero
LARGE_GAIN = 1.0  # for each individual
AMPLE_INDIVIDUALS, AMPLE_CHOICES = 30, 50_000  # one held-out fold of this size settles the question
ROUGH_ROUNDS, MAX_ROUNDS = 40, 500
# How far a last round may move the policies, in squared standard errors.
FINE, COARSE, ROUGH = 1e-5, 1e-2, 1.0


@dataclass(frozen=True, eq=False)
class Draw:
    """The fit to one bootstrap sample of the individuals."""

    seed: int
    reward: Array
    log_policy: Array
    shares: Array


@dataclass(frozen=True, eq=False)
class Preferences:
    """What each segment values. Segments are in order of size."""

    panel: Panel
    reward: Array  # segments x states x actions
    log_policy: Array
    mixture: Mixture
    polished: bool
    converged: bool
    seconds: float  # of this one fit
    held_out: Mapping[int, float]  # segments -> log-likelihood a choice; empty if no number was tried
    draws: tuple[Draw, ...] = ()

    @property
    def shares(self) -> Array:
        return self.mixture.shares

    @property
    def membership(self) -> Array:
        """Individuals x segments: the chance of belonging, given their choices."""
        return self.mixture.membership

    @cached_property
    def segment(self) -> Indices:
        """Each individual's likeliest."""
        return self.membership.argmax(1)

    @cached_property
    def visits(self) -> Indices:
        """Segments x states: how many choices each segment's own members made there."""
        rows, visits = self.panel.choices, np.zeros(self.reward.shape[:2], int)
        np.add.at(visits, (self.segment[rows.individual], rows.state), 1)
        return visits * self.panel.problem.live

    @property
    def policy(self) -> Array:
        return np.exp(self.log_policy)

    @property
    def method(self) -> str:
        """The polish forgets where it began: its answer is the likelihood's, and no longer AIRL's."""
        name = "AIRL" if len(self.shares) == 1 else "AIRL-Het"
        return f"Maximum likelihood, polished from an {name} start" if self.polished else name

    @property
    def reward_interval(self) -> Array | None:
        return interval([draw.reward for draw in self.draws])

    @property
    def shares_interval(self) -> Array | None:
        return interval([draw.shares for draw in self.draws])


def interval(draws: list[Array]) -> Array | None:
    """The 95% percentile interval, with its low and high ends along a new first axis."""
    return np.percentile(draws, [2.5, 97.5], axis=0) if draws else None


def recover_preferences(panel: Panel, segments: int | None = None, polish: bool = True) -> Preferences:
    """Maximum likelihood or, without `polish`, AIRL. Without `segments`, held-out choices say how many."""
    held_out: dict[int, float] = {}
    if segments is None:
        segments, held_out = suggest_segments(panel)
    if not 1 <= segments <= MAX_SEGMENTS:
        raise InputError(f"{panel.name}: the number of segments must be 1 to {MAX_SEGMENTS}, not {segments}.")
    if segments > most_segments(len(panel.ids)):
        raise InputError(
            f"{panel.name}: too few individuals for {segments} segments: "
            f"they need at least {2 * segments}, and the panel has {len(panel.ids)}."
        )
    began = time.perf_counter()
    counts, family = panel.counts, reward_family(panel, panel.problem)
    play = partial(adversarial_round, family)
    played = _segmented_fit(counts, family, _pooled_fit(counts, family, play, ROUGH), segments, play)
    reward, log_policy, fit = _finish(counts, family, played, polish, FINE)
    order = np.argsort(-fit.shares)
    ordered = assign(counts, tuple(fit.players[k] for k in order), fit.shares[order])
    seconds = time.perf_counter() - began
    return Preferences(
        panel, reward[order], log_policy[order], ordered, polish, fit.converged, seconds, held_out
    )


def most_segments(individuals: int) -> int:
    return min(max(individuals // 2, 1), MAX_SEGMENTS)


def suggest_segments(panel: Panel) -> tuple[int, dict[int, float]]:
    """Adds segments while unseen individuals' choices get clearly likelier.

    Returns the number, and for each number tried the held-out log-likelihood a choice.
    """
    counts, individuals = panel.counts, len(panel.ids)
    if most_segments(individuals) == 1:
        return 1, {}
    family = reward_family(panel, panel.problem)
    parts = FOLDS if individuals >= AMPLE_INDIVIDUALS else min(FOLDS_OF_FEW, individuals)
    folds = np.array_split(np.random.default_rng(0).permutation(individuals), parts)
    if len(folds[0]) >= AMPLE_INDIVIDUALS and counts[folds[0]].sum() >= AMPLE_CHOICES:
        folds = folds[:1]
    seen = [counts[np.setdiff1d(np.arange(individuals), fold)] for fold in folds]
    pooled = [_pooled_fit(own, family, family.polish, FINE) for own in seen]

    def held_out(segments: int) -> Array:
        scores = []
        for fold, own, start in zip(folds, seen, pooled, strict=True):
            fit = _segmented_fit(own, family, start, segments, family.polish)
            scores.append(assign(counts[fold], fit.players, fit.shares).log_likelihoods)
        return np.concatenate(scores)

    suggested, scores = 1, {1: held_out(1)}
    while suggested < most_segments(individuals):
        scores[suggested + 1] = held_out(suggested + 1)
        gains = scores[suggested + 1] - scores[suggested]
        # A segment helps only its own members, which widens the error: a large gain need only pass one.
        error = gains.std(ddof=1) * np.sqrt(len(gains))
        if gains.sum() <= max(np.clip(LARGE_GAIN * len(gains), error, 2 * error), LEAST_GAIN):
            break
        suggested += 1
    choices = max(counts[np.concatenate(folds)].sum(), 1)
    return suggested, {segments: float(score.sum() / choices) for segments, score in scores.items()}


def bootstrap(preferences: Preferences, draws: int = 100) -> Preferences:
    """The same preferences with intervals, from refits to individuals drawn with replacement."""
    panel, fit = preferences.panel, preferences.mixture
    if not 20 <= draws <= MAX_DRAWS:
        raise InputError(f"{panel.name}: a bootstrap takes 20 to {MAX_DRAWS:,} draws, not {draws}.")
    if len(panel.ids) < MIN_BOOTSTRAP_INDIVIDUALS:
        raise InputError(
            f"{panel.name}: intervals need at least {MIN_BOOTSTRAP_INDIVIDUALS} individuals, "
            f"and the panel has {len(panel.ids)}."
        )
    family = reward_family(panel, panel.problem)
    found = []
    for seed in range(draws):
        drawn = panel.resample(seed)
        if panel.transitions_estimated:
            family = reward_family(panel, panel.problem_seen_by(drawn))
        # Starting from the fit keeps each segment's label.
        reward, log_policy, refit = _finish(panel.counts[drawn], family, fit, preferences.polished, COARSE)
        found.append(Draw(seed, reward, log_policy, refit.shares))
    return replace(preferences, draws=tuple(found))


def _pooled_fit(counts: sparse.csr_array, family: Family, move: Move, tolerance: float) -> Mixture:
    return refine(counts, assign(counts, (family.start(),), np.ones(1)), move, ROUGH_ROUNDS, tolerance)


def _segmented_fit(
    counts: sparse.csr_array, family: Family, pooled: Mixture, segments: int, move: Move
) -> Mixture:
    if segments == 1:
        return pooled
    return refine(counts, split(counts, family, pooled.players[0], segments, move), move, ROUGH_ROUNDS, ROUGH)


def _finish(
    counts: sparse.csr_array, family: Family, start: Mixture, polish: bool, tolerance: float
) -> tuple[Array, Array, Mixture]:
    """Runs to convergence. Returns the segments' rewards, their optimal log-policies, and the mixture."""

    def settled(mixture: Mixture) -> Mixture:
        players = tuple(
            replace(
                each,
                log_policy=solving.solve(family.problem, family.reward(each.parameters), each.log_policy),
            )
            for each in mixture.players
        )
        return replace(assign(counts, players, mixture.shares), converged=mixture.converged)

    if polish:
        fit = refine(counts, settled(start), family.polish, MAX_ROUNDS, tolerance)
    else:
        start = assign(counts, start.players, start.shares)
        fit = settled(refine(counts, start, partial(adversarial_round, family), MAX_ROUNDS, tolerance))
    reward = np.stack([family.reward(player.parameters) for player in fit.players])
    return reward, np.stack([player.log_policy for player in fit.players]), fit
