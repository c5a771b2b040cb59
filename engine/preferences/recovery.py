"""From a panel to preferences: the fit, the number of segments, and the bootstrap."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from otherwise.engine.episode import Array
from otherwise.engine.errors import InputError
from otherwise.engine.preferences import solving
from otherwise.engine.preferences.airl import adversarial_round
from otherwise.engine.preferences.mixture import Mixture, Move, assign, refine, single, split
from otherwise.engine.preferences.panel import Panel
from otherwise.engine.preferences.rewards import Family, Player, reward_family

MAX_SEGMENTS = 8
MAX_DRAWS = 2_000
MIN_BOOTSTRAP_INDIVIDUALS = 5
FOLDS = 3
MAX_ROUNDS = 500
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
    held_out: Mapping[int, float]  # segments -> log-likelihood a choice; empty if their number was given
    draws: tuple[Draw, ...] = ()

    @property
    def shares(self) -> Array:
        return self.mixture.shares

    @property
    def membership(self) -> Array:
        """Individuals x segments: the chance of belonging, given their choices."""
        return self.mixture.membership

    @property
    def policy(self) -> Array:
        return np.exp(self.log_policy)

    @property
    def method(self) -> str:
        name = "AIRL" if len(self.shares) == 1 else "AIRL-Het"
        return f"{name} with a likelihood polish" if self.polished else name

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
    """AIRL, or AIRL-Het for several segments. Without `segments`, held-out likelihood suggests how many."""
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
    problem, counts = panel.problem, panel.counts
    family = reward_family(panel, problem)
    play = partial(adversarial_round, family)
    mixture = _rough_fit(counts, family, segments, play)
    mixture = refine(counts, mixture, _last_move(family, polish), MAX_ROUNDS, FINE)

    order = np.argsort(-mixture.shares)
    players = tuple(mixture.players[k] for k in order)
    return Preferences(
        panel,
        *_solved(family, players),
        assign(counts, players, mixture.shares[order]),
        polish,
        mixture.converged,
        time.perf_counter() - began,
        held_out,
    )


def most_segments(individuals: int) -> int:
    return min(max(individuals // 2, 1), MAX_SEGMENTS)


def suggest_segments(panel: Panel) -> tuple[int, dict[int, float]]:
    """Adds segments while unseen individuals' choices get likelier by two standard errors.

    Returns the number, and for each number tried the held-out log-likelihood a choice.
    """
    counts, individuals = panel.counts, len(panel.ids)
    if most_segments(individuals) == 1:
        return 1, {}
    family = reward_family(panel, panel.problem)
    fold = np.random.default_rng(0).permutation(individuals) % FOLDS
    scores: dict[int, Array] = {}
    suggested = 1
    for segments in range(1, most_segments(individuals) + 1):
        scores[segments] = np.empty(individuals)
        for unseen in (fold == each for each in range(FOLDS)):
            fit = _rough_fit(counts[~unseen], family, segments, family.polish)
            scores[segments][unseen] = assign(counts[unseen], fit.players, fit.shares).log_likelihoods
        gains = scores[segments] - scores[suggested]
        if segments > 1 and gains.mean() <= 2 * gains.std(ddof=1) / np.sqrt(individuals):
            break
        suggested = segments
    return suggested, {segments: float(score.sum() / counts.sum()) for segments, score in scores.items()}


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
        counts = panel.counts[drawn]
        # Starting from the fit keeps each segment's label.
        start = assign(counts, fit.players, fit.shares)
        refit = refine(counts, start, _last_move(family, preferences.polished), MAX_ROUNDS, COARSE)
        found.append(Draw(seed, *_solved(family, refit.players), refit.shares))
    return replace(preferences, draws=tuple(found))


def _rough_fit(counts: sparse.csr_array, family: Family, segments: int, move: Move) -> Mixture:
    mixture = refine(counts, single(counts, family), move, 40, ROUGH)
    if segments > 1:
        mixture = refine(counts, split(counts, family, mixture.players[0], segments, move), move, 40, ROUGH)
    return mixture


def _solved(family: Family, players: tuple[Player, ...]) -> tuple[Array, Array]:
    """The segments' rewards, and the policies that are optimal for them."""
    reward = np.stack([family.reward(player.parameters) for player in players])
    pairs = zip(reward, players, strict=True)
    return reward, np.stack([solving.solve(family.problem, own, player.log_policy) for own, player in pairs])


def _last_move(family: Family, polish: bool) -> Move:
    return family.polish if polish else partial(adversarial_round, family)
