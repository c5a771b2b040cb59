"""An audit's picture: which episodes are most improvable, and which changes recur."""

from html import escape

import numpy as np
import pandas as pd

from otherwise.engine.auditing.findings import (
    ARMS,
    by_world,
    episode_names,
    headline,
    listing,
    ranked,
)
from otherwise.engine.auditing.verdicts import Diagnosis
from otherwise.engine.figures import svg
from otherwise.engine.figures.parts import (
    GRIDDED,
    Spec,
    figure,
    heat_map,
    margin,
    marks,
    round_axis,
    shown,
    tint,
    tipped,
)
from otherwise.engine.figures.style import COUNTERFACTUAL, ORIGINAL
from otherwise.engine.worlds import world_named

PAGE_STYLE = """
body { font-family: system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem; }
figure.chart { margin-bottom: 1.5rem; }
table { border-collapse: collapse; font-size: 0.85rem; }
th, td { padding: 0.3rem 0.6rem; border-bottom: 1px solid #8884; text-align: left; vertical-align: top; }
"""


def gains_figure(answered: pd.DataFrame, world: str) -> Spec:
    """A point for each row, in the rows' order: the best are high and to the left, and round."""
    distance, gain, better = (answered[name].to_numpy() for name in ("distance", "gain", "better"))
    notes = list(map("{}\nGain {:.3g} at distance {:.3g}".format, episode_names(answered), gain, distance))
    notes += ": " + answered["change"]
    if world_named(world).audit.FAILURES:
        for arm, title in ARMS.items():
            notes += f"\n{title}: " + answered[f"ending_{arm}"]
    colours = np.where(better, tint(COUNTERFACTUAL, 0.7), tint(ORIGINAL, 0.7))
    points = marks(
        distance, gain, colours, 11 if len(gain) < 200 else 5, np.where(better, "circle", "square")
    )
    key = shown(marks([0], [np.nan], ORIGINAL, 9, "square"), "Still a wreck")
    return figure(
        "Each episode's gain against the size of its change",
        [tipped(points, list(map(escape, notes))), *([] if better.all() else [key])],
        xaxis=round_axis(distance) | {"title": "Size of the change (distance)"},
        yaxis=GRIDDED | round_axis(gain) | {"title": world_named(world).audit.GAIN_TITLE},
        height=290,
        margin=margin(40, 16, 24, 44),
        hovermode="closest",
    )


def endings_figure(answered: pd.DataFrame, world: str) -> Spec:
    """How the same episodes end as recorded, and after their change."""
    failures = world_named(world).audit.FAILURES
    counts = pd.DataFrame({title: answered[f"ending_{arm}"].value_counts() for arm, title in ARMS.items()})
    counts = counts.fillna(0).T.sort_index(axis=1, key=lambda endings: endings.isin(failures), kind="stable")
    shades = counts * np.where(counts.columns.isin(failures), -1, 1) / len(answered)
    return _counted("How they end", counts, shades, counts.map("{:,.0f}".format))


def recurring_figure(improved: pd.DataFrame, world: str) -> Spec:
    """How many episodes each kind of change would have helped in each situation, shaded by summed gain."""
    cells = improved.pivot_table("gain", "change", "situation", ["count", "sum"], fill_value=0)
    cells = cells.loc[cells["sum"].sum(axis=1).sort_values(ascending=False).index]
    counts, gains = (
        cells[name].reindex(columns=world_named(world).audit.SITUATIONS, fill_value=0)
        for name in ("count", "sum")
    )
    tips = gains.map("a summed gain of {:,.1f}".format)
    return _counted("The changes that recur", counts, gains / gains.max(axis=None), tips)


def _counted(description: str, counts: pd.DataFrame, shades: pd.DataFrame, tips: pd.DataFrame) -> Spec:
    texts = counts.map(lambda count: f"<b>{count:,.0f}</b>" if count else "")
    return heat_map(description, counts.index, counts.columns, shades.values, texts.values, tips.values)


def overview_html(
    results: pd.DataFrame, diagnosis: Diagnosis | None = None, people: pd.DataFrame | None = None
) -> str:
    """Each world's findings, and the bad files, in one page that needs no network."""
    parts = ["<h1>Audit</h1>"]
    if people is not None and len(people):
        said, tables, note = ranked(people)
        parts.append(f"<h2>People</h2><p><b>{escape(said)}</b></p><p>{escape(note)}</p>")
        parts += [
            f"<h3>{title}</h3>{table.to_html(index=False, border=0, na_rep='')}"
            for title, table in tables.items()
        ]
    if diagnosis:
        parts += ["<h2>How the agent fails</h2>", *(f"<p>{escape(line)}</p>" for line in diagnosis.lines())]
    for world, rows in by_world(results).items():
        parts.append(f"<h2>{world.capitalize()}</h2>")
        parts.append(f"<p><b>{escape(headline(rows, world))}</b></p>")
        for title, drawn in _figures(rows, world).items():
            parts += [f"<h3>{title}</h3>", svg.to_svg(drawn, titled=True)]
        parts.append(listing(rows, world).to_html(index=False, border=0, na_rep="", float_format="%.2f"))
    if len(failed := results[results["error"].notna()]):
        parts += [f"<h2>{len(failed):,} left out</h2>", *(f"<p>{escape(why)}</p>" for why in failed["error"])]
    head = f'<!doctype html><meta charset="utf-8"><title>Audit</title><style>{PAGE_STYLE}{svg.CSS}</style>'
    return head + "".join(parts)


def _figures(rows: pd.DataFrame, world: str) -> dict[str, Spec]:
    answered, better, figures = rows[rows["found"]], rows[rows["better"]], {}
    if len(answered) and world_named(world).audit.FAILURES:
        figures["How they end"] = endings_figure(answered, world)
    if len(answered):
        figures["The most improvable"] = gains_figure(answered, world)
    if len(better):
        figures["The recurring changes"] = recurring_figure(better, world)
    return figures
