"""The lander's report: the player as one HTML file that needs no network."""

from otherwise.engine.explanation import Explanation
from otherwise.engine.reports.templates import TEMPLATES
from otherwise.engine.worlds.lander.player import sources
from otherwise.engine.worlds.lander.player.captions import comparison, sentences
from otherwise.engine.worlds.lander.player.reel import reel
from otherwise.engine.worlds.lander.replay import Replay, replay
from otherwise.engine.worlds.lander.world import LanderWorld, lander_world


def lander_report(
    explanation: Explanation, world: LanderWorld | None = None, flights: Replay | None = None
) -> str:
    """The episode's world and the explanation's flights are made here, unless they are at hand."""
    world = lander_world(world or explanation.episode, "This report").under(explanation.question.settings)
    flights = flights or replay(explanation, world)
    return TEMPLATES.get_template("lander.html").render(
        explanation=explanation,
        sentences=sentences(explanation, world, flights),
        comparison=comparison(flights, world.settings.fuel_price),
        reel=reel(explanation, world, flights),
        sources=sources,
    )
