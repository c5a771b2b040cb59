import os
import shutil
import signal

from playwright.sync_api import expect

from otherwise.engine.files import ASSETS
from otherwise.engine.jobs import jobs

RULE = "glucose < 90 -> 0 U/h"


def start(page, source, out, rules=""):
    for label, text in (
        ("Folder or dataset", source),
        ("Folder for the results", out),
        ("Rules, one a line", rules),
    ):
        page.get_by_label(label, exact=True).fill(str(text))
    page.get_by_role("button", name="Start the audit").click()


def test_an_audit_outlasts_a_reload_and_its_results_keep_their_own_name(page, tmp_path, until):
    (source := tmp_path / "clinic").mkdir()
    recording = shutil.copy(ASSETS / "samples" / "glucose" / "late-bolus.csv", source)
    out, earlier = tmp_path / "out", jobs("audit")
    page.goto("/audit")
    start(page, source, out, RULE)
    until(lambda: jobs("audit") != earlier)
    job = jobs("audit")[0]
    os.kill(job.pid, signal.SIGSTOP)  # so that it lasts
    try:
        page.reload()
        row = page.locator(f".st-key-run-{job.id}")
        expect(row).to_contain_text(f"{source} · Rules: {RULE} · into {out}")
        start(page, source, out)
        expect(page.get_by_role("alert")).to_contain_text("another run is writing there")
        expect(row.get_by_role("button", name="Cancel")).to_be_visible()
    finally:
        os.kill(job.pid, signal.SIGCONT)
    expect(page.get_by_text(f"The results in {out}, of {recording}. Rules: {RULE}.")).to_be_visible(
        timeout=180_000
    )

    shutil.copy(ASSETS / "samples" / "glucose" / "missed-bolus.csv", recording)
    point = page.locator(".drawing [viewBox='0 0 1 1'] path").first
    point.hover(force=True)
    point.click(force=True)
    expect(page.get_by_role("alert")).to_contain_text("has changed since the audit")

    (out / "results.parquet").touch()  # as another audit into that folder does
    page.reload()
    expect(page.get_by_text("A later audit has replaced this one's results.")).to_be_visible()
    page.get_by_role("button", name="Open the later results").click()
    expect(page.get_by_text(f"The results in {out}")).to_be_visible()
