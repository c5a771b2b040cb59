import shutil

from playwright.sync_api import expect


def test_an_audit_leads_to_a_side_by_side_view(page, fleet, tmp_path):
    fleet = shutil.copytree(fleet, tmp_path / "few", ignore=shutil.ignore_patterns("*-[123].csv"))
    page.goto("/audit")
    page.get_by_label("Folder or dataset", exact=True).fill(str(fleet / "absent"))
    page.get_by_label("Folder for the results", exact=True).fill(str(tmp_path / "out"))
    page.get_by_role("button", name="Start the audit").click()
    expect(page.get_by_role("alert")).to_contain_text("no such file or folder")

    page.get_by_label("Folder or dataset", exact=True).fill(str(fleet))
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Which file is whose").click()
    page.locator(".dvn-scroller").dblclick(position={"x": 450, "y": 87}, delay=50)  # the second file
    page.locator("#portal textarea").fill("Ann")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Undo my changes")).to_be_enabled()
    page.get_by_role("button", name="Which file is whose").click()
    page.get_by_role("button", name="Start the audit").click()
    expect(page.locator(".say.answer")).to_contain_text("3 of 3 days could have gone better", timeout=180_000)
    expect(page.get_by_text("1 left out")).to_be_visible()
    expect(page.get_by_role("cell", name="Ann, ")).to_have_count(1)

    point = page.locator(".drawing [viewBox='0 0 1 1'] path").first
    point.hover(force=True)
    point.click(force=True)
    page.wait_for_url("**/glucose*")
    expect(page.locator(".say.answer")).to_contain_text("lowest value")
