"""Every feature, through Python, the command line and the pages, on a small and a large input."""

import json
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import glucose_page
import lander_page
import numpy as np
import pandas as pd
import typer
from browser import COMMAND, chromium, dashboard, tab
from playwright.sync_api import Page

from otherwise import engine
from otherwise.assets.make_clinic import logged_days
from otherwise.engine.warm_up import warm_up
from otherwise.engine.worlds.glucose.cohort import physiology
from otherwise.engine.worlds.glucose.days import random_day, results_table
from otherwise.engine.worlds.lander.pilots import autopilot
from otherwise.engine.worlds.lander.recorder import to_table

LOW, STILL = "glucose < 100 -> 0 U/h", "abs(vx) < 0.18 -> policy"
WATCH_A_RUN = """() => {
  const app = document.querySelector("[data-test-script-state]");
  window.ran = new Promise((done, fail) => {
    setTimeout(fail, 90000, "The run did not end.");
    const look = () => app.dataset.testScriptState === "notRunning" && done();
    new MutationObserver(look).observe(app, { attributeFilter: ["data-test-script-state"] });
  });
}"""


def write_inputs(folder: Path) -> dict[str, list[Path]]:
    """For each kind of file, a small one and a larger one, mostly by ten times."""
    rng = np.random.default_rng([2027, 11])
    hover = next(
        flight for seed in count(900) if (flight := engine.fly(lander_page.hovering, seed)).steps == 1000
    )
    crash = engine.fly(lambda step, seen: autopilot(step, seen) * (step < 50), 901)
    choices = [np.divmod(np.arange(rows), 50) for rows in (10_000, 100_000)]
    tables = {
        "simulated": [results_table(random_day(physiology("adult#005"), rng, days=days)) for days in (1, 10)],
        "logged day": [logged_days(days, days, "adult#008") for days in (1, 2)],
        "logged": [logged_days(days, days, "adult#008") for days in (9, 90)],
        "flight": [to_table([crash]), to_table([hover])],
        "panel": [
            pd.DataFrame(
                rng.integers([30, 3, 30], size=(len(who), 3)), columns=["state", "action", "next_state"]
            ).assign(id=who, period=when)
            for who, when in choices
        ],
    }
    paths = {kind: [folder / f"{kind}-{size}.csv" for size in ("small", "large")] for kind in tables}
    for kind, pair in tables.items():
        for table, path in zip(pair, paths[kind], strict=True):
            path.write_text(table if isinstance(table, str) else table.to_csv(index=False))
    return paths


def features(scratch: Path) -> list[tuple]:
    """(name, kind of file, the command's arguments, the same in Python)."""
    load, explain, window = engine.load, engine.explain, ["--window", "20:40"]
    return [
        ("inspect", "logged", ["inspect"], load),
        ("explain", "simulated", ["explain", "--rule", LOW], lambda f: explain(load(f), None, LOW)),
        ("explain, twin of a day or two", "logged day", ["explain"], lambda f: explain(load(f))),
        ("explain, twin", "logged", ["explain", "--max-edits", "3"], lambda f: explain(load(f), max_edits=3)),
        ("explain, lander", "flight", ["explain", "--rule", STILL], lambda f: explain(load(f), None, STILL)),
        (
            "whatif",
            "simulated",
            ["whatif", "--scale-bolus", "0.8"],
            lambda f: engine.whatif(load(f), scale_bolus=0.8),
        ),
        ("rescue", "flight", ["explain", "--rescue"], lambda f: engine.rescue(load(f))),
        (
            "report",
            "simulated",
            ["explain", *window, "--report", scratch / "report.html"],
            lambda f: engine.report(explain(load(f), (20, 40))),
        ),
        (
            "preferences",
            "panel",
            ["preferences", "--segments", "2"],
            lambda f: engine.recover_preferences(engine.read_panel(f), 2),
        ),
    ]


def seconds(call, *arguments, **options) -> float:
    return round(timeit.timeit(lambda: call(*arguments, **options), number=1), 2)


def process_seconds(*arguments) -> float:
    return seconds(subprocess.run, [COMMAND, *arguments], check=True, capture_output=True)


def run_seconds(page: Page, act: Callable[[], object]) -> float:
    """From an action to the end of the run that it starts."""
    page.evaluate(WATCH_A_RUN)
    return seconds(lambda: (act(), page.evaluate("window.ran")))


def other_pages(page: Page, inputs: dict[str, list[Path]]) -> dict:
    result = {}
    for name in ("Home", "Train", "Audit", "Preferences"):
        result[f"open {name}"] = run_seconds(
            page, page.get_by_role("link", name=name, exact=True).first.click
        )
    for path in inputs["panel"]:
        page.goto("/preferences")
        page.get_by_text("A panel of choices").click()
        lander_page.settle(page)
        upload = partial(page.locator("input[type=file]").first.set_input_files, path)
        result[f"upload {path.stem}"] = run_seconds(page, upload)
    return result


def pages(inputs: dict[str, list[Path]]) -> dict:
    with dashboard() as address, chromium() as browser:
        result = {"lander": lander_page.measure(browser, address)}
        with tab(browser, address) as page:
            return result | {"glucose": glucose_page.measure(page)} | other_pages(page, inputs)


def main(page: bool = True, code: bool = True, as_json: bool = typer.Option(False, "--json")):
    warm_up()
    result: dict = {"--help": process_seconds("--help")}
    with tempfile.TemporaryDirectory() as scratch:
        inputs = write_inputs(Path(scratch))
        for name, kind, arguments, call in features(Path(scratch)) if code else ():
            result[name] = {
                "python": [seconds(call, path) for path in inputs[kind]],
                "command": [process_seconds(*arguments, path) for path in inputs[kind]],
            }
        saved = [Path(scratch, f"{kind}.json") for kind in ("flight", "simulated")]
        for path in saved:
            engine.save(engine.explain(engine.load(inputs[path.stem][0])), path)
        result["verify a flight, a day"] = {
            "python": [seconds(engine.verify, engine.reopen(path)) for path in saved],
            "command": [process_seconds("verify", path) for path in saved],
        }
        result |= {"pages": pages(inputs)} if page else {}
    print(json.dumps(result) if as_json else "\n".join(f"{name}: {times}" for name, times in result.items()))


if __name__ == "__main__":
    typer.run(main)
