"""The report: the player as one HTML file that needs no network."""

from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.explanation import Explanation
from otherwise.engine.templates import templates
from otherwise.engine.worlds.gym import player, words
from otherwise.engine.worlds.gym.figures import span_of
from otherwise.engine.worlds.gym.film import film
from otherwise.engine.worlds.gym.world import GymWorld

UNDRAWN = "This environment cannot draw itself here, so the charts stand alone."


def report(explanation: Explanation, unit: Unit = MGDL) -> str:
    span = span_of(explanation)
    pictures = (
        film(GymWorld(explanation.episode).record.replay.start, explanation, span)
        if explanation.examined
        else None
    )
    return (
        templates(__package__)
        .get_template("report.html")
        .render(
            explanation=explanation,
            lines=words.lines(explanation),
            in_force=[text for text, _ in words.in_force(explanation.question)],
            reel=player.reel(explanation, span, pictures, "" if pictures else UNDRAWN),
            sources=player,
        )
    )
