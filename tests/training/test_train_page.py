import os
import re
import shutil
import signal
import time

import pytest
from playwright.sync_api import expect

from otherwise.engine import load_policy
from otherwise.engine.counterfactual.library import saved_policies, shelve
from otherwise.engine.counterfactual.policy import FILE, shipped_policy
from otherwise.engine.files import ASSETS
from otherwise.engine.jobs import data_folder, jobs


@pytest.fixture(autouse=True)
def tidy():
    yield
    for job in jobs("train"):
        job.cancel()
    shutil.rmtree(data_folder() / "policies", ignore_errors=True)


def order(page, name, rounds):
    page.goto("/train")
    page.get_by_role("radio", name="Lander").click()
    expect(page.get_by_role("radio", name="Gravities")).to_be_visible()
    page.get_by_text("Name, rounds and seed").click()
    for label, value in (("Name", name), ("Rounds", rounds), ("Seed", 7)):
        page.get_by_label(label, exact=True).fill(str(value))
        page.keyboard.press("Enter")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_policy_is_trained_on_an_upload_that_nobody_else_sees_and_is_then_used(page):
    order(page, "My flights", 30)
    page.get_by_role("radio", name="My episodes").click()
    content = (ASSETS / "samples" / "lander" / "crash.csv").read_bytes()
    page.locator("input[type=file]").set_input_files(
        {"name": "secret.csv", "mimeType": "", "buffer": content}
    )
    expect(page.get_by_text("A quarter is held out")).to_be_visible()
    press(page, "Train")
    expect(page.get_by_text('Training the lander policy "My flights"')).to_be_visible()

    page.reload()  # a new session, as another tab has
    expect(page.get_by_text('Saved the lander policy "My flights"')).to_be_visible(timeout=180_000)
    expect(page.locator(".drawing .chart")).to_have_count(3)
    assert "secret" not in page.content()
    assert not any(b"secret" in path.read_bytes() for path in data_folder().rglob("*") if path.is_file())
    training = load_policy(saved_policies("lander")["My flights"]).training
    assert (training["seed"], training["rounds"]) == (7, 30)
    assert training["own_episodes"] > 0
    assert training["held_out"]["gain"] > 0

    press(page, "Use this policy")
    expect(page.get_by_role("combobox", name="Counterfactual policy")).to_have_value("My flights")


def test_the_glucose_page_says_that_ones_own_policy_is_in_use(page):
    shelve(shipped_policy("glucose"), "Mine")
    page.goto("/train")
    press(page, "Use")
    expect(page.locator(".st-key-in-force")).to_contain_text(re.compile("Your policy.*Mine"))


def test_a_killed_or_cancelled_run_says_so_and_harms_nothing(page):
    shelve(shipped_policy("lander"), "Earlier")
    before = (saved_policies("lander")["Earlier"] / FILE).read_bytes()
    order(page, "Earlier", 50_000)
    page.get_by_role("radio", name="Mine").click()
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("Type your rules")
    page.get_by_label("My rules, one a line").fill("y > 1 -> 0, 0")
    press(page, "Train")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    page.get_by_role("radio", name="None").click()
    press(page, "Train")
    expect(page.get_by_role("button", name="Cancel")).to_have_count(2)
    newer, older = (page.locator(f".st-key-run-{job.id}") for job in jobs("train")[:2])
    os.kill(jobs("train")[1].pid, signal.SIGKILL)
    expect(older).to_contain_text("killed from outside")
    expect(older).to_contain_text("Rules: y > 1 -> 0, 0")
    expect(newer).to_contain_text("No rules")

    page.goto("/audit")  # a new session, on another page
    press(page, "Cancel")
    expect(newer).to_contain_text('"Earlier": cancelled')
    older.get_by_role("button", name="Show").click()
    expect(page.get_by_role("alert")).to_contain_text("was killed at round")
    assert [(folder / FILE).read_bytes() for folder in saved_policies("lander").values()] == [before]


def test_a_damaged_policy_gives_a_message_and_can_be_deleted(page):
    shelve(shipped_policy("lander"), "Whole")
    shelve(shipped_policy("lander"), "Cut")
    path = saved_policies("lander")["Cut"] / FILE
    path.write_bytes(path.read_bytes()[:-100])
    damaged = page.get_by_role("alert").filter(has_text="is damaged")

    page.goto("/lander?question=window")
    page.get_by_role("combobox", name="Counterfactual policy").click()
    page.get_by_role("option", name="Cut").click()
    expect(damaged).to_be_visible()
    page.get_by_role("combobox", name="Counterfactual policy").click()
    page.get_by_role("option", name="Whole").click()
    expect(damaged).to_have_count(0)

    page.goto("/train")
    expect(damaged).to_be_visible()
    deadline = time.monotonic() + 60
    page.get_by_role("button", name="Delete").first.click()
    press(page, "Delete for good")
    while "Cut" in saved_policies("lander") and time.monotonic() < deadline:
        page.wait_for_timeout(50)  # the message is also gone for a moment while the page runs
    expect(damaged).to_have_count(0)
    assert list(saved_policies("lander")) == ["Whole"]


@pytest.mark.parametrize("pause_ms", [0, 1000])
def test_delete_for_good_pressed_twice_removes_one_policy(page, pause_ms):
    for name in ("First", "Second", "Third"):
        shelve(shipped_policy("lander"), name)
    page.goto("/train")
    deletes = page.get_by_role("button", name="Delete", exact=True)
    expect(deletes).to_have_count(3)
    deletes.first.click()
    (button := page.get_by_role("button", name="Delete for good")).hover()
    for _ in range(2):  # on the same spot, whatever has moved there
        page.mouse.down()
        page.mouse.up()
        page.wait_for_timeout(pause_ms)
    expect(deletes).to_have_count(2)
    expect(button).to_have_count(0)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    assert list(saved_policies("lander")) == ["Second", "First"]
