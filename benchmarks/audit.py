"""`otherwise audit` as a whole process: on one core and on all, and on ten times the fleet."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import psutil
import typer
from browser import COMMAND
from clinic.cohorts import visitors

from otherwise.engine.auditing.journal import read_people
from otherwise.engine.worlds import world_named
from otherwise.engine.worlds.glucose.days import results_table
from otherwise.engine.worlds.lander.recorder import to_table


def make_fleet(folder: Path, world: str, count: int, steps: int | None) -> None:
    """A file an episode: a day of a virtual patient or a flight, or its first steps."""
    rng, sampler, made = np.random.default_rng([2027, 8]), world_named(world).sampler, 0
    folder.mkdir()
    while made < count:
        episode = sampler.simulate(rng.choice(sampler.SUBJECTS), rng).episode
        if getattr(episode, "step_min", 3) == 3:
            lines = (results_table(episode) if world == "glucose" else to_table([episode])).splitlines()
            (folder / f"{made:05}.csv").write_text("\n".join(lines[: steps and steps + 2]))
            made += 1


def make_clinic(folder: Path, count: int) -> None:
    """A file a person, of 14 days."""
    folder.mkdir()
    for number, visitor in enumerate(np.random.default_rng(0).permutation(visitors(count // 24 + 1))[:count]):
        (folder / f"person-{number}.csv").write_text(visitor.person().live(14, visitor.seed).table())


def run(fleet: Path, *before: str) -> dict:
    """Wall time, and the most memory that the command and its workers held together."""
    start, peak, used = time.perf_counter(), 0, sum(os.times()[2:4])
    with tempfile.TemporaryDirectory() as out:
        process = psutil.Popen([*before, COMMAND, "audit", fleet, "--out", out], stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(
                    peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)])
                )
            time.sleep(0.25)
        seconds, results = time.perf_counter() - start, pd.read_parquet(Path(out, "results.parquet"))
        people = len(read_people(Path(out)))
    counts = {
        "cpu_seconds": round(sum(os.times()[2:4]) - used, 1),
        "people": people,
        "rows": len(results),
        "found": int(results["found"].sum()),
        "errors": int(results["error"].count()),
    }
    return {"seconds": round(seconds, 1), "peak_mb": round(peak / 1e6), **counts}


def main(
    world: str = "glucose",
    episodes: int = 1000,
    steps: Annotated[int | None, typer.Option(help="Cut each episode after so many steps.")] = None,
    people: Annotated[int, typer.Option(help="Rank so many people, in place of episodes.")] = 0,
    one_core: bool = True,
    tenfold: Annotated[bool, typer.Option(help="Also the same files under ten names each.")] = False,
    as_json: bool = typer.Option(False, "--json"),
):
    with tempfile.TemporaryDirectory() as scratch:
        fleet = Path(scratch, "0")
        make_clinic(fleet, people) if people else make_fleet(fleet, world, episodes, steps)
        result = {"all_cores": run(fleet)}
        if one_core and not people:
            result["one_core"] = run(fleet, "taskset", "--cpu-list", "0")
            result["speed_up"] = result["one_core"]["seconds"] / result["all_cores"]["seconds"]
        if tenfold:
            for path in list(fleet.iterdir()):
                for copy in range(1, 10):
                    path.with_stem(f"{path.stem}-{copy}").hardlink_to(path)
            result["tenfold"] = run(fleet)
            result["tenfold_ratio"] = result["tenfold"]["seconds"] / result["all_cores"]["seconds"]
    print(json.dumps(result, indent=None if as_json else 1))


if __name__ == "__main__":
    typer.run(main)
