import re
from dataclasses import replace

from otherwise.engine import File, explain, load, report
from otherwise.engine.clinic.units import MMOL
from otherwise.engine.files import ASSETS
from otherwise.engine.worlds.glucose.clinic.notes import NO_ADVICE
from otherwise.engine.worlds.glucose.report import report as glucose_report


def printed_pages(browser, html, paper):
    page, fetched = browser.new_page(), []
    page.on("request", lambda request: fetched.append(request.url))
    page.set_content(html)
    pdf = page.pdf(format=paper)
    page.close()
    assert not fetched
    return len(re.findall(rb"/Type\s*/Page\b", pdf))


def test_the_command_writes_a_report_of_one_page(command, browser, tmp_path):
    sample, path = ASSETS / "samples" / "glucose" / "night-low.csv", tmp_path / "report.html"
    answer = command("explain", sample, "--max-edits", 3, "--report", path)
    html = path.read_text(encoding="utf-8")
    assert answer["summary"] in html and NO_ADVICE in html and "<script" not in html
    assert printed_pages(browser, html, "A4") == 1


def test_a_week_prints_on_two_pages_in_mmol(twin_world, browser):
    explanation = explain(twin_world, rules=["glucose < 90 mg/dL -> basal 0 U/h"], max_edits=3)
    html = glucose_report(explanation, MMOL)
    assert "90% band" in html and "mg/dL" not in html
    assert [printed_pages(browser, html, paper) for paper in ("A4", "Letter")] == [2, 2]


def test_a_sensor_only_file_gets_its_figures_and_the_reason(week):
    explanation = explain(
        load(File("sensor.csv", week[["time", "glucose_mgdl"]].to_csv(index=False).encode()))
    )
    html = report(explanation)
    assert "no rapid insulin" in html and "Adult target" in html
    assert "Before and after" not in html and "nan" not in re.findall("[a-z]+", html)


def test_a_files_name_stays_text(sample_world):
    episode = replace(sample_world("child").episode, name="<b>Tom & Ann</b>.csv")
    assert "&lt;b&gt;Tom &amp; Ann&lt;/b&gt;.csv" in report(explain(episode, (240, 260)))
