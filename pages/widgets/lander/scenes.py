"""The stories that show a flight alone, its luck, or the patched agent's flight beside it."""

import json

import numpy as np

from otherwise.engine.files import ASSETS
from otherwise.engine.wording import Line
from otherwise.engine.worlds.lander import words
from otherwise.engine.worlds.lander.player.reel import Reel, lone_reel, patched_reel
from otherwise.pages.widgets.lander.stories import Scene
from otherwise.pages.widgets.lander.visit import LanderVisit


def staged(scene: Scene, visit: LanderVisit) -> tuple[list[Line], Reel]:
    record = visit.record()
    if scene.shows == "patch":
        mended = json.loads((ASSETS / "showcase" / "mended.json").read_bytes())
        lines: list[Line] = [(mended["headline"], "answer"), (mended["details"], "quiet")]
        return lines, patched_reel(record, np.array(mended["proposed"]), np.array(mended["actions"]))
    if scene.shows == "luck" and (luck := visit.luck()):
        return [(words.luck_sentence(luck), "plain")], lone_reel(record, luck)
    ending = f"It {words.FATES[record.flight.ending]} at step {record.flight.steps - 1}"
    return [(f"{ending}. Was it bad luck, or bad policy?", "plain")], lone_reel(record)
