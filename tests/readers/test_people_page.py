"""Several people's uploads, in a browser."""

from playwright.sync_api import expect

from benchmarks.screen import Screen, as_upload
from tests.readers.test_people import DAY, LATER, SENSOR


def test_each_person_can_be_opened_and_the_grouping_corrected(page):
    screen = Screen(page)
    screen.open()
    screen.upload(
        [as_upload(name, rows[SENSOR].to_csv()) for name, rows in (("ann.csv", DAY), ("bo.csv", LATER))]
    )
    title = page.get_by_test_id("stMain")
    expect(title).to_contain_text("ann.csv")
    screen.idle()
    screen.sidebar.get_by_role("combobox", name="Person").click()
    page.get_by_role("option", name="bo.csv").click()
    expect(title).to_contain_text("bo.csv")
    screen.idle()
    screen.sidebar.get_by_role("button", name="Which file is whose").click()
    page.get_by_role("button", name="All are one person's").click()
    expect(page.get_by_role("button", name="Undo my changes")).to_be_enabled()
    expect(title).to_contain_text("ann.csv")
