"""Running every kernel once, so that none is compiled or loaded while a user waits."""

from otherwise import engine
from otherwise.engine.files import ASSETS

SAMPLES = ASSETS / "samples"


def rehearse() -> None:
    engine.explain(engine.load(SAMPLES / "glucose" / "missed-bolus.csv"), (250, 270), max_edits=3)
