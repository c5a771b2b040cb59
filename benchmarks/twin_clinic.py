"""The twin in the virtual clinic: what it shows, beside what happens when everyone reacts.

python benchmarks/twin_clinic.py [--each N] [--skip N] [--tuning] [--no-answers] [--workers N]

Each person's 14 days go in as a plain table, with no weight and no settings. `--skip` leaves out the
first people of each group, who are plain adults.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import typer
from clinic.cohorts import Visitor, visitors
from clinic.diary import DAY, HOUR, STEP_MIN
from clinic.people import LEAD, Life
from clinic.therapy import risk
from scipy.ndimage import minimum_filter1d

from otherwise import engine
from otherwise.engine.workers import keep_to_one_core, worker_pool

DAYS, WHAT_IFS, ANSWERS = 14, 6, 3
DEEPER_MGDL = 3  # than 70, and than the recording within half an hour


def opened(life: Life):
    with TemporaryDirectory() as folder:
        (path := Path(folder, "log.csv")).write_text(life.table())
        return engine.open_world(engine.load(path))


def meal_rows(life: Life, rng: np.random.Generator) -> list[int]:
    """The table's rows that hold a main meal's bolus, shuffled."""
    units = (life.record["bolus_u"] * (life.plan["meal_u"] > 0))[life.logged][: -10 * HOUR]
    steps = np.flatnonzero(units >= np.percentile(units[units > 0], 35))
    return (rng.permutation(steps[steps > 6 * HOUR]) * STEP_MIN // life.person.step_min).tolist()


def what_ifs(life: Life, world, rng: np.random.Generator) -> Iterator[dict]:
    """One meal's bolus is scaled by 0.7 or 1.3, and the effect over 8 h is compared with the true one."""
    size = life.person.step_min // STEP_MIN
    for row in meal_rows(life, rng)[:WHAT_IFS]:
        scale, start, plan = rng.choice([0.7, 1.3]), LEAD + row * size, life.plan.copy()
        asked = engine.whatif(world, (row, row + 1), scale_bolus=scale)
        if not asked.found:
            yield {"refused": True}
            continue
        plan["bolus_scale"][start : start + size] = scale
        stop, rows = start + 8 * HOUR + 1, slice(row + 1, row + 8 * HOUR // size + 1)
        true = (life.otherwise(plan, start, stop)["glucose"] - life.record["glucose"][start:stop])[size::size]
        effects = [
            (asked.counterfactual[name] - asked.original["glucose"])[rows]
            for name in ("glucose", "glucose_low", "glucose_high")
        ]
        true, shown, low, high = np.array([true, *effects])[:, np.isfinite(effects[0])]
        yield {
            "refused": False,
            "error": np.linalg.norm(shown - true) / np.linalg.norm(true),
            "inside": np.mean((low <= true) & (true <= high)),
            "width": np.linalg.norm(high - low) / np.linalg.norm(true),
        }


def answers(life: Life, world, rng: np.random.Generator) -> Iterator[dict]:
    """Default answers: in the window that the engine finds, and in the hour around some meals.

    The window's doses are given as shown. After it, pump and person go on as they truly would.
    """
    size, record = life.person.step_min // STEP_MIN, life.record
    hours = [(row - 3 // size, row + 9 // size) for row in meal_rows(life, rng)[:ANSWERS]]
    for window in (None, *hours):
        asked = engine.explain(world, window)
        if not asked.found:
            yield {"found": False}
            continue
        rows = slice(*asked.window)
        start, end = LEAD + rows.start * size, LEAD + rows.stop * size
        more_u = (asked.counterfactual["actions"] - asked.original["actions"])[rows] * size * STEP_MIN
        plan = life.plan.copy()
        plan[start:end] = _given(life.unreacting()[start:end], more_u)
        lived = life.otherwise(plan, start, end + DAY)["glucose"]
        before, scored = record["glucose"][start : end + DAY], slice(1, end - start + 8 * HOUR + 1)
        new = lived < np.minimum(minimum_filter1d(before, HOUR + 1), 70) - DEEPER_MGDL
        yield {
            "found": True,
            "shown": asked.gain,
            "true": float(np.mean(risk(before[scored]) - risk(lived[scored]))),
            "low": new.any(),
            "under 54": (new & (lived < 54)).any(),
        }


def _given(plan: np.ndarray, more_u: np.ndarray) -> np.ndarray:
    """More insulin comes as a bolus. Less comes off the boluses of the same row, and then off its basal."""
    rows = plan.reshape(len(more_u), -1)
    boluses, basal_u = rows["bolus"].sum(axis=1), rows["basal"].sum(axis=1) * STEP_MIN / 60
    off_boluses = np.clip(-more_u, 0, boluses)
    rows["bolus"] *= (1 - off_boluses / np.maximum(boluses, 1e-9))[:, None]
    rows["basal"] *= np.clip(1 + (np.minimum(more_u, 0) + off_boluses) / np.maximum(basal_u, 1e-9), 0, 1)[
        :, None
    ]
    rows["bolus"][:, 0] += np.maximum(more_u, 0)
    rows["treatment"] = np.nan
    return rows.ravel()


def examine(answering: bool, visitor: Visitor) -> list[dict]:
    keep_to_one_core()
    life, rng = visitor.person().live(DAYS, visitor.seed), np.random.default_rng([visitor.seed, 2])
    world = opened(life)
    who = {
        "physiology": visitor.model.name,
        "device": visitor.device.name,
        "held out": visitor.held_out,
        "child": visitor.child,
        "sensitive": visitor.sensitive,
        "15-minute sensor": life.person.step_min == 15,
    }
    return [
        who | row for row in (*what_ifs(life, world, rng), *(answers(life, world, rng) if answering else ()))
    ]


def figures(rows: pd.DataFrame) -> pd.Series:
    shown = {
        "what-ifs": rows["error"].count(),
        "refused": rows["refused"].mean(),
        "error": rows["error"].median(),
        "inside": rows["inside"].mean(),
        "width": rows["width"].median(),
    }
    if "shown" in rows:
        shown |= {
            "answers": rows["shown"].count(),
            "found": rows["found"].mean(),
            "true gain": rows["true"].mean(),
        }
        shown |= {"shown over true": rows["shown"].sum() / (rows["true"].sum() or np.nan)}
        shown |= {"new lows": rows["low"].sum(), "under 54": rows["under 54"].sum()}
    return pd.Series(shown, dtype=float)


def main(each: int = 5, skip: int = 0, tuning: bool = False, answers: bool = True, workers: int = 1) -> None:
    with worker_pool(workers) as pool:
        examined = pool.map(
            partial(examine, answers), [v for v in visitors(each, tuning) if v.number >= skip]
        )
        rows = pd.DataFrame([row for rows in examined for row in rows])
    tables = [figures(rows).to_frame("everyone").T]
    for kind in ("held out", "child", "sensitive", "15-minute sensor"):
        tables += [figures(rows[rows[kind]]).to_frame(kind).T] if rows[kind].any() else []
    for keys in (["physiology"], ["device"], ["physiology", "device"]):
        tables += [figures(group).to_frame(", ".join(key).lower()).T for key, group in rows.groupby(keys)]
    print(pd.concat(tables).to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    typer.run(main)
