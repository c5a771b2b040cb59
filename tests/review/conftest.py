from dataclasses import replace

import numpy as np
import pytest
from clinic.people import draw_person
from clinic.physiology import Model
from clinic.pumps import Device

from otherwise.engine import open_world, review


def person_on(device, seed=3):
    """With the best settings for their body, and a five-minute sensor."""
    person = draw_person(np.random.default_rng(seed), Model.PADOVA, device)
    return replace(person, therapy=person.best, step_min=5)


@pytest.fixture(scope="session")
def overdosed():
    """A pump user who takes more than twice what is needed at lunch."""
    person = person_on(Device.PUMP)
    too_much = {"kind": "meal_insulin", "scale": 2.2, "from_hour": 11, "to_hour": 16}
    return replace(person, therapy=person.best.changed([too_much]))


@pytest.fixture(scope="session")
def life(overdosed):
    return overdosed.live(10, seed=1)


@pytest.fixture(scope="session")
def world(life):
    return open_world(life.episode())


@pytest.fixture(scope="session")
def reviewed(world):
    return review(world)
