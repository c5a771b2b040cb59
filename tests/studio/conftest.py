import json
import zipfile

import gymnasium
import h5py
import numpy as np
import pytest
from gymnasium.envs.box2d.lunar_lander import heuristic
from playwright.sync_api import expect


def flown_in_gymnasium(seed, asleep=()):
    """The autopilot's flight, with the engines off in the steps `asleep`."""
    env = gymnasium.make("LunarLander-v3", continuous=True, gravity=-9.0)
    flight = {"observations": [env.reset(seed=seed)[0]], "actions": [], "rewards": []}
    over = False
    while not over:
        awake = len(flight["actions"]) not in asleep
        action = np.float32(heuristic(env, flight["observations"][-1]) * awake)
        observation, reward, over, _, _ = env.step(action)
        for name, value in zip(flight, (observation, action, reward), strict=True):
            flight[name].append(value)
    return flight


@pytest.fixture(scope="session")
def minari_zip(tmp_path_factory):
    """A dataset of a landing and a crash."""
    folder = tmp_path_factory.mktemp("minari")
    with h5py.File(folder / "main_data.hdf5", "w") as data:
        for number, (seed, asleep) in enumerate([(101, ()), (102, range(70, 1000))]):
            group = data.create_group(f"episode_{number}")
            group.attrs["seed"] = seed
            group.update(flown_in_gymnasium(seed, asleep))
    spec = {"id": "LunarLander-v3", "kwargs": {"continuous": True, "gravity": -9.0}}
    metadata = {"total_episodes": 2, "action_space": "{}", "env_spec": json.dumps(spec)}
    with zipfile.ZipFile(folder / "dataset.zip", "w") as archive:
        archive.write(folder / "main_data.hdf5", "mine-v0/data/main_data.hdf5")
        archive.writestr("mine-v0/data/metadata.json", json.dumps(metadata))
    return folder / "dataset.zip"


class Studio:
    """The lander page, as its user sees it."""

    def __init__(self, page):
        self.page = page
        self.sentence = page.locator(".say.answer, .say.plain")
        self.original, self.counterfactual = (
            page.locator(".stage.original"),
            page.locator(".stage.counterfactual"),
        )

    def open(self, address=""):
        self.page.goto(f"/lander{address}")
        expect(self.original).to_contain_text("Recorded")
        self.settle()

    def settle(self):
        expect(self.page.locator('[data-test-script-state="notRunning"]')).to_be_attached()
        expect(self.page.get_by_test_id("stException")).to_have_count(0)

    def answers(self, action):
        """Does something, and waits for another answer."""
        before = self.sentence.inner_text()
        action()
        expect(self.sentence).not_to_have_text(before)
        self.settle()

    def upload(self, file):
        self.page.locator("input[type=file]").first.set_input_files(file)

    def slider(self, name):
        return self.page.get_by_role("slider", name=name)

    def picture(self, stage):
        return stage.locator("canvas").evaluate("canvas => canvas.toDataURL()")


@pytest.fixture
def studio(page):
    page.emulate_media(reduced_motion="reduce")  # the player then waits at the flight's end
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    yield Studio(page)
    assert not errors
