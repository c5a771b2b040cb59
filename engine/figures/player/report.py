"""An answer in words and figures, and the player as one HTML file that needs no network."""

from typing import Literal

from jinja2 import Environment, FileSystemLoader

from otherwise.engine.explanation import Explanation
from otherwise.engine.figures.player import sources
from otherwise.engine.figures.player.reel import reel
from otherwise.engine.worlds.lander.flight import Flight
from otherwise.engine.worlds.lander.replay import Replay, replay
from otherwise.engine.worlds.lander.world import LanderWorld, lander_world

Tone = Literal["answer", "plain", "aside", "warning", "error"]


def lander_report(
    explanation: Explanation, world: LanderWorld | None = None, flights: Replay | None = None
) -> str:
    """The episode's world and the explanation's flights are made here, unless they are at hand."""
    world = (world or lander_world(explanation.episode, "This report")).under(explanation.question.settings)
    flights = flights or replay(explanation, world)
    pages = Environment(loader=FileSystemLoader(sources.FOLDER), autoescape=True)
    return pages.get_template("report.html").render(
        explanation=explanation,
        sentences=sentences(explanation, world, flights),
        comparison=comparison(flights),
        reel=reel(explanation, world, flights),
        sources=sources,
    )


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
