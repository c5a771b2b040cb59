"""A correction that holds: at most two spans of a fixed action, raced under other noise as the agent acts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from otherwise.engine.arrays import Array
from otherwise.engine.chance import Trial

MOST_STEPS = 30  # of both holds together
STEP_PRICE, HOLD_PRICE = 0.0005, 0.01  # in chance: of two that do as well, the simpler wins
LENGTHS = (3, 6, 10, 15, 20, 30)
PARENTS = 24
NICHES = 8  # along the episode: corrections are alike if they start in the same one, with the same action

Action = tuple[float | None, ...]  # None leaves a part to the agent


class Hold(NamedTuple):
    start: int
    stop: int
    action: Action


Correction = tuple[Hold, ...]  # in the order of time


def plans_of(corrections: Sequence[Correction], steps: int = 0) -> Array:
    """From step 0, with NaN where the agent decides."""
    steps = steps or max(correction[-1].stop for correction in corrections)
    plans = np.full((len(corrections), steps, len(corrections[0][0].action)), np.nan)
    for plan, correction in zip(plans, corrections, strict=True):
        for start, stop, action in correction:
            plan[start:stop] = np.array(action, float)
    return plans


class Race:
    """Corrections that start in an episode of so many steps, with what each has earned in one kind of trial.

    Failures are common and the noise is large, so they are tried a few times each, and the best breed.
    """

    def __init__(self, trial: Trial, steps: int, actions: Sequence[Action], latest: int) -> None:
        """No hold goes past step `latest`."""
        self.trial, self.steps, self.actions, self.latest = trial, steps, actions, latest
        self.merits: dict[Correction, list[float]] = defaultdict(list)
        self.barred: set[Correction] = set()  # these never lead
        self.rng = Random(0)

    def run(self, corrections: Iterable[Correction]) -> None:
        """Each once for every time that it is listed."""
        if not (entries := list(corrections)):
            return
        merits = self.trial(plans_of(entries), np.array([correction[0].start for correction in entries]))
        for correction, merit in zip(entries, merits.tolist(), strict=True):
            self.merits[correction].append(merit)

    def leaders(self, count: int, alike: float = np.inf) -> list[Correction]:
        """By a cautious estimate, so that one which has won often beats one which has won once.

        At most so many are `alike`, or else a race would soon settle on one kind.
        """
        usual = float(np.mean([merits[0] for merits in self.merits.values()]))

        def worth(correction: Correction) -> float:
            merits, held = self.merits[correction], sum(hold.stop - hold.start for hold in correction)
            estimate = (sum(merits) + min(usual, 0.5)) / (len(merits) + 1)
            return estimate - STEP_PRICE * held - HOLD_PRICE * len(correction)

        leaders, niches = list[Correction](), Counter[tuple]()
        for own in sorted((own for own in self.merits if own not in self.barred), key=worth, reverse=True):
            niches[niche := (NICHES * own[0].start // self.steps, own[0].action)] += 1
            leaders += [own] * (niches[niche] <= alike)
            if len(leaders) == count:
                break
        return leaders

    def chance(self, correction: Correction) -> float:
        return float(np.mean(np.array(self.merits[correction]) >= 1))

    def explore(self, episodes: int) -> None:
        self.run(self._fitted([self._random() for _ in range(1 + (n % 3 == 0))]) for n in range(episodes))

    def breed(self, episodes: int) -> None:
        """Half the episodes go to the leaders, and half to variations of them."""
        leaders = self.leaders(max(episodes // 8, 1), alike=4)
        parents = self.rng.choices(leaders[:PARENTS], k=episodes // 4) if leaders else []
        self.run(4 * leaders + 2 * list(map(self._varied, parents)))

    def _random(self) -> Hold:
        start = self.rng.randrange(self.steps)
        return Hold(start, start + self.rng.choice(LENGTHS), self.rng.choice(self.actions))

    def _varied(self, correction: Correction) -> Correction:
        holds, other, move = list(correction), self._random(), self.rng.random()
        start, stop, action = holds.pop(self.rng.randrange(len(holds)))
        shift = round(self.rng.gauss(0, self.rng.choice([2, 8])))
        if move < 0.3:
            holds.append(Hold(start + shift, stop + shift, action))
        elif move < 0.55:
            holds.append(
                Hold(start + shift, stop, action) if move < 0.42 else Hold(start, stop + shift, action)
            )
        elif move < 0.7:
            holds.append(Hold(start, stop, other.action))
        elif move < 0.92 or not holds:
            later = stop + int(self.rng.expovariate(1 / self.rng.choice([15, 60])))
            following = Hold(later, later + (other.stop - other.start + 1) // 2, other.action)
            holds = [Hold(start, stop, action), following if move < 0.82 else other]
        return self._fitted(holds)

    def _fitted(self, holds: Sequence[Hold]) -> Correction:
        """In order and apart, starting within the episode, and cut to their share of MOST_STEPS."""
        ordered = sorted(holds, key=lambda hold: hold.start)
        lengths = [max(hold.stop - hold.start, 1) for hold in ordered]
        share = min(MOST_STEPS / sum(lengths), 1)
        fitted: list[Hold] = []
        for hold, length in zip(ordered, lengths, strict=True):
            start = max(hold.start, fitted[-1].stop) if fitted else min(max(hold.start, 0), self.steps - 1)
            if start < (stop := min(start + max(int(length * share), 1), self.latest)):
                fitted.append(Hold(start, stop, hold.action))
        return tuple(fitted)
