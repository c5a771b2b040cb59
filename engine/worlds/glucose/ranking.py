"""A clinic's audit: a row a person, from their therapy review, and what the rows say together."""

import math
from typing import Any

import pandas as pd

from otherwise.engine.worlds.glucose.clinic.consensus import dates_read, figures
from otherwise.engine.worlds.glucose.clinic.notes import NO_ADVICE
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.review import words
from otherwise.engine.worlds.glucose.review.reviewing import review
from otherwise.engine.worlds.glucose.world import GlucoseWorld

NOTE = f"A review's gain is the fall in mean risk, plus 0.6 for each treated low a day less. {NO_ADVICE}"
FEWEST_DAYS = 7
MOST_LOW_PERCENT = 4  # the consensus target


def is_ranked(episode: GlucoseEpisode) -> bool:
    return len(dates_read(episode)) >= FEWEST_DAYS


def row(source: GlucoseWorld | GlucoseEpisode, rules: tuple[str, ...]) -> dict[str, Any]:
    """Of the last four weeks. Time in the ranges is known even where the data carries no review."""
    found = review(source, rules=rules)
    seen = figures(found.episode.sensor_mgdl)
    assert seen is not None
    very_low, low, in_range, *_ = seen.percents
    own = {"days": len(dates_read(found.episode)), "in_range_percent": in_range}
    own |= {"low_percent": very_low + low, "very_low_percent": very_low}
    if found.reason:
        return own | {"review_gain": math.nan, "changes": found.reason, "causes": []}
    changes = "; ".join(f"{words.title(change)}: {words.amount(change)}" for change in found.changes)
    return own | {
        "review_gain": found.gain if found.changes else 0.0,
        "changes": changes or "No change holds up across the days",
        "causes": found.causes.to_json()["causes"],
    }


def headline(people: pd.DataFrame) -> str:
    low, gaining = people[people["low_percent"] >= MOST_LOW_PERCENT], people[people["review_gain"] > 0]
    said = f"{len(low):,} of {len(people):,} people are low for {MOST_LOW_PERCENT}% of the time or more"
    if len(low):
        lowest = low.loc[low["low_percent"].idxmax()]
        said += f", {lowest['label']} most ({lowest['low_percent']:.1f}%)"
    said += f". A review finds changes for {len(gaining):,}"
    if len(gaining):
        said += f", and gains most for {gaining.loc[gaining['review_gain'].idxmax(), 'label']}"
    unreviewed = people["review_gain"].isna().sum()
    return said + f"; {unreviewed:,} could not be reviewed" * bool(unreviewed) + "."


def tables(people: pd.DataFrame) -> dict[str, pd.DataFrame]:
    titles = {"label": "Person", "days": "Days", "low_percent": "Low, %", "very_low_percent": "Very low, %"}
    titles |= {"in_range_percent": "In range, %", "review_gain": "Review's gain", "changes": "Its changes"}
    listed = people[list(titles)].round(dict.fromkeys(titles, 1) | {"review_gain": 2}).rename(columns=titles)
    found = {
        "Most often low": listed.sort_values("Low, %", ascending=False),
        "Most to gain": listed.sort_values("Review's gain", ascending=False),
    }
    causes = pd.DataFrame([{"row": row, **cause} for row, own in people["causes"].items() for cause in own])
    if len(causes):
        by_cause = causes.sort_values("count", ascending=False).groupby("cause")
        recurring = pd.DataFrame(
            {
                "Cause": by_cause["cause"].first().str.capitalize(),
                "People": by_cause.size(),
                "Lows and highs": by_cause["count"].sum(),
                "Hours out of range": by_cause["hours_saved"].sum().round(),
                "Most often in": by_cause["row"].first().map(people["label"]),
            }
        ).set_index(by_cause["row"].first().to_numpy())
        found["Causes that recur"] = recurring.sort_values(["People", "Lows and highs"], ascending=False)
    return found
