"""Runs each glucose kernel once."""

from dataclasses import replace

from otherwise.engine.asking import explain
from otherwise.engine.files import ASSETS
from otherwise.engine.world import open_world
from otherwise.engine.worlds.glucose.whatif import whatif


def run() -> None:
    world = open_world(ASSETS / "samples" / "glucose" / "missed-bolus.csv")
    explain(world, (250, 270), max_edits=3, max_bolus_u=5)
    logged = replace(world.episode, true_mgdl=None)
    whatif(logged, (250, 270), scale_basal=0.5)
