"""The twin: its what-ifs against known truth, its sensitivity and forecasts on real logs, and its speed.

python benchmarks/twin.py DEVICES [--patients N] [--only PART] [--json]
"""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from twin_patients import HOUR, STEP_MIN, Person, simulate

from otherwise import engine
from otherwise.engine.arrays import Array
from otherwise.engine.errors import Unanswerable
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.twin import fit_twin
from otherwise.engine.worlds.glucose.whatif import replay_changed

PUMPS = (
    "nightscout_json_aligned",
    "tidepool_csv",
    "glooko_azt1d_10",
    "glooko_azt1d_15",
    "t1d_uom_2307",
    "t1d_uom_2308",
)
FORECASTS = ("t1d_uom_2306", "t1d_uom_2307", "t1d_uom_2308", "glooko_azt1d_10", "glooko_azt1d_15")
REPLAYBG_KG = 100.0
# The first two are the targets' logs. The others show where the twin is weaker, on fewer people.
LOGS = {
    "tidy": (1.0, {"messy": False}),
    "messy": (1.0, {"messy": True}),
    "tidy, every bolus on time and to the ratio": (0.3, {"messy": False, "punctual": True}),
    "tidy, blends of two virtual patients": (0.3, {"messy": False, "blended": True}),
}


def scored(person: Person, episode: GlucoseEpisode, rng: np.random.Generator) -> list[float] | None:
    """Error, share inside the band and its width, for one hour's boluses. None where all are refused."""
    world, recorded = engine.open_world(episode), person.glucose_mgdl(episode.doses_u_per_min)
    boluses = episode.bolus_u[: -10 * HOUR]
    for start in rng.permutation(np.flatnonzero(boluses >= np.median(boluses[boluses > 0]))).tolist():
        if world.patient.obstacle(start, start + HOUR):
            continue
        asked = engine.whatif(world, (start, start + HOUR), scale_bolus=rng.choice([0.75, 1.25]))
        changed, rows = asked.counterfactual, slice(start + 1, start + 9 * HOUR + 1)
        doses = np.append(changed["actions"], episode.doses_u_per_min[len(changed["actions"]) :])
        true = (person.glucose_mgdl(doses) - recorded)[rows]
        best, low, high = (
            (changed[name] - asked.original["glucose"])[rows]
            for name in ("glucose", "glucose_low", "glucose_high")
        )
        size = np.linalg.norm(true)
        return [
            np.linalg.norm(best - true) / size,
            np.mean((low <= true) & (true <= high)),
            np.linalg.norm(high - low) / size,
        ]
    return None


def effects(_: Path, patients: int) -> Iterator[dict]:
    for name, (share, habits) in LOGS.items():
        scores = [
            scored(*simulate(seed, **habits), np.random.default_rng(seed))
            for seed in range(round(share * patients))
        ]
        errors, inside, widths = np.array([score for score in scores if score]).T
        yield {
            "log": name,
            "people": len(scores),
            "answered": len(errors),
            "median error": np.median(errors),
            "90th percentile": np.percentile(errors, 90),
            "inside the band": inside.mean(),
            "band's width over the effect": np.median(widths),
        }


def sample(devices: Path, name: str) -> GlucoseEpisode:
    files = json.loads((devices / "expected.json").read_text())[name]["files"]
    return engine.load(*(devices / file for file in files)).episode()


def weeks(episode: GlucoseEpisode) -> Iterator[GlucoseEpisode]:
    """From the first row with glucose and insulin on, those in which both are known for a day or more."""
    known, day = np.isfinite(episode.sensor_mgdl + episode.doses_u_per_min), 1440 // episode.step_min
    series = {name: value for name, value in vars(replace(episode)).items() if isinstance(value, np.ndarray)}
    for start in range(int(known.argmax()), episode.steps, 7 * day):
        rows = slice(start, start + 7 * day)
        if known[rows].sum() >= day:
            yield replace(episode, **{name: value[rows] for name, value in series.items()})


def peak_drop_over_rule(week: GlucoseEpisode) -> float:
    """Asks for one more unit at a dozen moments, as a user would, and takes the median."""
    world, drops = engine.open_world(week), []
    usable = [step for step in range(0, week.steps, 7) if not world.patient.obstacle(step, step + 1)]
    for step in usable[:: len(usable) // 12 + 1]:
        asked = replay_changed(world, replace(week, bolus_u=week.bolus_u + (np.arange(week.steps) == step)))
        drops.append(np.nanmax(asked.original["glucose"] - asked.counterfactual["glucose"]))
    return np.median(drops) * world.patient.daily_insulin_u / 1800


def sensitivity(devices: Path, _: int) -> Iterator[dict]:
    for name in PUMPS:
        ratios = [peak_drop_over_rule(week) for week in weeks(sample(devices, name))]
        yield {
            "sample": name,
            "weeks": len(ratios),
            "least": min(ratios),
            "median": np.median(ratios),
            "most": max(ratios),
        }


def last_day_misses(episode: GlucoseEpisode) -> Array:
    """The twin's and a constant's misses of the last day's readings, which the fit does not see."""
    held = np.arange(episode.steps) >= episode.steps - 1440 // episode.step_min
    seen = np.where(held, np.nan, episode.sensor_mgdl)
    forecasts = np.array(
        [fit_twin(replace(episode, sensor_mgdl=seen)).fitted_mgdl, np.nanmean(seen) + 0 * held]
    )
    return (forecasts - episode.sensor_mgdl)[:, held & np.isfinite(episode.doses_u_per_min)]


def forecasts(devices: Path, _: int) -> Iterator[dict]:
    stretches = {name: list(weeks(sample(devices, name)))[:4] for name in FORECASTS}
    stretches["replaybg_both_days"] = [replace(sample(devices, "replaybg_both_days"), weight_kg=REPLAYBG_KG)]
    for name, episodes in stretches.items():
        misses = []
        for episode in episodes:
            with suppress(Unanswerable):
                misses.append(last_day_misses(episode))
        twin, constant = np.sqrt(np.nanmean(np.hstack(misses) ** 2, axis=1))
        yield {"sample": name, "days": len(misses), "twin, RMSE": twin, "constant, RMSE": constant}


def speed(devices: Path, _: int) -> Iterator[dict]:
    day = replace(sample(devices, "replaybg_day_1"), weight_kg=REPLAYBG_KG)
    engine.whatif(day, scale_bolus=1.25)  # loads the kernels
    for name, episode in (("ReplayBG's day 1", day), ("90 simulated days", simulate(0, True, days=90)[1])):
        began = time.process_time()
        world = engine.open_world(episode)
        engine.whatif(world, (0, 60 // STEP_MIN), scale_bolus=1.25)
        yield {
            "job": f"{name}: fit and band",
            "CPU s": time.process_time() - began,
            "RMSE": world.patient.rmse_mgdl,
        }
    began, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [
        Path(sys.executable).with_name("otherwise"),
        "explain",
        devices / "tidepool" / "export.csv",
        "--json",
    ]
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    yield {
        "job": "14 days from Tidepool: `otherwise explain`",
        "CPU s": sum(after[:2]) - sum(before[:2]),
        "wall s": time.perf_counter() - began,
        "peak MB": after.ru_maxrss / 1024,
    }


def main(
    devices: Annotated[Path, typer.Argument(help="The folder of device exports, with expected.json.")],
    patients: int = 100,
    only: Annotated[list[str] | None, typer.Option(help="speed, effects, sensitivity or forecasts.")] = None,
    as_json: bool = typer.Option(False, "--json"),
) -> None:
    parts = {part.__name__: part for part in (speed, effects, sensitivity, forecasts)}
    tables = {name: list(parts[name](devices, patients)) for name in only or parts}
    if as_json:
        print(json.dumps(tables))
        return
    for title, rows in tables.items():
        print(
            f"\n{title}\n{pd.DataFrame(rows).to_string(index=False, na_rep='', float_format='{:.3f}'.format)}"
        )


if __name__ == "__main__":
    typer.run(main)
