"""What stands around the player: the answer in words, and both flights in figures."""

from typing import Literal

from otherwise.engine.explanation import Explanation
from otherwise.engine.worlds.lander.flight import Flight
from otherwise.engine.worlds.lander.replay import Replay
from otherwise.engine.worlds.lander.words import figure, priced
from otherwise.engine.worlds.lander.world import LanderWorld

Tone = Literal["answer", "plain", "aside", "warning", "error"]


def sentences(explanation: Explanation, world: LanderWorld, flights: Replay) -> list[tuple[str, Tone]]:
    """The answer, what it would hide, and how far it can be trusted."""
    said = explanation.reason, explanation.answer.details.get("sentence")
    first, stop, rest = " ".join(map(str, filter(None, said))).partition(". ")
    before, after = flights.original.result(), flights.counterfactual.result()
    lines: list[tuple[str | None, Tone]] = [
        (first + stop.strip(), "answer" if explanation.found and not flights.warning else "plain"),
        (rest, "aside"),
        (flights.warning, "error" if after.ends_worse_than(before) else "warning"),
        (world.record.caveat, "warning"),
    ]
    return [(text, tone) for text, tone in lines if text]


def comparison(flights: Replay, fuel_price: float) -> dict[str, list[str]]:
    """A table, by column."""
    before, after = (_figures(flight, fuel_price) for flight in (flights.original, flights.counterfactual))
    return {" ": list(before), "Recorded": list(before.values()), "Otherwise": list(after.values())}


def _figures(flight: Flight, fuel_price: float) -> dict[str, str]:
    speed = flight.touchdown_speed
    return {
        "Outcome": flight.ending,
        **{f"Return{priced(price)}": figure(flight.result(price).total) for price in (1, fuel_price)},
        "Touchdown speed": "no touchdown" if speed is None else f"{speed:.2f}",
        "Fuel (in reward)": figure(flight.fuel),
        "Steps": str(flight.steps),
    }
