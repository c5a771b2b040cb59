"""Copies of a flight that leave it at steps of their own, and fly on to their ends."""

from typing import NamedTuple

import numpy as np

from otherwise.engine.arrays import Array, Indices, Mask
from otherwise.engine.worlds.lander import physics
from otherwise.engine.worlds.lander.flight import LAST_REWARDS, RANKS
from otherwise.engine.worlds.lander.lander import Lander, Snapshot
from otherwise.engine.worlds.lander.model import flight as model
from otherwise.engine.worlds.lander.model.air import GUST_EFFECT
from otherwise.engine.worlds.lander.rebuild import bodies_of
from otherwise.engine.worlds.lander.record import Record


class Ends(NamedTuple):
    """What whole flights came to, an item each."""

    rank: Indices  # of the ending
    total: Array  # the return
    fuel: Array
    touchdown_speed: Array
    x: Array
    steps: Indices


class ModelBranches:
    """On the flight model, which is less true of the ground than of the air.

    A copy is observed as NaN before it leaves and once it has ended, so that no agent is asked about it.
    """

    def __init__(self, record: Record, starts: Indices, stops: Indices) -> None:
        self.record, self.starts, self.stops, self.steps = record, starts, stops, stops.max() - starts.min()
        launch = record.launch
        self._gusts = np.zeros((len(launch.noise), 6)) if launch.gusts is None else launch.gusts @ GUST_EFFECT

    def reset(self, copies: int, seed: int | None = None) -> Array:
        self._flights = self.record.model_rows[self.starts]
        self._step, self._rng = int(self.starts.min()), None if seed is None else np.random.default_rng(seed)
        return self._observed()

    def step(self, actions: Array) -> tuple[Array, Mask]:
        for action in actions.swapaxes(0, 1):
            self._move(self._rows, action)
            self._step += 1
            seen = self._observed()
        return seen, self._over

    def trace(self) -> Ends:
        x, speed, fuel, shaping, last, steps = self._flights[:, [0, *range(model.SPEED, model.COLUMNS)]].T
        on_pad = np.where(np.abs(x) <= physics.PAD_REACH, RANKS["landed"], RANKS["landed off the pad"])
        rank = np.select([last > 0, last < 0], [on_pad, RANKS["crashed"]], RANKS["unfinished"])
        return Ends(rank, shaping - fuel + last, fuel, speed, x, steps.astype(int))

    def _move(self, rows: Indices, actions: Array) -> None:
        launch, shape = self.record.launch, (len(rows), 2)
        draws = self._rng.uniform(-1, 1, shape) if self._rng else np.full(shape, launch.noise[self._step])
        model.fly_step(
            self._flights, rows, actions[rows], draws, launch.gravity, launch.ground_m, self._gusts
        )

    def _observed(self) -> Array:
        self._over = (self.stops <= self._step) | (self._flights[:, model.LAST] != 0)
        flying = (self.starts <= self._step) & ~self._over
        self._rows = np.flatnonzero(flying)
        return np.where(flying[:, None], self._flights[:, :8], np.nan)


class Box2DBranches(ModelBranches):
    """Box2D takes each copy over just above the ground. In the air the model errs far less than the noise."""

    def __init__(self, record: Record, starts: Indices, stops: Indices, pool: list[Lander]) -> None:
        """`pool` keeps its landers for the next of its kind."""
        super().__init__(record, starts, stops)
        self._pool = pool

    def reset(self, copies: int, seed: int | None = None) -> Array:
        self._landers: dict[int, Lander] = {}
        self._handed, self.paths = np.zeros(copies, bool), list[Array]()  # after each step, copies x [x, y]
        return super().reset(copies, seed)

    def trace(self) -> Ends:
        for row, lander in self._landers.items():
            own, flight = self._flights[row], lander.flight()
            own[model.STEPS] += flight.steps
            own[model.FUEL] += flight.fuel
            own[model.SHAPING] += flight.result(fuel_price=0).total - own[model.LAST]
            if not own[model.TOUCHED]:
                own[model.SPEED] = flight.touchdown_speed or 0
        return super().trace()

    def _move(self, rows: Indices, actions: Array) -> None:
        aloft = rows[~self._handed[rows]]
        for row in aloft[model.is_low(self._flights, aloft, self.record.launch.ground_m)].tolist():
            self._hand_over(row)
        super()._move(rows[~self._handed[rows]], actions)
        if len(low := rows[self._handed[rows]]):
            landers = [self._landers[row] for row in low.tolist()]
            for row, lander, action in zip(low.tolist(), landers, actions[low].tolist(), strict=True):
                if not lander.act(*action):
                    self._flights[row, model.LAST] = LAST_REWARDS[lander.ending]
            self._flights[low, :8] = [lander.state for lander in landers]
        self.paths.append(self._flights[:, :2].copy())

    def _hand_over(self, row: int) -> None:
        launch, own = self.record.launch, self._flights[row]
        if len(self._pool) == len(self._landers):
            self._pool.append(Lander(launch))
        if self._step == self.starts[row]:
            moment = self.record.snapshots[self._step]
        else:
            moment = Snapshot(self._step, int(own[model.GUST]), bodies_of(own, physics.LEG_REST + own[8]))
        lander = self._landers[row] = self._pool[len(self._landers)].restore(moment)
        lander.noise = self._rng.uniform(-1, 1, launch.noise.shape) if self._rng else launch.noise
        self._handed[row] = True
