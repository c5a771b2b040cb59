"""Running every kernel once, so that none is compiled or loaded while a user waits."""

from functools import cache

from otherwise import engine
from otherwise.engine.files import ASSETS
from otherwise.engine.worlds.glucose.twin import fit_twin
from otherwise.engine.worlds.lander.rescue.rescuing import rehearse_rescue

SAMPLES = ASSETS / "samples"


@cache
def rehearse() -> None:
    day = engine.load(SAMPLES / "glucose" / "missed-bolus.csv").episode()
    engine.explain(day, (250, 270), max_edits=3)
    fit_twin(day).bodies(0, 1)
    crash = engine.open_world(engine.load(SAMPLES / "lander" / "crash.csv"))
    engine.explain(crash, (60, 80))
    rehearse_rescue(crash)
