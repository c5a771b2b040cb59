"""How long the glucose page keeps a clinician waiting, measured in Chromium.

Run as `python benchmarks/glucose_page.py [--json]`. It starts its own dashboard, and uploads simulated pump
logs that no other check uses. Each time runs from the user's action to the chart being drawn.
"""

import json
import os
import time
from statistics import median

import typer
from browser import chromium, dashboard, tab
from playwright.sync_api import expect
from screen import Screen, as_upload, carelink_export

from otherwise.assets.make_clinic import logged_days

MOVES = 5
TARGETS_S = {
    "upload_to_counterfactual_14_days_s": 10,
    "threshold_slider_s": 1,
    "size_slider_s": 1,
    "window_slider_s": 1,
    "overview_90_days_s": 5,
}


def redrawn_s(screen, act):
    """By the browser's own clock, from the key's press to another answer's curves."""
    screen.page.evaluate("""() => {
        const chart = () => document.querySelector('.st-key-comparison .chart'), before = chart();
        window.redrawn = null;
        addEventListener('keydown', ({timeStamp}) => {
            const look = () => chart() && chart() !== before
                ? window.redrawn = (performance.now() - timeStamp) / 1000 : requestAnimationFrame(look);
            look();
        }, {once: true, capture: true});
    }""")
    act()
    seconds = screen.page.wait_for_function("window.redrawn").json_value()
    screen.settle()
    screen.page.wait_for_timeout(500)
    return seconds


def measure(page):
    screen, seconds = Screen(page), {}
    exports = {
        days: as_upload("export.csv", carelink_export(logged_days(days, days, "adult#003")))
        for days in (14, 90)
    }
    screen.open()  # the server's first request also imports the engine

    start = time.perf_counter()
    screen.upload(exports[14])
    page.get_by_role("button", name="High to").first.click()
    expect(screen.chart).to_contain_text("90% band")
    seconds["upload_to_counterfactual_14_days_s"] = time.perf_counter() - start
    screen.settle()

    for name, label, keys in (
        ("size_slider_s", "Size of the change", ("Home", "End")),
        ("window_slider_s", "Changes start at", ("ArrowLeft",)),
        ("threshold_slider_s", "Below", ("End", "Home")),
    ):
        slider = page.get_by_role("slider", name=label)
        presses = (
            lambda move=move, slider=slider, keys=keys: slider.press(keys[move % len(keys)])
            for move in range(MOVES)
        )
        seconds[name] = median(redrawn_s(screen, press) for press in presses)

    screen.open()
    start = time.perf_counter()
    screen.upload(exports[90])
    expect(page.locator(".st-key-profile .chart")).to_contain_text("Median")
    seconds["overview_90_days_s"] = time.perf_counter() - start
    expect(page.get_by_role("button", name="High to").first).to_be_visible()
    seconds["ranked_events_90_days_s"] = time.perf_counter() - start
    return seconds


def main(as_json: bool = typer.Option(False, "--json")):
    with dashboard() as address, chromium() as browser, tab(browser, address) as page:
        seconds = measure(page)
    if as_json:
        print(json.dumps(seconds | {"load_average": os.getloadavg()[0]}))
    else:
        for name, value in seconds.items():
            print(
                f"{name:38} {value:6.2f}", f"(target: under {TARGETS_S[name]})" if name in TARGETS_S else ""
            )


if __name__ == "__main__":
    typer.run(main)
