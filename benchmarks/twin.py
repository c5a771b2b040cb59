"""The twin on tidy simulated logs, what real logs can say against it, and its speed.

python benchmarks/twin.py DEVICES [--patients N] [--only PART] [--json]

`twin_clinic.py` measures it on people who are unlike its model, and who react.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from clinic.cohorts import Visitor
from clinic.physiology import Model
from clinic.pumps import Device
from twin_patients import HOUR, STEP_MIN, Person, simulate

from otherwise import engine
from otherwise.engine.survey import survey
from otherwise.engine.worlds.glucose.clinic.sides import decided
from otherwise.engine.worlds.glucose.episode import GlucoseEpisode
from otherwise.engine.worlds.glucose.twin import fit_twin
from otherwise.engine.worlds.glucose.twin.log import read_log
from otherwise.engine.worlds.glucose.twin.segment import Segment
from otherwise.engine.worlds.glucose.twin.solver import solve_events

REAL = ("t1d_uom_2306", "t1d_uom_2307", "t1d_uom_2308", "glooko_azt1d_10", "glooko_azt1d_15", "tidepool_csv")
FORTNIGHTS, EVENTS = 4, 5  # at most, of each person
PLAUSIBLE_KG_PER_U = 1 / 0.55  # of a day's insulin
REPLAYBG_KG = 100.0
# People drawn from the twin's own prior, who never react.
LOGS = {"tidy": False, "messy": True}


def scored(person: Person, episode: GlucoseEpisode, rng: np.random.Generator) -> list[float] | None:
    """Error, share inside the band and its width, for one hour's boluses. None where all are refused."""
    world, recorded = engine.open_world(episode), person.glucose_mgdl(episode.doses_u_per_min)
    boluses = episode.bolus_u[: -10 * HOUR]
    for start in rng.permutation(np.flatnonzero(boluses >= np.median(boluses[boluses > 0]))).tolist():
        if world.patient.obstacle(start, start + HOUR):
            continue
        scale = rng.choice([0.75, 1.25])
        asked = engine.whatif(world, (start, start + HOUR), scale_bolus=scale)
        changed, rows = asked.counterfactual, slice(start + 1, start + 9 * HOUR + 1)
        doses = episode.doses_u_per_min
        doses[start : start + HOUR] += episode.bolus_u[start : start + HOUR] * (scale - 1) / STEP_MIN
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
    for name, messy in LOGS.items():
        scores = [scored(*simulate(seed, messy), np.random.default_rng(seed)) for seed in range(patients)]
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


def cut(episode: GlucoseEpisode, start: int, days: int) -> GlucoseEpisode:
    rows = slice(start, start + days * 1440 // episode.step_min)
    series = {name: value for name, value in vars(replace(episode)).items() if isinstance(value, np.ndarray)}
    return replace(episode, **{name: value[rows] for name, value in series.items()})


def fortnights(episode: GlucoseEpisode) -> list[int]:
    """The first rows of those in which glucose and insulin are both known for six days or more."""
    known, day = np.isfinite(episode.sensor_mgdl + episode.doses_u_per_min), 1440 // episode.step_min
    starts = range(int(known.argmax()), episode.steps, 14 * day)
    return [start for start in starts if known[start : start + 14 * day].sum() >= 6 * day][:FORTNIGHTS]


def agreement(devices: Path, _: int) -> Iterator[dict]:
    for name in REAL:
        episode = sample(devices, name)
        twins = [fit_twin(cut(episode, start, 14)) for start in fortnights(episode)]
        drops = np.array([twin.sensitivity_mgdl_per_u for twin in twins])
        pumps = [pump for twin in twins if twin.reactions and (pump := twin.reactions.pump)]
        yield {
            "sample": name,
            "drops": " ".join(f"{drop:.0f}" for drop in drops),
            "first two apart": np.ptp(drops[:2]) / drops[:2].min() if len(drops) > 1 else np.nan,
            "over the rule": np.median(drops * [twin.daily_insulin_u for twin in twins]) / 1800,
            "pump explained": " ".join(f"{pump.explained:.2f}" for pump in pumps),
            "by the clock": " ".join(f"{pump.explained_by_clock:.2f}" for pump in pumps),
        }


def steadiness(devices: Path, _: int) -> Iterator[dict]:
    """How far an answer's dose moves when the file starts three days later, or a weight is given."""
    for name in REAL:
        episode = sample(devices, name)
        start, later = fortnights(episode)[0], 3 * 1440 // episode.step_min
        world = engine.open_world(whole := cut(episode, start, 14))
        weight_kg = PLAUSIBLE_KG_PER_U * world.patient.daily_insulin_u
        others = [(cut(episode, start + later, 14), later), (replace(whole, weight_kg=weight_kg), 0)]
        others = [(engine.open_world(other), shift) for other, shift in others]
        strip, moves, taken = survey(world, engine.Question(within=(later + later // 3, whole.steps))), [], []
        for first, stop in (
            strip.windows[n] for n in np.argsort(-np.nan_to_num(strip.gains)) if strip.gains[n] > 0
        ):
            if len(taken) == EVENTS or any(abs(first - other) * episode.step_min < 360 for other in taken):
                continue
            if changed_u := sum(insulin_u(engine.explain(world, (first, stop)))):
                taken.append(first)
                again = [engine.explain(other, (first - shift, stop - shift)) for other, shift in others]
                moves.append([abs(sum(insulin_u(answer)) / changed_u - 1) for answer in again])
        steady = np.sum(np.reshape(moves, (-1, 2)) < 0.25, axis=0)
        yield {"sample": name, "events": len(moves), "steady when cut": steady[0], "with a weight": steady[1]}


def insulin_u(explanation: engine.Explanation) -> list[float]:
    """The units that an answer adds, and those that it takes away."""
    change_u = decided(explanation, explanation.answer) * explanation.episode.step_min
    return [change_u.clip(min=0).sum(), -change_u.clip(max=0).sum()]


def forecasts(devices: Path, _: int) -> Iterator[dict]:
    """Two hours ahead, every three hours of four days that the traits were not fitted to."""
    for name in REAL:
        episode = sample(devices, name)
        start, day = fortnights(episode)[0], 1440 // episode.step_min
        solution, log = fit_twin(cut(episode, start, 10)).solution, read_log(cut(episode, start, 14))
        ticks, misses = np.arange(len(log.sensing)), []
        for now in range(log.tick(10 * day), log.last - log.ticks(120), log.ticks(180)):
            then = now + log.ticks(120)
            if (
                np.isnan(rise := log.readings_mgdl[then] - log.readings_mgdl[now])
                or not log.insulin_known[now]
            ):
                continue
            seen = replace(
                log,
                readings_mgdl=np.where(ticks > now, np.nan, log.readings_mgdl),
                sensing=log.sensing & (ticks <= now),
            )
            segment = Segment(seen, now - log.ticks(720), then)
            sensed = segment.course(solution.traits, solve_events(segment, solution)).sensed_mgdl
            misses.append([sensed[then - segment.span.start] - log.readings_mgdl[then], rise])
        if misses:
            twin, constant = np.sqrt(np.mean(np.square(misses), axis=0))
            yield {
                "sample": name,
                "forecasts": len(misses),
                "twin, RMSE": twin,
                "stays as it is, RMSE": constant,
            }


def speed(devices: Path, _: int) -> Iterator[dict]:
    day = replace(sample(devices, "replaybg_day_1"), weight_kg=REPLAYBG_KG)
    engine.whatif(day, scale_bolus=1.25)  # loads the kernels
    began, world = time.process_time(), engine.open_world(day)
    engine.whatif(world, (0, HOUR), scale_bolus=1.25)
    yield {"job": "ReplayBG's day 1", "CPU s": time.process_time() - began, "RMSE": world.patient.rmse_mgdl}

    person = Visitor(False, Model.HOVORKA, Device.PROJECTING, 0).person()
    world = engine.open_world(person.live(14, 0).episode())
    meals = np.flatnonzero(world.episode.carbs_g > 40)[2:12].tolist()
    for job, ask in (
        ("what-if", partial(engine.whatif, scale_bolus=1.3)),
        ("answer", partial(engine.explain, max_edits=3)),
    ):
        began = time.process_time()
        for step in meals:
            ask(world, (step - 3, step + 9))
        yield {"job": f"One {job} on a closed loop", "CPU s": (time.process_time() - began) / len(meals)}
    for days in (14, 365):
        with TemporaryDirectory() as folder:
            (path := Path(folder, "log.csv")).write_text(person.live(days, 0).table())
            command = [sys.executable, "-c", "from otherwise.engine.cli import main; main()", "whatif", path]
            process = subprocess.Popen(
                [*command, "--scale-bolus", "1.1", "--json"], stdout=subprocess.DEVNULL
            )
            _, status, used = os.wait4(process.pid, 0)
        assert status == 0
        yield {
            "job": f"`otherwise whatif`, {days} days",
            "CPU s": sum(used[:2]),
            "peak MB": used.ru_maxrss * 1024 / 1e6,
        }


def main(
    devices: Annotated[Path, typer.Argument(help="The folder of device exports, with expected.json.")],
    patients: int = 100,
    only: Annotated[list[str] | None, typer.Option(help="One of the parts.")] = None,
    as_json: bool = typer.Option(False, "--json"),
) -> None:
    parts = {part.__name__: part for part in (speed, effects, agreement, steadiness, forecasts)}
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
