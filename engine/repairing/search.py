"""An evolution strategy over a patch's hinges: mirrored samples, ranked on the same episodes."""

import time
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from otherwise.engine.arrays import Array, Indices
from otherwise.engine.repairing.patch import Patch
from otherwise.engine.repairing.playing import Played, play
from otherwise.engine.repairing.task import Actor

CANDIDATES, EPISODES = 48, 12  # of a generation, where there is time for so many
FEWEST_CANDIDATES = 12
RETURN_WEIGHT = 0.3  # against a failure: it shows the way while every episode still fails
SLACK = 0.5  # how far the hinges start from bending
AVERAGED = 5  # the last generations, whose mean is steadier than any one of them


class Search:
    def __init__(self, patch: Patch, agent: Actor, rng: np.random.Generator, seconds: float) -> None:
        """`seconds` is what a generation may take."""
        self._patch, self._agent, self._rng, self._seconds = patch, agent, rng, seconds
        self._mean = patch.hinges - SLACK * np.eye(patch.hinges.shape[1])[-1]
        self._plays, self._telling = 2 * FEWEST_CANDIDATES, list[int]()

    def run(self, price: float, spreads: tuple[float, float], rounds: Iterable[float]) -> Patch:
        """Goes on from the last run. `price` is lambda: of a unit of throttle changed in the mean step."""
        # Hinges with more features need smaller steps in each.
        means, narrowing = [], np.sqrt(10 / max(self._mean.shape[1], 10))
        for done in rounds:
            began = time.monotonic()
            self._advance(price, narrowing * spreads[0] * (spreads[1] / spreads[0]) ** done)
            means.append(self._mean)
            haste = min(self._seconds / (time.monotonic() - began), 4)
            self._plays = int(np.clip(self._plays * haste, FEWEST_CANDIDATES, CANDIDATES * EPISODES))
        return replace(self._patch, hinges=np.array(np.mean(means[-AVERAGED:], axis=0), np.float32))

    def _advance(self, price: float, spread: float) -> None:
        pairs = np.clip(self._plays // 4, FEWEST_CANDIDATES, CANDIDATES) // 2
        moves = spread * self._rng.normal(size=(pairs, *self._mean.shape))
        moves, count = np.concatenate([moves, -moves]), self._plays // (2 * pairs)
        hinges, seeds = (self._mean + moves).astype(np.float32), self._telling[: count // 3]
        seeds += self._rng.integers(2**31, size=count - len(seeds)).tolist()

        def mend(rows: Indices, observations: Array, proposed: Array) -> Array:
            return self._patch(rows, observations, proposed, hinges[rows // count])

        played = play(self._patch.task, self._agent, seeds * len(moves), mend)
        best = np.argsort(-merits(played, price, len(moves)))[: len(moves) // 4]
        weights = np.log((len(best) + 0.5) / np.arange(1, len(best) + 1))
        self._mean = self._mean + np.average(moves[best], 0, weights)
        # The episodes on which the candidates differ most are played again.
        self._telling = [seeds[n] for n in np.argsort(-played.failed.reshape(len(moves), -1).std(axis=0))]


def merits(played: Played, price: float, candidates: int = 1) -> Array:
    """Of candidates that each played a run of the episodes. Change is cheap until episodes succeed."""
    failed, returns, changes, lengths = (
        values.reshape(candidates, -1).mean(axis=1)
        for values in (played.failed, played.returns, played.changes, played.lengths)
    )
    price *= min(1.2 - failed.mean(), 1)
    return RETURN_WEIGHT * returns / played.task.good_return - failed - price * changes / lengths
