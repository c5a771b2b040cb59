import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from benchmarks.screen import Screen, as_upload, carelink_export
from otherwise.engine import reopen
from otherwise.engine.files import ASSETS


@pytest.fixture
def screen(page):
    return Screen(page)


def test_a_threshold_changes_the_counterfactual_and_not_the_original(screen, page):
    screen.open()
    expect(screen.sentence).to_contain_text(re.compile(r"A bolus of .* at 12:30: .* less above 180 mg/dL"))
    expect(screen.sentence).to_be_in_viewport(ratio=1)
    expect(screen.chart).to_be_in_viewport(ratio=1)

    table = (ASSETS / "samples" / "glucose" / "child.csv").read_text()
    screen.answers(lambda: screen.upload(as_upload("mine.csv", table)))
    original, counterfactual = screen.curve("What happened"), screen.curve("What would have happened")
    expect(screen.chart).not_to_contain_text("A rule governs")
    screen.answers(lambda: page.get_by_role("slider", name="Below").press("End"))
    expect(screen.chart).to_contain_text("A rule governs")
    assert screen.curve("What would have happened") != counterfactual
    assert screen.curve("What happened") == original
    assert urlsplit(page.url).query == "upload=1"

    page.get_by_text("mmol/L", exact=True).click()
    expect(screen.chart).to_contain_text("mmol/L")
    expect(screen.sidebar).to_contain_text("11.1 mmol/L")

    page.get_by_text("More rules and limits").click()
    page.get_by_role("textbox", name="More rules, one a line").fill("sugar < 5 -> 0")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text('"sugar" is not a signal')
    expect(screen.chart).to_contain_text("A rule governs")

    page.get_by_role("button", name="Back to the samples").click()
    expect(page.get_by_role("combobox", name="Sample")).to_be_visible()
    screen.upload(as_upload("**empty**.csv", ""))
    expect(page.get_by_role("alert").filter(has_text="**empty**.csv")).to_be_visible()
    expect(screen.sidebar).to_contain_text("11.1 mmol/L")
    expect(page.get_by_role("textbox", name="More rules, one a line")).to_have_value("sugar < 5 -> 0")


def test_charts_show_values_and_take_clicks_and_drags(screen, page):
    screen.open()
    screen.point_at("comparison", 40)
    value = screen.curve("What happened")[40]
    expect(page.locator(".tip")).to_contain_text(f"12:30What happened: {value:.0f} mg/dL")
    best_value = screen.curve("What would have happened")
    screen.answers(lambda: screen.pick("glucose-frontier", 0))
    expect(screen.sidebar).to_contain_text("smallest")
    assert sum(screen.curve("What would have happened")) > sum(best_value)
    screen.answers(lambda: screen.pick("glucose-strip", 20))
    expect(page).to_have_url(re.compile("window=200%3A220"))
    screen.answers(lambda: screen.pick("glucose-strip", 17, 14))
    expect(page).to_have_url(re.compile("window=140%3A180"))


def test_a_visit_from_a_device_export_to_a_printed_page(screen, page, week, tmp_path):
    screen.open()
    screen.upload(as_upload("export.csv", carelink_export(week)))
    expect(screen.sentence).to_contain_text("Highs mostly in the evening")
    page.get_by_role("button", name="High to").first.click()
    expect(screen.chart).to_contain_text("90% band")
    expect(screen.sentence).to_contain_text("less above 180 mg/dL")
    answer = screen.sentence.inner_text()
    assert urlsplit(page.url).query == "upload=1"

    page.get_by_text("Would it have helped without hindsight?").click()
    expect(page.get_by_text("the answer still helps in")).to_be_visible()
    saved = screen.download("Save, to reopen", tmp_path)
    assert reopen(saved).view.items() >= {"unit": "mg/dL", "overlay": False}.items()
    assert reopen(saved).summary == answer

    screen.tab("Your own")
    page.get_by_label("Amount (U)").fill("99")
    page.get_by_role("button", name=re.compile("^(Add|Apply)$")).click()
    expect(page.get_by_role("alert")).to_contain_text("A bolus is from 0 to 50 U.")
    page.get_by_label("Amount (U)").fill("30")
    page.get_by_role("button", name=re.compile("^(Add|Apply)$")).click()
    expect(page.get_by_role("alert")).to_contain_text("This causes a low")
    screen.idle()
    page.get_by_role("button", name="Pin this scenario").click()
    expect(page.get_by_role("row", name="Pin 1")).to_contain_text("30 U")
    screen.idle()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("alert")).to_have_count(0)
    screen.idle()
    expect(page.get_by_role("row", name="Pin 1")).to_contain_text("This causes a low")

    screen.tab("Habits")
    expect(page.get_by_text("On days left out of the search")).to_be_visible()
    screen.tab("Data")
    expect(page.get_by_text("By the 1800 rule", exact=True)).to_be_visible()
    screen.tab("What if")
    html = screen.download("Report to print", tmp_path).read_text(encoding="utf-8")
    assert answer in html and "One standing change" in html and "Jane" not in html

    screen.tab("Overview")
    screen.pick("glucose-calendar", 4)
    expect(page.get_by_role("combobox", name="Day")).to_have_value("Fri 06 Mar 2026")
    screen.settle()
    unweighed = screen.curve("What would have happened")
    screen.tab("Data")
    page.get_by_label("Body weight").fill("45")
    page.keyboard.press("Enter")
    screen.tab("What if")
    screen.settle()
    assert screen.curve("What would have happened") != unweighed

    page.get_by_role("button", name="Back to the samples").click()
    expect(screen.sentence).to_contain_text("at 12:30")
    page.get_by_text("mmol/L", exact=True).click()
    expect(screen.sentence).to_contain_text("mmol/L")
    screen.upload(saved)
    expect(screen.sentence).to_have_text(answer)


def test_the_address_restores_a_sample_and_a_talk_steps_through_stories(screen, page):
    screen.open("?sample=night-low&window=410:450&below_mgdl=100&lasting=true&no_boluses=true")
    expect(screen.chart).to_contain_text("A rule governs")
    asked = screen.curve("What would have happened")
    expect(screen.sidebar).to_contain_text("100 mg/dL")
    screen.open("?story=3")
    expect(screen.sidebar).to_be_hidden()
    screen.answers(page.get_by_role("button", name="Next").click)
    assert screen.curve("What would have happened") == asked
    page.get_by_role("button", name="Leave").click()
    expect(page).to_have_url(re.compile("(?=.*sample=night-low)(?=.*window=410%3A450)(?!.*story)"))
