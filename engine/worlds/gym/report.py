"""The report: the player as one HTML file that needs no network."""

from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.explanation import Explanation
from otherwise.engine.templates import player_report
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
    reel = player.reel(explanation, span, pictures, "" if pictures else UNDRAWN)
    return player_report(__package__, explanation, words, reel=reel, sources=player)
