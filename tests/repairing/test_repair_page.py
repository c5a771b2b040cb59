import shutil

from playwright.sync_api import expect

from otherwise.engine import load
from otherwise.engine.files import ASSETS
from otherwise.engine.jobs import Order, start_job
from otherwise.engine.repairing.job import KIND, folder_of


def test_an_agent_that_did_not_make_the_upload_is_refused_by_its_job(page, flights):
    page.goto("/repair")
    page.locator("input[type=file]").first.set_input_files(flights["pilot"])
    expect(page.get_by_role("button", name="pilot")).to_be_visible()
    page.locator("input[type=file]").last.set_input_files(ASSETS / "agents" / "lander.safetensors")
    page.get_by_role("button", name="Repair", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("did not make this recording")


def test_a_finished_repair_is_shown_and_its_files_are_handed_out(page, mended):
    (found, out), job = mended, start_job(KIND, "operator:is_", b"", Order("Repair"))
    job.report({"repair": found.model_dump(mode="json")})
    shutil.copytree(out, folder_of(job))
    page.goto("/repair")
    expect(page.locator(".say.answer")).to_have_text(found.headline)
    expect(page.locator(".drawing")).to_have_count(3)
    with page.expect_download() as patch:
        page.get_by_role("button", name="The patch, as ONNX").click()
    assert patch.value.path().read_bytes() == (out / "patch.onnx").read_bytes()
    with page.expect_download() as dataset:
        page.get_by_role("button", name="for Minari").click()
    assert len(load(dataset.value.path()).episodes) == found.after.rate.episodes
