"""An audit's rows in words and as a list, the same on the page, in the terminal and in the overview."""

from pathlib import PurePath

import pandas as pd

from otherwise.engine.worlds import world_named

ARMS = {"before": "Recorded", "after": "Changed"}


def by_world(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Without the bad files. Better episodes come first, then the others with an answer, each by gain."""
    ranked = results[results["error"].isna()].sort_values(
        ["better", "found", "examined", "gain"], ascending=False
    )
    return {str(world): rows for world, rows in ranked.groupby("world")}


def ranked(people: pd.DataFrame) -> tuple[str, dict[str, pd.DataFrame], str]:
    """A headline, tables by their titles, and a note. A row's index is that of the person it leads to."""
    ranking = world_named(people["world"][0]).ranking
    return ranking.headline(people), ranking.tables(people), ranking.NOTE


def headline(rows: pd.DataFrame, world: str) -> str:
    examined, better, things = rows["examined"].sum(), rows[rows["better"]], world_named(world).audit.THINGS
    if not examined:
        return f"0 of {len(rows):,} {things} could be examined."
    sentence = f"{len(better):,} of {examined:,} {things} could have gone better"
    if others := len(rows) - examined:
        sentence += f"; {others:,} more could not be examined"
    if better.empty:
        return f"{sentence}."
    change, situation = better.groupby(["change", "situation"])["gain"].sum().idxmax()
    return f"{sentence}. Most to gain: {change} ({situation})."


def transitions(rows: pd.DataFrame) -> list[str]:
    """A line for each way in which episodes end before and after their change."""
    counts = rows.value_counts([f"ending_{arm}" for arm in ARMS])
    return [f"{count:,} {before} -> {after}" for (before, after), count in counts.items()]


def episode_names(rows: pd.DataFrame) -> list[str]:
    """An older table has neither labels nor dates."""
    names = []
    for label, file, date, episode, day in rows[["label", "file", "date", "episode", "day"]].to_numpy():
        counted = f"episode {episode:.0f}" if pd.isna(day) else f"day {day + 1:.0f}"
        names.append(
            f"{PurePath(file).name if pd.isna(label) else label}, {counted if pd.isna(date) else date}"
        )
    return names


def listing(rows: pd.DataFrame, world: str) -> pd.DataFrame:
    verdicts = rows["better"].map({True: "yes", False: "no"})
    listed = {"Episode": episode_names(rows), "Better": verdicts.where(rows["examined"], "not examined")}
    if world_named(world).audit.FAILURES:
        for arm, title in ARMS.items():
            totals = rows[f"return_{arm}"].map(" ({:.0f})".format).str.replace("-", "−")
            listed[title] = (rows[f"ending_{arm}"].astype("string") + totals).fillna("")
    figures = {name.capitalize(): rows[name].where(rows["examined"]) for name in ("gain", "distance")}
    return pd.DataFrame(listed | figures | {"Summary": rows["summary"]})
