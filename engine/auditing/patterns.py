"""What sets some episodes apart from the others: one or two comparisons of signals, each at some moment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy.special import xlogy
from scipy.stats import hypergeom

from otherwise.engine.arrays import Array, Mask

SIGNIFICANCE = 0.01
QUANTILES = np.linspace(0.02, 0.98, 25)
LEAST_EVIDENCE = 4  # the log-likelihood that each comparison must add


@dataclass(frozen=True)
class Comparison:
    moment: int
    signal: int
    absolute: bool
    above: bool
    threshold: float

    def holds(self, features: Array) -> Mask:
        """Of episodes x moments x signals, which are NaN where an episode has no such moment."""
        values = features[:, self.moment, self.signal]
        values = np.abs(values) if self.absolute else values
        return values > self.threshold if self.above else values < self.threshold

    def text(self, signals: Sequence[str]) -> str:
        name = f"abs({signals[self.signal]})" if self.absolute else signals[self.signal]
        return f"{name} {'>' if self.above else '<'} {self.threshold:g}"


Pattern = tuple[Comparison, ...]  # all of which hold


def holds(pattern: Pattern, features: Array) -> Mask:
    return np.all([np.ones(len(features), bool), *(part.holds(features) for part in pattern)], axis=0)


def in_words(pattern: Pattern, moments: Sequence[str], signals: Sequence[str]) -> str:
    """Such as "start with vx > 0.3 and touch down with abs(x) > 0.15"."""
    by_moment = groupby(sorted(pattern, key=lambda part: part.moment), lambda part: part.moment)
    return ", and ".join(
        f"{moments[moment]} with {' and '.join(part.text(signals) for part in parts)}"
        for moment, parts in by_moment
    )


def best_pattern(features: Array, wanted: Mask) -> Pattern:
    """The one under which the wanted episodes are likeliest, if they are commoner where it holds."""
    comparisons = list(_comparisons(features))
    met, pattern = np.array([part.holds(features) for part in comparisons]), list[Comparison]()
    inside, known = np.ones(len(wanted), bool), _likelihood(wanted.sum(), len(wanted))
    for _ in range(2 * bool(comparisons)):
        counts, hits = (met & inside).sum(axis=1), (met & inside & wanted).sum(axis=1)
        fits = _likelihood(hits, counts) + _likelihood(wanted.sum() - hits, len(wanted) - counts)
        best = int(np.argmax(np.where(hits > counts * wanted.mean(), fits, -np.inf)))
        if fits[best] < known + LEAST_EVIDENCE or hits[best] <= counts[best] * wanted.mean():
            break
        pattern, inside, known = [*pattern, comparisons[best]], inside & met[best], fits[best]
    return tuple(pattern)


def confirmed(inside: Mask, wanted: Mask) -> bool:
    """Fisher's exact test, on episodes that had no part in finding the pattern."""
    return bool(
        hypergeom.sf((inside & wanted).sum() - 1, len(wanted), wanted.sum(), inside.sum()) < SIGNIFICANCE
    )


def _likelihood(hits: Array, counts: Array | int) -> Array:
    share = hits / np.maximum(counts, 1)
    return xlogy(hits, share) + xlogy(counts - hits, 1 - share)


def _comparisons(features: Array) -> Iterator[Comparison]:
    """Among equals the first wins: the earliest moment, and the plain signal."""
    for moment, signal in np.ndindex(features.shape[1:]):
        values = features[:, moment, signal][~np.isnan(features[:, moment, signal])]
        for absolute in (False, True) if len(values) else ():
            levels = np.unique(np.abs(values) if absolute else values)
            for threshold in (
                np.quantile((levels[1:] + levels[:-1]) / 2, QUANTILES) if len(levels) > 1 else ()
            ):
                for above in (True, False):
                    yield Comparison(moment, signal, absolute, above, float(f"{threshold:.2g}"))
