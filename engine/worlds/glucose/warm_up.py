"""Runs each glucose kernel once."""

from otherwise.engine.asking import explain
from otherwise.engine.files import ASSETS
from otherwise.engine.world import open_world
from otherwise.engine.worlds.glucose.twin import fit_twin


def run() -> None:
    world = open_world(ASSETS / "samples" / "glucose" / "missed-bolus.csv")
    explain(world, (250, 270), max_edits=3, max_bolus_u=5)
    fit_twin(world.episode).bodies(0, 1)
