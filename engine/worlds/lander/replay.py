"""Both arms of an explanation flown again, with the poses that are needed to draw them."""

from dataclasses import dataclass

from otherwise.engine.explanation import Explanation
from otherwise.engine.worlds.lander.flight import Flight
from otherwise.engine.worlds.lander.record import Record
from otherwise.engine.worlds.lander.world import LanderWorld


@dataclass(frozen=True, eq=False)
class Replay:
    """The flights have `poses`, which place `physics.HULL_M` and twice `physics.LEG_M` in metres."""

    record: Record
    original: Flight
    counterfactual: Flight


def replay(explanation: Explanation, world: LanderWorld | None = None) -> Replay:
    record = (world or LanderWorld(explanation.episode)).record_of(explanation)
    changed = explanation.counterfactual["actions"] if explanation.examined else record.flight.actions
    return Replay(record, record.drawn(record.flight.actions), record.drawn(changed))
