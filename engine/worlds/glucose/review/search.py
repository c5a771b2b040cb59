"""The search for a few changes together, and the checks that each has to pass."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from otherwise.engine.arrays import Array, Mask
from otherwise.engine.worlds.glucose.clinic.events import LOW_TARGET_PERCENT
from otherwise.engine.worlds.glucose.review.changes import (
    ALL_DAY,
    HOURS,
    LIMITS,
    MEALS,
    MOST_CHANGES,
    Change,
    Changes,
    Kind,
    Span,
    neutral,
    sizes,
    with_sizes,
    within,
)
from otherwise.engine.worlds.glucose.review.therapy import SLOTS
from otherwise.engine.worlds.glucose.review.weeks import Weeks

SPANS: dict[Kind, tuple[Span, ...]] = {
    "basal": (ALL_DAY, (22, 8), (8, 22), (22, 3), (3, 8), (8, 15), (15, 22)),
    "long_acting": (ALL_DAY,),
    "meal_insulin": (ALL_DAY, *MEALS.values()),
    "correction_insulin": (ALL_DAY,),
    "meal_timing": (ALL_DAY, *MEALS.values()),
}
MOST_ROUNDS = 8
OFTEN_LOW_PERCENT, ACTS_H = 10, 3  # no insulin is raised so soon before an hour that is so often low
MOST_MORE_LOW = 0.15  # points
CAUTION = 0.7  # standard errors taken off a gain
CHANGE_PRICE = 0.03
SURE_SHARE = 0.8  # of the twin's bodies, in which a change has to help
FOLDS, BODIES = 7, 22


@dataclass(frozen=True)
class Check:
    """What one change adds to the others."""

    gain: float
    held_out_gain: float  # with its size and direction chosen on other days
    days_helped: int
    days: int
    bodies_helped: float  # the share

    @property
    def passed(self) -> bool:
        return self.held_out_gain > 0 and self.bodies_helped >= SURE_SHARE


class Search:
    def __init__(self, weeks: Weeks, kinds: Collection[Kind]) -> None:
        self.weeks, self.kinds = weeks, kinds
        self._tried: dict[Changes, Array] = {}  # gains, more time low, more insulin and worths, by day

    def run(self, progress: Callable[[float], object] = lambda _: None) -> dict[Change, Check]:
        changes: Changes = ()
        for number in range(MOST_ROUNDS):
            progress(number / MOST_ROUNDS)
            options = [changes, *dict.fromkeys(filter(self._allowed, self._neighbours(changes)))]
            if (best := options[int(self._merits(options).argmax())]) == changes:
                break
            changes = best
        changes = self._dialled(changes)
        while changes:
            checks, more_low = self._checks(changes)
            if failed := [n for n, check in enumerate(checks) if not check.passed]:
                changes = _without(changes, min(failed, key=lambda n: checks[n].bodies_helped))
            elif more_low > 3 * MOST_MORE_LOW or self._merits([changes])[0] == -np.inf:
                options = [self._dialled(own) for own in self._softened(changes)]
                changes = options[int(self._merits(options).argmax())]
            else:
                return dict(zip(changes, checks, strict=True))
        return {}

    def luck(self, changes: Changes) -> float:
        """Their gain, times the share by which the best on some days falls short on the others."""
        gains, worths = self._by_day(list(self._tried))[0], self._worths(list(self._tried))
        best = gains[worths.sum(axis=1).argmax()].sum()
        share = np.clip(1 - _held_out(worths, gains) / best, 0, 1) if best > 0 else 0
        return float(share * max(self._by_day([changes])[0].sum(), 0))

    def _neighbours(self, changes: Changes) -> Iterator[Changes]:
        for kind in self.kinds:
            steps = (-20, -10, 10, 20) if kind == "meal_timing" else (-0.2, -0.1, 0.1, 0.2)
            for span, step in product(SPANS[kind], steps):
                yield _moved(changes, kind, span, step)
        # Too much of one insulin often hides too little of the other, and neither change helps alone.
        backgrounds = [kind for kind in self.kinds if kind in ("basal", "long_acting")]
        for background in backgrounds if "meal_insulin" in self.kinds else ():
            for step, meals in product((-0.1, 0.1), (-1, -2)):
                yield _moved(
                    _moved(changes, background, ALL_DAY, step), "meal_insulin", ALL_DAY, meals * step
                )

    def _softened(self, changes: Changes) -> Iterator[Changes]:
        """With one of them a step smaller, or gone."""
        for number, change in enumerate(changes):
            yield _without(changes, number)
            if change.scale > 1.15:
                yield (*changes[:number], change.resized(change.scale - 0.1), *changes[number + 1 :])

    def _allowed(self, changes: Changes) -> bool:
        most, basal = self.weeks.settings.max_basal_u_per_h, self.weeks.therapy.get("basal")
        scales = sizes(changes, "basal", SLOTS)
        too_high = most is not None and basal and np.any((scales > 1) & (basal.values * scales > most))
        lows_ahead = np.max([np.roll(self.weeks.low_percents, -hours) for hours in range(ACTS_H)], axis=0)
        raised = np.any([sizes(changes, kind) > 1 for kind in LIMITS if kind != "meal_timing"], axis=0)
        return (
            len(changes) <= MOST_CHANGES
            and not too_high
            and not np.any(raised & (lows_ahead > OFTEN_LOW_PERCENT))
        )

    def _dialled(self, changes: Changes) -> Changes:
        therapy = self.weeks.therapy
        dialled = (therapy[c.kind].dialled(c) if c.kind in therapy else c for c in changes)
        return tuple(c for c in dialled if c.size != neutral(c.kind) and self._allowed((c,)))

    def _by_day(self, candidates: Sequence[Changes]) -> Array:
        if new := [changes for changes in candidates if changes not in self._tried]:
            replay = self.weeks.replay(new)
            self._tried |= zip(
                new,
                np.stack(
                    [replay.gains[:, 0], replay.more_low[:, 0], replay.more_insulin_u, replay.worths[:, 0]],
                    axis=1,
                ),
                strict=True,
            )
        return np.array([self._tried[changes] for changes in candidates]).swapaxes(0, 1)

    def _worths(self, candidates: Sequence[Changes]) -> Array:
        return self._by_day(candidates)[3]

    def _merits(self, candidates: Sequence[Changes]) -> Array:
        """Lows come first: time low has a price, and more of it than now a steep one."""
        worths, (_, more_low, more_u, _) = self._worths(candidates), self._by_day(candidates).sum(axis=2)
        doubt = worths.std(axis=1, ddof=1) * np.sqrt(worths.shape[1])
        counts = np.array([len(changes) for changes in candidates])
        merits = worths.sum(axis=1) - CAUTION * doubt - CHANGE_PRICE * counts
        return np.where(
            self._adds_too_much(more_u), -np.inf, merits - np.maximum(more_low - MOST_MORE_LOW, 0)
        )

    def _adds_too_much(self, more_u: Array) -> Mask:
        most_u = self.weeks.settings.max_added_u
        return more_u > (np.inf if most_u is None else most_u + 1e-6)

    def _checks(self, changes: Changes) -> tuple[list[Check], float]:
        """Of each change; and the most time low that all together add, in all but a few of the bodies."""
        others = [_without(changes, number) for number in range(len(changes))]
        replay, checks = self.weeks.replay([changes, *others], BODIES), []
        worths = replay.worths[:, replay.drawn].sum(axis=2)
        lows = replay.more_low[:, replay.drawn].sum(axis=2)
        too_low = self.weeks.low_percents.mean() > LOW_TARGET_PERCENT
        rivals = [
            [rest, changes, *((*rest, change.resized(size)) for size in _other_sizes(change))]
            for rest, change in zip(others, changes, strict=True)
        ]
        self._by_day([rival for own in rivals for rival in own])
        for number, own in enumerate(rivals):
            by_day = self._worths(own) - self._worths(own[:1])
            gain = replay.gains[0, 0].sum() - replay.gains[1 + number, 0].sum()
            eases = (lows[0] < lows[1 + number]) & (changes[number].scale < 1) & too_low
            helped = np.mean((worths[0] > worths[1 + number]) | eases)
            checks.append(
                Check(
                    float(gain),
                    _held_out(by_day, by_day),
                    int(np.sum(by_day[1] > 0)),
                    by_day.shape[1],
                    float(helped),
                )
            )
        return checks, float(np.quantile(lows[0], SURE_SHARE))


def _moved(changes: Changes, kind: Kind, span: Span, step: float) -> Changes:
    hourly = sizes(changes, kind) + step * within(HOURS, span)
    return with_sizes(changes, kind, hourly.clip(*LIMITS[kind]).round(2))


def _without(changes: Changes, number: int) -> Changes:
    return changes[:number] + changes[number + 1 :]


def _other_sizes(change: Change) -> list[float]:
    """Half of it, and the same two the other way."""
    sizes = neutral(change.kind) + (change.size - neutral(change.kind)) * np.array([0.5, -0.5, -1])
    return np.unique(sizes.clip(*LIMITS[change.kind])).tolist()


def _held_out(choosing: Array, scoring: Array) -> float:
    """Of options x days: the sum, over runs of days, of what the option that the other days choose scores."""
    folds = np.array_split(np.arange(choosing.shape[1]), min(FOLDS, choosing.shape[1]))
    return float(
        sum(scoring[np.delete(choosing, fold, axis=1).sum(axis=1).argmax(), fold].sum() for fold in folds)
    )
