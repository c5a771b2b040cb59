"""Each world's page, through random sequences of upload, change, navigate, save and reopen."""

import numpy as np
import pytest
from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from benchmarks.promises import pick, random_question
from otherwise.engine import ask, open_world, reopen
from otherwise.engine.files import ASSETS
from otherwise.pages.widgets.glucose.form import GlucoseForm
from otherwise.pages.widgets.lander.form import LanderForm

FORMS = {"glucose": GlucoseForm, "lander": LanderForm}
SAMPLES = {"glucose": ("night-low", "child"), "lander": ("hard-landing", "wasteful-hover")}
CHOICES = {
    "glucose": [
        "max_bolus_u=3",
        "sensitivity=1.5",
        "quiet_nights=true",
        "size=-1",
        "rules=hour > 3 -> 0 U/h",
    ],
    "lander": ["fuel_price=3", "dead_engine=left", "rule=true", "size=-1", "after=autopilot"],
}


@pytest.mark.parametrize("world", FORMS)
def test_the_address_holds_any_question(world):
    opened, rng = (
        open_world(ASSETS / "samples" / world / f"{SAMPLES[world][0]}.csv"),
        np.random.default_rng(0),
    )
    for _ in range(200):
        question, _ = random_question(opened, rng, rescues=0.2)
        form = FORMS[world]().asking(question)
        again, wrong = FORMS[world]().reading(form.address(FORMS[world]()))
        assert (again, wrong) == (form, [])
        asked = again.asked()
        assert (asked.rules, asked.window, asked.after) == (question.rules, question.window, question.after)
        assert asked.settings.items() >= question.settings.items()


def ends_a_run(frame):
    message = ForwardMsg.FromString(frame)
    return message.HasField("script_finished") and message.script_finished == message.FINISHED_SUCCESSFULLY


class User:
    """Each method is a move, and asserts what that move must leave on the page."""

    def __init__(self, page, world, rng, folder):
        self.page, self.world, self.rng, self.folder = page, world, rng, folder
        self.chips = page.locator(".st-key-in-force button").filter(visible=True)
        self.sentence = page.locator(".say.answer, .say.plain").filter(visible=True).first
        self.saving = page.get_by_test_id("stDownloadButton").get_by_role("button", name="Save")
        self.uploaded = False
        page.on("websocket", lambda socket: setattr(self, "socket", socket))

    def settled(self):
        """The answer, and all that is in force."""
        expect(self.saving).to_be_visible()
        expect(self.page.locator("[data-test-script-state=notRunning]")).to_be_attached()
        expect(self.page.get_by_test_id("stException")).to_have_count(0)
        return self.sentence.inner_text(), self.chips.all_inner_texts()

    def runs(self, act):
        """The server says when the run is over. A busy browser may never show that it began."""
        with self.socket.expect_event("framereceived", ends_a_run):
            act()
        self.page.evaluate("new Promise((done) => requestIdleCallback(done, { timeout: 2000 }))")

    def shows(self, sentence, chips):
        expect(self.sentence).to_have_text(sentence)
        expect(self.chips).to_have_count(len(chips))
        assert self.settled() == (sentence, chips)

    def put(self, path):
        self.runs(lambda: self.page.locator("input[type=file]").first.set_input_files(path))

    def open_an_address(self):
        choices = self.rng.choice(CHOICES[self.world], 2, replace=False)
        self.page.goto(
            f"/{self.world}?sample={pick(self.rng, SAMPLES[self.world])}&question=window&{'&'.join(choices)}"
        )
        self.uploaded = False

    def upload(self):
        if self.uploaded:
            self.runs(self.page.get_by_role("button", name="Back to the samples").click)
            self.settled()
        path = ASSETS / "samples" / self.world / f"{pick(self.rng, SAMPLES[self.world])}.csv"
        self.put(path)
        expect(self.page.locator(".st-key-in-force").filter(visible=True)).to_contain_text(path.name)
        usual = {"glucose": 2, "lander": 0}[self.world]  # the default rule, and three edits at most
        assert len(self.settled()[1]) == usual
        self.uploaded = True

    def change(self):
        sliders = self.page.get_by_test_id("stSidebar").get_by_role("slider")
        slider = sliders.nth(self.rng.integers(sliders.count()))
        lowest = slider.get_attribute("value") == slider.get_attribute("min")
        self.runs(lambda: slider.press("ArrowRight" if lowest else "ArrowLeft"))

    def take_one_away(self):
        if count := self.chips.count():
            self.runs(self.chips.nth(self.rng.integers(count)).click)

    def go_home_and_back(self):
        shown = self.settled()
        self.page.get_by_role("link", name="Home", exact=True).first.click()
        expect(self.saving).to_have_count(0)
        self.page.get_by_role("link", name=self.world.title(), exact=True).first.click()
        self.shows(*shown)

    def reload(self):
        shown = self.settled()
        self.page.reload()
        if self.uploaded:
            expect(self.page.get_by_text("A reload drops an upload")).to_be_visible()
        else:
            self.shows(*shown)
        self.uploaded = False

    def save_and_reopen(self):
        shown = self.settled()
        with self.page.expect_download() as started:
            self.saving.click()
        started.value.save_as(path := self.folder / f"saved-{self.rng.integers(10**6)}.json")
        saved = reopen(path)
        assert shown[0] in saved.summary
        if saved.question.agent is None:
            assert ask(saved.episode, saved.question).summary == saved.summary
        self.put(path)
        expect(self.page.locator(f".st-key-files-{self.world}")).to_contain_text(path.stem[6:])
        self.shows(*shown)
        self.uploaded = True


@pytest.mark.parametrize("world", FORMS)
def test_any_sequence_of_moves_keeps_the_question_and_its_answer(page, world, tmp_path):
    user = User(page, world, rng := np.random.default_rng(0), tmp_path)
    moves = [user.upload, user.take_one_away, user.go_home_and_back, user.open_an_address]
    moves += [user.change, user.reload, user.save_and_reopen] * 2
    for move in (user.open_an_address, *rng.permutation(moves)):
        move()
        user.settled()
