"""Figures as tables of text, the same on the page and on paper, and an answer as CSV."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from operator import ge, gt, le, lt

import numpy as np
import pandas as pd

from otherwise.engine.clinic.units import MGDL, Unit
from otherwise.engine.episode import Receipt
from otherwise.engine.explanation import Explanation
from otherwise.engine.question import Question
from otherwise.engine.worlds.glucose import words
from otherwise.engine.worlds.glucose.clinic.consensus import (
    GMI_DAYS,
    RANGES,
    Figures,
    dates,
    figures,
)
from otherwise.engine.worlds.glucose.clinic.sides import Side, glucose_episode, sides
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.imputed import HORIZON_MIN, Imputed
from otherwise.engine.worlds.glucose.settings import Settings
from otherwise.engine.worlds.glucose.spelling import spelled

Table = Mapping[str, Mapping[str, str]]  # row -> column -> text


def range_limits(unit: Unit) -> list[str]:
    very_low, low, high, very_high = map(unit.number, (54, 70, 180, 250))
    spans = [f"{very_low}–{low}", f"{low}–{high}", f"{high}–{very_high}"]
    return [f"under {very_low}", *spans, f"over {very_high}"]


def percent(value: float) -> str:
    """Whole numbers, except where a little would be taken for nothing."""
    return f"{max(value, 0.1):.1f}%" if 0 < value < 9.95 else f"{value:.0f}%"


def consensus_table(episode: GlucoseEpisode, unit: Unit) -> Table:
    if (read := figures(episode.sensor_mgdl)) is None:
        return {}
    read = replace(read, mean_mgdl=episode.mean_mgdl)
    very_low, low, in_range, high, very_high = read.percents
    days = len(dates(episode.times))
    gmi, lacking = read.gmi_percent(days), "14 days" if days < GMI_DAYS else "70% worn"

    def row(value: float, target: str, limit: int, meets: Callable[[float, float], bool]) -> dict[str, str]:
        text = f"{value:.1f}%" if 0 < abs(value - limit) <= 0.5 else percent(value)
        return {"": text, "Adult target": f"{'✓' if meets(value, limit) else '✗'} {target} {limit}%"}

    return {
        "In range": row(in_range, "over", 70, gt),
        f"Under {unit.text(70)}": row(very_low + low, "under", 4, lt),
        f"Under {unit.text(54)}": row(very_low, "under", 1, lt),
        f"Over {unit.text(180)}": row(high + very_high, "under", 25, lt),
        f"Over {unit.text(250)}": row(very_high, "under", 5, lt),
        "Variability": row(read.variability_percent, "at most", 36, le),
        "Mean": {"": unit.text(read.mean_mgdl)},
        "GMI": {"": f"{gmi:.1f}%"} if gmi else {"": "–", "Adult target": f"needs {lacking}"},
        "GRI": {"": f"{read.gri:.0f}"},
        "Sensor worn": row(100 * read.coverage, "at least", 70, ge),
    }


def restated(receipt: Receipt, unit: Unit) -> Receipt:
    totals = dict(receipt.totals)
    mean = {"Mean glucose": unit.text(totals.pop("mean_glucose_mgdl", None) or np.nan)}
    return replace(receipt, totals=totals, facts={**mean, **receipt.facts})


def outcome(read: Figures | None, unit: Unit) -> dict[str, str]:
    if read is None:
        return {}
    ranges = zip(RANGES, range_limits(unit), read.percents, strict=True)
    return {f"{name}, {limits}": percent(share) for name, limits, share in reversed(list(ranges))} | {
        "Lowest": unit.text(read.lowest_mgdl),
        "Mean": unit.text(read.mean_mgdl),
        "GRI": f"{read.gri:.0f}",
    }


def side_by_side(columns: Mapping[str, Mapping[str, str]]) -> Table:
    rows = dict.fromkeys(row for column in columns.values() for row in column)
    return {row: {title: column.get(row, "") for title, column in columns.items()} for row in rows}


def before_and_after(explanation: Explanation, unit: Unit) -> Table:
    """From the window's start to the horizon."""
    start = explanation.window[0]

    def column(side: Side) -> dict[str, str]:
        insulin_u = side.insulin_u(start)
        insulin = "unknown" if np.isnan(insulin_u) else f"{insulin_u:.2f} U"
        return outcome(figures(side.glucose_mgdl), unit) | {"Total insulin": insulin}

    before, after = sides(explanation, start)
    return side_by_side({"Before": column(before), "After": column(after)})


def to_csv(explanation: Explanation, unit: Unit = MGDL) -> str:
    """Both arms, a row a step, from two hours before the window to the horizon."""
    before, after = sides(explanation)
    suffix = "mgdl" if unit == MGDL else "mmol"
    columns = {"step": before.rows, "time": before.times.astype("datetime64[s]")}
    for arm, side in (("original", before), ("counterfactual", after)):
        columns[f"{arm}_glucose_{suffix}"] = unit.of(side.glucose_mgdl).round(2)
        for edge, values in zip(("low", "high"), side.band_mgdl or (), strict=False):
            columns[f"{arm}_glucose_{edge}_{suffix}"] = unit.of(values).round(2)
        for name in ("bolus_u", "basal_u_per_h", "carbs_g"):
            columns[f"{arm}_{name}"] = getattr(side, name).round(4)
    return pd.DataFrame(columns | {"governed_by_rule": after.governed.astype(int)}).to_csv(index=False)


def scenarios_table(scenarios: Mapping[str, Explanation], unit: Unit) -> Table:
    """A row a scenario. Each figure reads "recorded → changed", up to that scenario's horizon."""

    def row(explanation: Explanation) -> dict[str, str]:
        (start, stop), episode = explanation.window, glucose_episode(explanation)
        before, after = sides(explanation, start, stop + HORIZON_MIN // episode.step_min)
        recorded, told = before.glucose_mgdl, words.changes(explanation) or "No change"
        if (settings := Settings(**explanation.question.settings)).other_body:
            recorded = Imputed(episode).glucose[before.rows]
            body = Question(settings=settings.model_dump(include={"sensitivity", "absorption"}))
            told += "".join(f", with {text.lower()}" for text, _ in words.in_force(body))
        reads = [read for glucose in (recorded, after.glucose_mgdl) if (read := figures(glucose))]
        cells = {
            "In range": [percent(read.percents[2]) for read in reads],
            f"Under {unit.number(70)}": [percent(sum(read.percents[:2])) for read in reads],
            "Lowest": [unit.number(read.lowest_mgdl) for read in reads],
            "Mean": [unit.number(read.mean_mgdl) for read in reads],
            "GRI": [f"{read.gri:.0f}" for read in reads],
            "Insulin (U)": [f"{side.insulin_u(start):.1f}".replace("nan", "?") for side in (before, after)],
        }
        hours = f"{spelled(before.times[0])} to {spelled(before.times[-1], '%H:%M')}"
        return {"What": f"{told} ({hours})"} | {name: " → ".join(pair) for name, pair in cells.items()}

    return {name: row(explanation) for name, explanation in scenarios.items()}
