"""An answer in words and figures, and the player as one HTML file that needs no network."""

from typing import Literal

from jinja2 import Environment, FileSystemLoader

from otherwise.engine.explanation import Explanation
from otherwise.engine.figures.player import sources
from otherwise.engine.figures.player.reel import reel
from otherwise.engine.worlds.lander.flight import Flight
from otherwise.engine.worlds.lander.replay import Replay, replay

Tone = Literal["answer", "info", "warning", "error"]


def lander_report(explanation: Explanation, flights: Replay | None = None) -> str:
    flights = flights or replay(explanation)
    pages = Environment(loader=FileSystemLoader(sources.FOLDER), autoescape=True)
    return pages.get_template("report.html").render(
        explanation=explanation,
        sentences=sentences(explanation, flights),
        comparison=comparison(flights),
        reel=reel(explanation, flights),
        sources=sources,
    )


def sentences(explanation: Explanation, flights: Replay) -> list[tuple[str, Tone]]:
    """The answer, what it would hide, and how far it can be trusted."""
    details = explanation.answer.details
    sentence = " ".join(
        filter(None, [explanation.reason, details.get("sentence", explanation.answer.summary)])
    )
    lines: list[tuple[str | None, Tone]] = [
        (sentence, "answer"),
        (None if flights.original.lost else flights.warning, "error"),
        (details.get("caveat"), "warning"),
    ]
    return [(text.removeprefix("Warning: "), tone) for text, tone in lines if text]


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
