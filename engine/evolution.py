"""A solver for any problem that can afford a few hundred rollouts: evolution, from coarse changes to fine.

It goes on from what the archive holds, such as the problem's probes, and knows only the range of the actions.
Neighbouring steps act alike, so it searches smooth changes and holds, of which there are far fewer.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from otherwise.engine.archive import Archive
from otherwise.engine.arrays import Array
from otherwise.engine.rollout import Rollout

GENERATION = 12
KNOTS = 4
CMA_SHARE = 0.5  # of the rollouts
FEWEST_FOR_CMA = 100  # with fewer, it would not get going


@dataclass(frozen=True)
class Evolution:
    low: Array
    high: Array
    discrete: bool
    spent: Callable[[], float]  # the share of the search's budget that is gone
    rollouts: int  # about how many that budget buys

    def __call__(self, archive: Archive) -> None:
        rng = np.random.default_rng(0)
        if not self.discrete and self.rollouts >= FEWEST_FOR_CMA:
            self._mutate(archive, rng, (1 - CMA_SHARE) * 0.6)
            self._adapt(archive, (1 - CMA_SHARE) * 0.6 + CMA_SHARE)
        self._mutate(archive, rng, 1)

    def _evaluate(self, archive: Archive, plans: Array) -> Rollout:
        played = archive.evaluate(plans)
        archive.progress(min(self.spent(), 1))
        return played

    def _mutate(self, archive: Archive, rng: np.random.Generator, until: float) -> None:
        """Each generation varies plans from all along the frontier, and its far end most."""
        recorded = archive.problem.unchanged()[0]
        while self.spent() < until:
            plans = archive.plans if len(archive.plans) else recorded[None]
            ranks = (len(plans) * rng.random(np.clip(self.rollouts // 6, 3, GENERATION)) ** 0.35).astype(int)
            self._evaluate(archive, np.array([self._variant(plans[n], recorded, rng) for n in ranks]))

    def _variant(self, plan: Array, recorded: Array, rng: np.random.Generator) -> Array:
        (steps, parts), change = plan.shape, plan - recorded
        length = int(np.ceil(steps * rng.random() ** 1.5))
        first = int(np.clip(rng.integers(1 - length, steps), 0, steps - length))
        chosen = (rng.random(parts) < 0.35) | (np.arange(parts) == rng.integers(parts))
        inside = ((np.arange(steps) >= first) & (np.arange(steps) < first + length))[:, None] & chosen
        kind = rng.random() if change.any() else 1
        if kind < 0.2:
            return np.where(inside, recorded, plan)
        if self.discrete:
            return np.where(inside, np.floor(rng.uniform(self.low, self.high + 1)), plan)
        if kind < 0.4:
            return recorded + change * np.exp(rng.normal(0, 0.6))
        push = rng.normal(0, (self.high - self.low) * 10 ** rng.uniform(-1.2, -0.2))
        return plan + inside * push

    def _adapt(self, archive: Archive, until: float) -> None:
        """CMA-ES over a few knots a part, which are added to the best plan so far."""
        from cmaes import CMA  # slow to import

        problem = archive.problem
        best, recorded = archive.best(np.array([np.inf]))[0], problem.unchanged()[0]
        knots = min(KNOTS, problem.steps)
        places = np.linspace(0, knots - 1, problem.steps)[:, None]
        hats, span = np.maximum(1 - np.abs(places - np.arange(knots)), 0), self.high - self.low
        size = np.sqrt(np.mean(((best - recorded) / span) ** 2))
        strategy = CMA(
            np.zeros(max(knots * len(span), 2)),
            np.clip(0.5 * size, 0.01, 0.2),
            seed=0,
            population_size=GENERATION,
        )
        while self.spent() < until and not strategy.should_stop():
            points = np.array([strategy.ask() for _ in range(GENERATION)])
            heights = points[:, : knots * len(span)].reshape(GENERATION, knots, -1)
            played = self._evaluate(archive, best + hats @ heights * span)
            costs = np.where(played.allowed, -played.gain, np.ptp(played.gain) - played.gain)
            strategy.tell(list(zip(points, costs, strict=True)))
