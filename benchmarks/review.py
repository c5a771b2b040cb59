"""The therapy review in the virtual clinic, beside oref0's Autotune, and on two fortnights of real logs.

Each person's log of 14 days is reviewed, and the changes are lived for 56 new days. Usage:

    python benchmarks/review.py [PEOPLE_A_GROUP] [--skip N] [--tuning] [--oref0 node_modules/oref0]
    python benchmarks/review.py --real FILES,OF,ONE FILES,OF,ANOTHER
"""

import argparse
import time
from collections import Counter
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from autotune import autotuned
from clinic.causes import cause
from clinic.cohorts import Visitor, visitors
from clinic.diary import STEP_MIN
from clinic.people import LEAD
from clinic.therapy import Therapy

from otherwise import engine
from otherwise.engine.workers import keep_to_one_core
from otherwise.engine.worlds.glucose.review.changes import LIMITS, neutral, sizes
from otherwise.engine.worlds.glucose.review.period import latest

SEEN_DAYS, LIVED_DAYS = 14, 56


def visit(visitor: Visitor, oref0: Path | None, labels: Counter) -> list[dict]:
    person = visitor.person()
    life, usual = person.live(SEEN_DAYS, visitor.seed), person.live(LIVED_DAYS, visitor.seed + 1).outcome()

    def lived(method: str, therapy: Therapy, **more: float) -> dict:
        outcome = person.live(LIVED_DAYS, visitor.seed + 1, therapy).outcome()
        gain, low = usual["cost"] - outcome["cost"], 100 * (outcome["under 70"] - usual["under 70"])
        row = {"method": method, "held out": visitor.held_out, "device": visitor.device.name, "gain": gain}
        row |= {"in range": 100 * (outcome["in range"] - usual["in range"]), "under 70": low}
        return row | {"harmed": gain < -0.1 or low > 1} | more

    began = time.process_time()
    world = engine.open_world(life.episode())
    review = engine.review(world)
    seconds, reviews = time.process_time() - began, {"review": review}
    reviews["review, timing locked"] = engine.review(world, locked=["meal_timing"])
    rows = [
        lived(
            method,
            person.therapy.changed(c.to_json() for c in own.changes),
            shown=own.gain,
            changes=len(own.changes),
        )
        for method, own in reviews.items()
    ]
    rows[0]["CPU s"] = seconds
    if oref0:
        rows.append(lived("Autotune", autotuned(life, oref0)))

    size, labels["events"] = person.step_min // STEP_MIN, labels["events"] + len(review.causes.unexplained)
    for count in review.causes.counts:
        for case in count.cases:
            truth = cause(life, LEAD + case.event.start * size, LEAD + case.event.stop * size)
            labels.update(["events", (count.cause.value, truth == count.cause)])
    return rows


def clinic(each: int, skip: int, tuning: bool, oref0: Path | None) -> None:
    labels: Counter = Counter()
    people = [own for own in visitors(each, tuning) if own.number >= skip]
    table = pd.DataFrame([row for own in people for row in visit(own, oref0, labels)])
    for by in (["method"], ["held out", "method"], ["device", "method"]):
        groups = table.groupby(by)
        summary = groups[table.select_dtypes("number").columns.tolist()].mean()
        summary["shown"] /= summary["gain"]
        print(
            summary.assign(harmed=groups["harmed"].sum(), people=groups.size()).round(2).to_string(),
            end="\n\n",
        )
    events = labels.pop("events")
    right = sum(count for (_, is_right), count in labels.items() if is_right)
    print(f"Causes: given for {labels.total()} of {events} events; {right / labels.total():.1%} are right.")
    for name in sorted({name for name, _ in labels}):
        print(f"  {name}: {labels[name, True]} of {labels[name, True] + labels[name, False]}")


def fortnights(people: list[str]) -> None:
    """Whether the last two fortnights ever point opposite ways, at the same hour of the same setting."""
    for files in people:
        recording = engine.load(*files.split(","))
        last = latest(recording.episode())[1]
        ends = [last - timedelta(SEEN_DAYS), last]
        reviews = [engine.review(recording, end - timedelta(SEEN_DAYS - 1), end) for end in ends]
        moves = [np.array([sizes(own.changes, kind) - neutral(kind) for kind in LIMITS]) for own in reviews]
        verdict = (
            "OPPOSITE"
            if np.any(moves[0] * moves[1] < 0)
            else "agree"
            if np.any(moves[0] * moves[1])
            else "no clash"
        )
        print(recording.episode().name, "unanswered" if any(own.reason for own in reviews) else verdict)
        for own in reviews:
            print("  ", [tuple(change.to_json().values()) for change in own.changes])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("each", type=int, nargs="?", default=4)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--oref0", type=Path)
    parser.add_argument("--real", nargs="*")
    asked = parser.parse_args()
    keep_to_one_core()
    fortnights(asked.real) if asked.real else clinic(asked.each, asked.skip, asked.tuning, asked.oref0)
