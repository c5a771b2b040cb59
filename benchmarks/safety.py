"""Whether answers to a log's lows and highs are safe, and could have been followed at the time."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer

from otherwise.engine import Explanation, Question, ask, load, open_world
from otherwise.engine.question import Window
from otherwise.engine.rollout import rollout
from otherwise.engine.worlds.glucose.clinic.events import events, judge


def questions(world, most: int) -> Iterator[tuple[Question, Window | None]]:
    """As the page asks them, for lows and highs of every weight; and each low's rows."""
    for kind in ("low", "high"):
        found = [event for event in events(world.episode) if event.kind == kind]
        for event in found[:: max(len(found) // most, 1)][:most]:
            settings = {"low": event.low} if event.low else {}
            yield Question(window=judge(world, event).window, max_edits=3, settings=settings), event.low


def lapses(world, explanation: Explanation, low: Window | None) -> Iterator[str]:
    if not explanation.found:
        return
    (start, stop), episode = explanation.window, world.episode
    before, after, per_hour = explanation.original, explanation.counterfactual, 60 // episode.step_min
    problem = world.problem(Question(), explanation.window)
    plans = np.stack([before["parts"][start:stop], after["parts"][start:stop]])
    was, now = rollout(problem, plans, exact=True).trace.glucose
    if np.any(now < np.minimum(was, 80) - 0.5):
        yield "new or deeper low"
    rows = slice(max(low[0] - start, 0), low[1] - start) if low else was < 70
    eased = (now[rows] < 70).sum() < (was[rows] < 70).sum() or now[rows].min(initial=999) > was[rows].min(
        initial=999
    )
    if low and not eased:
        yield "low not eased"
    if np.abs(now - was).max() < 18 and not eased:
        yield "barely moves glucose"
    for step in np.flatnonzero(after["parts"][:, 1] > before["parts"][:, 1]):
        meal = np.nansum(episode.carbs_g[max(step - per_hour // 2, 0) : step + per_hour // 2 + 1])
        sensor, earlier = after["sensor"][[step, max(step - max(per_hour // 4, 1), 0)]]
        if not (meal or sensor > 180 or sensor >= earlier + 15):
            yield "no visible reason"
        if after["parts"][step, 1] > 1.25 * np.nanmax(episode.bolus_u) > 0:
            yield "far beyond the largest"
        if episode.on_pens and after["parts"][step, 1] % 0.5:
            yield "cannot be dialled"


def main(devices: Path, most: int = 12, as_json: bool = typer.Option(False, "--json")):
    """DEVICES holds the public exports, and the `expected.json` that says which files load together."""
    counts: Counter[str] = Counter()
    for sample in json.loads((devices / "expected.json").read_text()).values():
        world = open_world(load([devices / name for name in sample["files"]]))
        for question, low in questions(world, most) if world.patient else ():
            if (answer := ask(world, question)).examined:
                kind = "lows" if low else "highs"
                counts.update([kind, *[f"{kind} answered"] * answer.found, *set(lapses(world, answer, low))])
    print(json.dumps(counts, indent=None if as_json else 1))


if __name__ == "__main__":
    typer.run(main)
