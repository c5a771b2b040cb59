"""What stands around the player: the answer in words, and both flights in figures."""

from typing import Literal

from otherwise.engine.explanation import Explanation
from otherwise.engine.worlds.lander.flight import Flight
from otherwise.engine.worlds.lander.replay import Replay
from otherwise.engine.worlds.lander.world import LanderWorld

Tone = Literal["answer", "plain", "aside", "warning", "error"]


def sentences(explanation: Explanation, world: LanderWorld, flights: Replay) -> list[tuple[str, Tone]]:
    """The answer, what it would hide, and how far it can be trusted."""
    said = explanation.reason, explanation.answer.details.get("sentence")
    first, stop, rest = " ".join(map(str, filter(None, said))).partition(". ")
    lines: list[tuple[str | None, Tone]] = [
        (first + stop.strip(), "answer" if explanation.found else "plain"),
        (rest, "aside"),
        (None if flights.original.lost else flights.warning, "error"),
        (world.record.caveat, "warning"),
    ]
    return [(text, tone) for text, tone in lines if text]


def comparison(flights: Replay) -> dict[str, list[str]]:
    """A table, by column."""
    return {
        " ": ["Outcome", "Return", "Touchdown speed", "Fuel (in reward)", "Steps"],
        "Recorded": _figures(flights.original),
        "Otherwise": _figures(flights.counterfactual),
    }


def _figures(flight: Flight) -> list[str]:
    speed = "no touchdown" if flight.touchdown_speed is None else f"{flight.touchdown_speed:.2f}"
    total = f"{flight.rewards.sum():.1f}".replace("-", "−")
    return [flight.ending, total, speed, f"{flight.fuel:.1f}", str(flight.steps)]
