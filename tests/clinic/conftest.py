from dataclasses import replace

import pytest

from assets.make_clinic import logged_days
from otherwise.engine import File, load, open_world
from otherwise.engine.files import ASSETS


@pytest.fixture(scope="session")
def sample_world():
    return lambda name: open_world(load(ASSETS / "samples" / "glucose" / f"{name}.csv"))


@pytest.fixture(scope="session")
def week():
    """A week of a patient who takes too little insulin at dinner, as a plain log."""
    return logged_days(7, seed=4)


@pytest.fixture(scope="session")
def twin_world(week):
    return open_world(load(File("week.csv", week.to_csv(index=False).encode())))


@pytest.fixture(scope="session")
def with_readings(twin_world):
    """An episode of five-minute steps from midnight, with these readings."""
    episode = twin_world.episode

    def make(readings):
        names = ("times", "basal_u_per_h", "bolus_u", "carbs_g")
        rows = {name: getattr(episode, name)[: len(readings)] for name in names}
        return replace(episode, sensor_mgdl=readings, long_acting_u=None, **rows)

    return make
