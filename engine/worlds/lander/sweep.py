"""How often an agent lands on the pad, over gravities and winds, in Box2D."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from otherwise.engine.archive import Progress
from otherwise.engine.readers.agents import load_agent
from otherwise.engine.simulator import Controller
from otherwise.engine.validation import checked
from otherwise.engine.worlds.lander.lander import Lander
from otherwise.engine.worlds.lander.launch import Launch
from otherwise.engine.worlds.lander.physics import TIME_LIMIT

GRAVITIES, WINDS, FLIGHTS = (-11.5, -10.0, -8.0, -6.0, -4.0), (0.0, 5.0, 10.0, 15.0), 20
TURBULENCE = 0.1  # of the wind's power, as in Gymnasium's defaults


class _Grid(BaseModel, allow_inf_nan=False):
    gravities: tuple[Annotated[float, Field(gt=-12, lt=0)], ...] = Field(min_length=1, max_length=20)
    winds: tuple[Annotated[float, Field(ge=0, le=20)], ...] = Field(min_length=1, max_length=20)
    flights: int = Field(ge=1, le=1000)


@dataclass(frozen=True)
class Sweep:
    gravities: tuple[float, ...]
    winds: tuple[float, ...]
    flights: int  # in each world, from seeds 0, 1, 2, ...
    landed: list[list[float]]  # their share, a row a wind and a column a gravity

    @property
    def summary(self) -> str:
        shares, worlds = np.ravel(self.landed), list(product(self.winds, self.gravities))
        best, worst = (
            "{:.0%} at gravity {:g} and wind {:g}".format(shares[n], *worlds[n][::-1])
            for n in (shares.argmax(), shares.argmin())
        )
        if best == worst:
            return f"It lands {shares[0]:.0%} of {self.flights} flights in each world."
        return f"Of {self.flights} flights in each world, it lands between {worst}, and {best}.".replace(
            "-", "−"
        )


def sweep(
    agent: Any,
    gravities: Sequence[float] = GRAVITIES,
    winds: Sequence[float] = WINDS,
    flights: int = FLIGHTS,
    progress: Progress = lambda share: None,
) -> Sweep:
    """`agent` is anything that `load_agent` takes. Every world gets the same seeds."""
    grid = checked(_Grid, {"gravities": gravities, "winds": winds, "flights": flights}, "The sweep's")
    controller, worlds = load_agent(agent, "lander").controller(0), list(product(grid.winds, grid.gravities))
    shares = []
    for wind, gravity in worlds:
        weather = (wind, TURBULENCE * wind) if wind else None
        shares.append(
            _landed(controller, [Launch.seeded(seed, gravity, weather) for seed in range(grid.flights)])
        )
        progress(len(shares) / len(worlds))
    return Sweep(**dict(grid), landed=np.reshape(shares, (len(grid.winds), -1)).tolist())


def _landed(controller: Controller, launches: Sequence[Launch]) -> float:
    flying = landers = list(map(Lander, launches))
    while flying and (step := flying[0].step) < TIME_LIMIT:
        actions = controller(step, np.array([lander.state for lander in flying], np.float32))
        pairs = zip(flying, actions.astype(np.float32).tolist(), strict=True)
        flying = [lander for lander, action in pairs if lander.act(*action)]
    return sum(lander.ending == "landed" for lander in landers) / len(landers)
