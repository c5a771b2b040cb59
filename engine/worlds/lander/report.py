"""The lander's report: the player as one HTML file that needs no network."""

from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.explanation import Explanation
from otherwise.engine.templates import player_report
from otherwise.engine.worlds.lander import words
from otherwise.engine.worlds.lander.player import sources
from otherwise.engine.worlds.lander.player.reel import reel
from otherwise.engine.worlds.lander.replay import replay


def report(explanation: Explanation, unit: Unit = MGDL) -> str:
    comparison, shown = (
        explanation.examined and words.comparison(explanation),
        reel(explanation, replay(explanation)),
    )
    return player_report(__package__, explanation, words, comparison=comparison, reel=shown, sources=sources)
