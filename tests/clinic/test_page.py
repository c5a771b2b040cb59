import re
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.screen import Screen, as_upload, carelink_export
from otherwise.engine import load, reopen
from otherwise.engine.files import ASSETS
from otherwise.engine.worlds.glucose.clinic.tables import percent

APART = """chart => {
  const boxes = [...chart.querySelectorAll("text")]
    .filter(text => text.checkVisibility({visibilityProperty: true}))
    .map(text => text.getBoundingClientRect());
  const over = (a, b) =>
    a.left + 1 < b.right && b.left + 1 < a.right && Math.abs(a.top - b.top) < a.height / 2;
  return chart.clientWidth < 600 && boxes.every((a, n) => !boxes.slice(0, n).some(b => over(a, b)));
}"""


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

    page.get_by_role("button", name="Back to the samples").click()
    expect(page.get_by_role("combobox", name="Sample")).to_be_visible()
    screen.upload(as_upload("**empty**.csv", ""))
    expect(page.get_by_role("alert").filter(has_text="**empty**.csv")).to_be_visible()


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

    page.set_viewport_size({"width": 820, "height": 1180})
    page.wait_for_function(APART, arg=page.locator(".drawing").first.element_handle())
    page.set_viewport_size({"width": 1280, "height": 720})

    screen.tab("Data")
    expect(page.get_by_text("By the 1800 rule", exact=True)).to_be_visible()
    screen.tab("What if")
    html = screen.download("Report to print", tmp_path).read_text(encoding="utf-8")
    assert answer in html and "Jane" not in html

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


def test_one_persons_settings_never_reach_the_next(screen, page, week, tmp_path):
    chips, log = page.locator(".st-key-in-force").filter(visible=True), week[:576]
    screen.open()
    screen.upload(as_upload("sensor.csv", log[["time", "glucose_mgdl"]].to_csv(index=False)))
    expect(chips).to_contain_text("sensor.csv")
    page.get_by_role("link", name="Home", exact=True).first.click()
    page.get_by_role("link", name="Glucose", exact=True).first.click()
    expect(chips).to_contain_text("sensor.csv")
    screen.upload(as_upload("pump.csv", log.drop(columns="glucose_mgdl").to_csv(index=False)))
    expect(screen.chart).to_contain_text("90% band")

    page.get_by_text("More rules and limits").click()
    largest, typed = page.get_by_label("Largest bolus (U)"), page.get_by_role("textbox", name="More rules")
    for text, told in (("2", "No bolus over 2 U"), ("", None), ("4", "No bolus over 4 U")):
        screen.idle()
        largest.fill(text)
        largest.press("Enter")
        expect(chips.get_by_text(told or "No bolus over")).to_have_count(1 if told else 0)
    for rule in ("hour > 23 -> recorded", "huor > 22 -> recorded"):
        typed.fill(rule)
        typed.press("Control+Enter")
        expect(chips).to_contain_text(rule[:4])
    expect(page.get_by_role("alert")).to_contain_text('"huor" is not a signal')
    expect(chips).not_to_contain_text("hour")
    expect(screen.chart).to_have_count(0)

    page.get_by_role("button", name="Back to the samples").click()
    expect(chips).to_contain_text("A missed bolus")
    screen.settle()
    assert urlsplit(page.url).query == ""
    screen.upload(screen.download("Save, to reopen", tmp_path))
    expect(chips).to_contain_text("missed-bolus.csv")
    screen.upload(ASSETS / "samples" / "glucose" / "child.csv")
    expect(chips).to_contain_text("child.csv")
    screen.settle()
    html = screen.download("Report to print", tmp_path).read_text(encoding="utf-8")
    assert "glucose &lt; 80 mg/dL" in html and "No bolus over" not in html and "huor" not in html


def test_a_pin_in_another_body_is_set_beside_the_recording_itself(screen, page):
    bolus = '[{"part":"bolus","start":250,"stop":251,"value":3}]'
    page.goto(f"/glucose?sensitivity=1.5&tab=Your own&changes={bolus}")
    page.get_by_role("button", name="Pin this scenario").click()
    recorded = load(ASSETS / "samples" / "glucose" / "missed-bolus.csv").episode().true_mgdl[250:431]
    expect(page.get_by_role("row", name="Pin 1")).to_contain_text(
        f"{percent(100 * np.mean(recorded.round() <= 180))} →"
    )
