"""The lander's report: the player as one HTML file that needs no network."""

from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.explanation import Explanation
from otherwise.engine.templates import templates
from otherwise.engine.worlds.lander import words
from otherwise.engine.worlds.lander.player import sources
from otherwise.engine.worlds.lander.player.reel import reel
from otherwise.engine.worlds.lander.replay import replay


def report(explanation: Explanation, unit: Unit = MGDL) -> str:
    return (
        templates(__package__)
        .get_template("report.html")
        .render(
            explanation=explanation,
            lines=words.lines(explanation),
            in_force=[text for text, _ in words.in_force(explanation.question)],
            comparison=explanation.examined and words.comparison(explanation),
            reel=reel(explanation, replay(explanation)),
            sources=sources,
        )
    )
