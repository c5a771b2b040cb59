"""The lander page in Chromium: from a moved slider to the redrawn player, a talk's first chart, and frames.

python benchmarks/lander_page.py [--json]
"""

import json
import statistics
from itertools import count

import numpy as np
import typer
from browser import chromium, dashboard, tab
from playwright.sync_api import Browser, Page

from otherwise.engine import fly
from otherwise.engine.worlds.lander.pilots import autopilot
from otherwise.engine.worlds.lander.recorder import to_table

IDLE = '[data-test-script-state="notRunning"]'

# These run in the page, so that the driver's own delays are not counted.
TIME_REDRAW = """root => {
  const reel = root.player.reel;
  window.redrawn = new Promise((done) => {
    setTimeout(done, 10000, null);
    addEventListener("pointerup", ({ timeStamp }) => {
      const look = () => requestAnimationFrame(
        root.player.reel === reel ? look : () => done((performance.now() - timeStamp) / 1000));
      look();
    }, { once: true, capture: true });
  });
}"""
FIRST_CHART = """selector => {
  const find = (root) => root.querySelector(selector)
    || [...root.querySelectorAll('*')].some((element) => element.shadowRoot && find(element.shadowRoot));
  return find(document) && performance.now();
}"""
TIME_FRAMES = """root => new Promise((done) => {
  const times = [];
  const note = (now) => root.player.playing ? (times.push(now), requestAnimationFrame(note)) : done(times);
  root.player.seek(0);
  root.player.play();
  requestAnimationFrame(note);
})"""


def first_chart_seconds(browser: Browser, address: str, world: str) -> dict[str, float]:
    """Of a talk: in a new tab with an empty cache, and when it is opened again."""
    seconds = {}
    with tab(browser, address) as page:
        for cache in ("empty", "filled"):
            page.goto(f"/{world}?story=1", wait_until="commit")
            drawn = page.wait_for_function(FIRST_CHART, arg=".stage b, .chart .plot").json_value()
            seconds[cache] = round(drawn / 1000, 2)
            settle(page)
    return seconds


def settle(page: Page) -> None:
    page.wait_for_timeout(500)
    page.locator(IDLE).wait_for()
    page.wait_for_timeout(500)


def redraw_seconds(page: Page, choice: str, places: list[float]) -> dict[str, float]:
    """Clicks at each share of a slider's track."""
    slider, seconds = page.locator(f"[class*=st-key-lander-{choice}]"), []
    for place in places if slider.count() else ():  # a lone answer has no slider of size
        slider.scroll_into_view_if_needed()
        track, thumb = slider.bounding_box(), slider.get_by_role("slider").last.bounding_box()
        page.locator(".player").evaluate(TIME_REDRAW)
        page.mouse.click(track["x"] + place * track["width"], thumb["y"] + thumb["height"] / 2)
        seconds.append(page.evaluate("window.redrawn"))
        settle(page)
    changed = [taken for taken in seconds if taken is not None]  # a move may leave the answer as it is
    if not changed:
        return {"moves": 0}
    return {
        "moves": len(changed),
        "median": round(statistics.median(changed), 2),
        "worst": round(max(changed), 2),
    }


def on_a_flight(browser: Browser, address: str, table: str) -> dict:
    with tab(browser, address, reduced_motion="reduce") as page:
        page.goto(f"{address}/lander")
        page.locator(".stage b").first.wait_for()
        upload = {"name": "flight.csv", "mimeType": "text/csv", "buffer": table.encode()}
        page.locator("input[type=file]").first.set_input_files(upload)
        page.get_by_text("Find the window for me").wait_for()
        settle(page)
        moves = {"size": redraw_seconds(page, "size", [0.05, 0.95, 0.25, 0.5])}
        (then := page.get_by_role("combobox", name="Then")).scroll_into_view_if_needed()
        settle(page)  # scrolling closes the list
        then.click()
        page.get_by_role("option", name="Keep the recorded action").click()
        settle(page)
        moves["threshold"] = redraw_seconds(page, "threshold", [0.03, 0.95, 0.05, 0.95, 0.02, 0.1])
        share = 40 / table.count("\n")
        moves["window"] = redraw_seconds(page, "span", [0.03 + share * n for n in (1, 1.25, 1.5, 1.75)])
        gaps_ms = np.diff(page.locator(".player").evaluate(TIME_FRAMES))
        frames = {"per_second": round(1000 / float(gaps_ms.mean()), 1), "longest_ms": round(gaps_ms.max())}
        return {"steps": table.count("\n") - 1, "redraw_seconds": moves, "frames": frames}


def hovering(step: int, observation: np.ndarray) -> np.ndarray:
    return autopilot(step, observation - 0.7 * np.eye(8)[1])


def measure(browser: Browser, address: str) -> dict:
    longest = next(flight for seed in count(500) if (flight := fly(hovering, seed)).steps == 1000)
    flights = {"landing": fly(autopilot, 500), "longest": longest}
    talks = {
        world: [first_chart_seconds(browser, address, world) for _ in range(3)]
        for world in ("lander", "glucose")
    }
    results = {"talk_first_chart_seconds": talks}
    return results | {name: on_a_flight(browser, address, to_table([one])) for name, one in flights.items()}


def main(as_json: bool = typer.Option(False, "--json")) -> None:
    with dashboard() as address, chromium() as browser:
        print(json.dumps(measure(browser, address), indent=None if as_json else 2))


if __name__ == "__main__":
    typer.run(main)
