import json

from playwright.sync_api import expect

from otherwise.engine.files import ASSETS

HOSTILE = "<a href='x'>![x](y)</a>"


def choose(page, label, option):
    settled(page)
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).click()


def settled(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def upload(page, text):
    file = {"name": "panel.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.locator("input[type=file]").first.set_input_files(file)


def test_styles_come_first_and_then_one_intervention_of_each_type(page):
    page.goto("/preferences")
    expect(page.locator(".say.answer")).to_have_text(
        ["1. Corrections of highs", "2. Meals without a bolus", "3. Basal turned up"]
    )
    expect(page.get_by_text("Time in range")).to_have_count(3)
    expect(page.locator(".chart")).to_have_count(3)
    expect(page.get_by_text("a share of")).to_have_count(3)

    choose(page, "Example", "Serial readers")
    expect(page.get_by_text("2 segments predict")).to_be_visible()
    expect(page.get_by_text("289 of 500 individuals, a share of 57% (")).to_be_visible()
    page.get_by_role("tab", name="What they value").click()
    expect(page.locator(".chart").get_by_text("Chapter 3, locked")).to_have_count(4)  # two maps a segment

    page.get_by_role("tab", name="In a changed world").click()
    expect(page.get_by_text("Change in welfare: +0.31 (")).to_be_visible()
    expect(page.get_by_text("Chapter 3, locked")).to_have_count(2)
    expect(page.get_by_text("Regret, old policy frozen:")).to_have_count(2)

    choose(page, "Intervention", "B: change the transitions")
    expect(page.get_by_text("Change in welfare: +0.10 (")).to_be_visible()

    choose(page, "Intervention", "C: remove an action")
    expect(page.get_by_text("Change in welfare: -0.43 (")).to_be_visible()
    settled(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the fit").click()
    (saved,) = json.loads(download.value.path().read_text())["interventions"]
    assert (saved["type"], saved["change"]) == ("C", {"action": "Read"})
    assert any(round(change, 2) == -0.43 for change in saved["welfare_change"])

    page.get_by_role("tab", name="Who belongs where").click()
    expect(page.get_by_text("Held-out log-likelihood a choice")).to_be_visible()


def test_an_uploaded_panel_is_checked_and_needs_an_anchor_for_type_b(page):
    rows = [
        f"{who},{period},{period % 2 * 2},{HOSTILE if (who + period) % 3 else 'rest'},{who % 2 * 2}"
        for who in range(4)
        for period in range(9)
    ]
    table = "\n".join(["id,period,state,action,next_state", *rows])
    page.goto("/preferences")
    page.get_by_text("A panel of choices").click()
    upload(page, table + "\n9,0,-1,rest,0")
    expect(page.get_by_role("alert")).to_contain_text('panel.csv, line 38: "-1" under state')

    upload(page, table)
    expect(page.locator(".say.answer")).to_have_text("Everyone")
    page.get_by_role("link", name="Train").click()
    expect(page.get_by_text("Train a counterfactual policy")).to_be_visible()
    page.get_by_role("link", name="Preferences").click()
    expect(page.get_by_text("Individuals: 4. Choices: 36.")).to_be_visible()
    expect(page.get_by_role("tabpanel").get_by_text(HOSTILE)).to_be_visible()
    page.get_by_role("tab", name="What they value").click()
    expect(page.locator(".chart").get_by_text("never visited").first).to_be_visible()
    expect(page.locator(".chart").get_by_text("<a href='x").first).to_be_visible()
    expect(page.locator(".chart a")).to_have_count(0)

    page.get_by_role("tab", name="In a changed world").click()
    expect(page.get_by_text("Change in welfare:")).to_be_visible()
    choose(page, "Intervention", "B: change the transitions")
    expect(page.get_by_text("The data does not determine this.")).to_be_visible()
    expect(page.get_by_text("Change in welfare:")).to_have_count(0)

    choose(page, "Segments", "3")
    expect(page.get_by_role("alert")).to_contain_text("too few individuals for 3 segments")


def test_uploads_are_sorted_into_people_and_a_bad_file_is_named(page):
    samples = [
        ASSETS / "samples" / "glucose" / f"{name}.csv" for name in ("child", "late-bolus", "two-weeks")
    ]
    files = {path.name: path.read_bytes() for path in samples} | {"notes.csv": b"shopping\nmilk\n"}
    page.goto("/preferences")
    page.get_by_text("Recordings", exact=True).click()
    expect(page.get_by_text("Upload the recordings")).to_be_visible()
    page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "", "buffer": content} for name, content in files.items()]
    )
    expect(page.get_by_text("Left out. notes.csv")).to_be_visible()
    expect(page.get_by_text("at least 4 individuals to tell two apart, and the data has 3")).to_be_visible()
