"""A solver for any problem that can afford a few hundred rollouts: evolution, polished by gradient steps.

It goes on from what the archive holds, such as the problem's probes, and knows only the range of the actions.
Neighbouring steps act alike, so it searches smooth changes and holds, of which there are far fewer.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from otherwise.engine.archive import Archive
from otherwise.engine.arrays import Array
from otherwise.engine.frontier import knee
from otherwise.engine.rollout import Rollout, rollout

GENERATION = 12
KNOTS = 4
NUDGE = 0.01  # of the range, for a finite difference
SLOPE_SHARE = 1 / 16  # of the rollouts, at most, for one gradient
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
            self._mutate(archive, rng, 0.2)
            self._ascend(archive, 0.4)
            self._adapt(archive, 0.65)
            self._mutate(archive, rng, 0.75)
            self._ascend(archive, 1)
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

    def _ascend(self, archive: Archive, until: float) -> None:
        """Projected gradient ascent on the plan that would be shown, for as long as it gains."""
        problem, span = archive.problem, self.high - self.low
        recorded, budget = problem.unchanged()[0], problem.question.budget
        if budget == np.inf:
            gains = archive.gain.max(initial=0) > 0
            budget = archive.distance[knee(archive.distance, archive.gain)] if gains else span.max()
        knots = int(np.clip(SLOPE_SHARE * self.rollouts / len(span), 2, problem.steps))
        nudges = np.kron(_hats(problem.steps, knots).T, np.diag(NUDGE * span)).reshape(-1, *recorded.shape)
        strides, last = np.geomspace(NUDGE, 8, GENERATION)[:, None, None] * span.max(), -np.inf
        while (
            gain := archive.gain[archive.distance <= budget].max(initial=-np.inf)
        ) > last and self.spent() < until:
            best, last = archive.best(np.array([budget]))[0], gain
            outward = (nudges * (2 * best - self.high - self.low)).sum(axis=(1, 2), keepdims=True) > 0
            plans = np.clip(best + np.where(outward, -nudges, nudges), self.low, self.high)
            moves = (plans - best).reshape(len(plans), -1)
            slope = np.linalg.lstsq(moves, rollout(problem, plans).gain - gain)[0].reshape(best.shape)
            plans = best + strides * slope / (np.abs(slope).max() or 1)
            self._evaluate(archive, self._shrunk(plans, recorded, 0.99999 * budget))

    def _shrunk(self, plans: Array, recorded: Array, budget: float) -> Array:
        """Within the distance, by taking as much off each step's change: so the small ones vanish."""
        changes = plans - recorded
        sizes = np.linalg.norm(changes, axis=2, keepdims=True) + 1e-12
        cut = stride = sizes.max(axis=1, keepdims=True)
        for _ in range(24):  # bisection
            plans = np.clip(recorded + changes * np.maximum(1 - cut / sizes, 0), self.low, self.high)
            far = np.linalg.norm(plans - recorded, axis=2, keepdims=True).sum(axis=1, keepdims=True) > budget
            cut = cut + np.where(far, stride := stride / 2, -stride)
        return plans

    def _adapt(self, archive: Archive, until: float) -> None:
        """CMA-ES over a few knots a part, which are added to the best plan so far."""
        from cmaes import CMA  # slow to import

        problem = archive.problem
        best, recorded = archive.best(np.array([np.inf]))[0], problem.unchanged()[0]
        knots = min(KNOTS, problem.steps)
        hats, span = _hats(problem.steps, knots), self.high - self.low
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


def _hats(steps: int, knots: int) -> Array:
    """steps x knots: the weights that interpolate between evenly spaced knots."""
    return np.maximum(1 - np.abs(np.linspace(0, knots - 1, steps)[:, None] - np.arange(knots)), 0)
