"""Ten browser tabs at once, each with its own upload, each moving the rule's threshold again and again."""

import json
from contextlib import ExitStack

import numpy as np
import typer
from browser import chromium, dashboard, tab
from playwright.sync_api import expect
from screen import Screen, as_upload

from otherwise.engine.worlds.glucose.cohort import cohort
from otherwise.engine.worlds.glucose.days import random_day, results_table

# It runs in the page, so that the tabs do not take turns: think, move, wait for the run and its chart, again.
USER = """([moves, pauses]) => { window.done = (async () => {
  const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms)), seconds = [];
  const app = document.querySelector('[data-test-script-state]');
  let ran;
  new MutationObserver(() => ran = true).observe(app, {attributeFilter: ['data-test-script-state']});
  const answered = () => ran && app.dataset.testScriptState === 'notRunning'
    && document.querySelector('.st-key-comparison .chart');
  for (let move = 0; move < moves; move++) {
    await sleep(1000 * pauses[move]);
    const slider = document.querySelector('input[aria-label=Below]'), start = performance.now();
    ran = false;
    slider.focus();
    for (const type of ['keydown', 'keyup'])
      slider.dispatchEvent(new KeyboardEvent(type, {key: move % 2 ? 'Home' : 'End', bubbles: true}));
    while (!answered()) {
      if (performance.now() - start > 20000) throw new Error('a move got no answer');
      await sleep(20);
    }
    seconds.push((performance.now() - start) / 1000);
  }
  return seconds;
})() }"""


def shows_only(screen: Screen, episode) -> bool:
    """Whether the curve of what happened is a stretch of this tab's own recording."""
    drawn = screen.curve("What happened")[:40]
    stretches = np.lib.stride_tricks.sliding_window_view(episode.true_mgdl, len(drawn))
    return bool(np.abs(stretches - drawn).max(axis=1).min() < 0.6)


def main(tabs: int = 10, moves: int = 15, pause: float = 6, as_json: bool = typer.Option(False, "--json")):
    """`pause` is the mean time, in seconds, for which each user looks at an answer."""
    rng, patients = np.random.default_rng([2027, 10]), [p for p in cohort().values() if "adult" in p.name]
    episodes = [random_day(patients[number % len(patients)], rng) for number in range(tabs)]
    with dashboard() as address, chromium() as browser, ExitStack() as stack:
        screens = [Screen(stack.enter_context(tab(browser, address))) for _ in episodes]
        for screen, episode in zip(screens, episodes, strict=True):
            screen.open()
            screen.answers(lambda s=screen, e=episode: s.upload(as_upload("day.csv", results_table(e))))
        for screen in screens:
            screen.page.evaluate(USER, [moves, rng.uniform(0, 2 * pause, moves).tolist()])
        seconds = np.concatenate([screen.page.evaluate("window.done") for screen in screens])
        for screen in screens:
            expect(screen.page.get_by_test_id("stException")).to_have_count(0)
        own = [shows_only(screen, episode) for screen, episode in zip(screens, episodes, strict=True)]
    result = {"tabs": tabs, "moves": len(seconds), "tabs_with_their_own_data": sum(own)}
    result |= {"median_seconds": np.median(seconds), "seconds_95th": np.percentile(seconds, 95)}
    print(json.dumps(result, indent=None if as_json else 1))


if __name__ == "__main__":
    typer.run(main)
