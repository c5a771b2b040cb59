import json
import re

from playwright.sync_api import expect

from benchmarks.screen import Screen, as_upload


def test_a_clinician_reviews_an_export_prints_it_and_comes_back(page, life, reviewed, tmp_path):
    screen = Screen(page)
    screen.open()
    screen.upload(as_upload("log.csv", life.table()))
    expect(screen.sentence).to_contain_text("in range")
    screen.tab("Review")
    count = len(reviewed.changes)
    expect(screen.sentence).to_contain_text(f"With {count} change")
    screen.idle()
    proposed = screen.sentence.inner_text()
    page.get_by_role("button", name="Print the page").click()
    expect(page.frame_locator("iframe.printed").locator(".said").first).to_have_text(proposed)

    page.get_by_role("button", name="Save").click()
    saved = json.loads(screen.download("For the next visit", tmp_path).read_text())
    assert len(saved["changes"]) == count
    page.keyboard.press("Escape")

    page.get_by_text(re.compile("^Carb ratio, ")).first.click()
    expect(screen.sentence).not_to_have_text(proposed)
    screen.idle()
    switched = screen.sentence.inner_text()
    page.get_by_role("slider", name="Size of the change: Bolus timing").first.press("Home")
    expect(page.get_by_text("Your own, and not checked on other days.")).to_be_visible()
    screen.idle()
    assert screen.sentence.inner_text() != switched
    page.get_by_role("button", name="Back to the review's own").click()
    expect(screen.sentence).to_have_text(proposed)
    screen.idle()

    page.locator("[class*=st-key-glucose-cause] button").first.click()
    screen.settle()

    screen.tab("Next visit")
    expect(screen.sentence).to_contain_text("Time in range went from")
    screen.idle()
    page.get_by_role("button", name="A saved review").click()
    earlier = json.dumps(saved | {"last_day": "2026-03-06"})
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(
        as_upload("review.json", earlier)
    )
    expect(page.get_by_text("The doses do not show it.").first).to_be_visible()
