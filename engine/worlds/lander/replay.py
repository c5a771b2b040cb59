"""Both arms of an explanation as whole flights, with all that is needed to draw them."""

from dataclasses import dataclass

import numpy as np

from otherwise.engine.agent import Agent
from otherwise.engine.arrays import Array
from otherwise.engine.explanation import Explanation
from otherwise.engine.worlds.lander import words
from otherwise.engine.worlds.lander.flight import Flight
from otherwise.engine.worlds.lander.lander import Lander, Pilot
from otherwise.engine.worlds.lander.pilots import autopilot, pilot_of
from otherwise.engine.worlds.lander.record import Record
from otherwise.engine.worlds.lander.world import LanderWorld, lander_world


@dataclass(frozen=True, eq=False)
class Replay:
    """The flights have `poses`, which place `physics.HULL_M` and twice `physics.LEG_M` in metres."""

    terrain_m: Array
    original: Flight
    counterfactual: Flight
    warning: str | None  # where the counterfactual is lost, or worse as a whole
    pilot: str | None  # who resumed after the window, if not the recorded actions


def replay(
    explanation: Explanation, world: LanderWorld | None = None, resume: Agent | Pilot | None = None
) -> Replay:
    """After the window the recorded actions go on, unless an agent or `pilots.autopilot` is to `resume`."""
    world = lander_world(world or explanation.episode, "A replay").under(explanation.question.settings)
    record, original = world.record, world.record.drawn()
    lander = Lander(record.launch, drawn=True).play(explanation.counterfactual["actions"])
    pilot, stop = None, lander.step
    changed = record.fly_on(lander, pilot_of(resume) if isinstance(resume, Agent) else resume).flight()
    if resume is not None and changed.steps > stop:
        pilot = "the autopilot" if resume is autopilot else "the agent"
    warning = None
    if not np.array_equal(original.actions, changed.actions):
        flew_on = (pilot or "the recorded actions") if changed.steps > stop else None
        warning = words.warning(original, changed, flew_on, world.settings.fuel_price)
    return Replay(record.launch.terrain_m, original, changed, warning, pilot)


def with_autopilot(record: Record, start: int, actions: Array) -> Flight:
    """As recorded up to `start`, then these actions, then the autopilot. It has no poses to be drawn by."""
    lander = Lander(record.launch).skip(record.flight.actions[:start]).play(actions)
    return record.flight.between(0, start).then(record.fly_on(lander, autopilot).flight())
