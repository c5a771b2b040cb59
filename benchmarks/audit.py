"""`otherwise audit` as a whole process: on one core and on all, and on ten times the fleet."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import psutil
import typer

sys.path.insert(0, str(Path(__file__).parent.parent))
from benchmarks.browser import COMMAND
from otherwise.engine.worlds import world_class

LANDER_COLUMNS = ["x", "y", "vx", "vy", "angle", "angular_velocity", "left_leg", "right_leg", "main", "side"]


def table_of(episode) -> pd.DataFrame:
    if episode.world == "glucose":
        series = episode.times.astype("datetime64[s]"), episode.true_mgdl, episode.sensor_mgdl
        series += episode.carbs_g / episode.step_min, episode.doses_u_per_min
        return pd.DataFrame(dict(zip(["Time", "BG", "CGM", "CHO", "insulin"], series, strict=True)))
    table = pd.DataFrame(np.hstack([episode.observations, episode.actions]), columns=LANDER_COLUMNS)
    return table.assign(seed=episode.seed, gravity=episode.gravity, step=table.index, reward=episode.rewards)


def make_fleet(folder: Path, world: str, count: int) -> None:
    """A file an episode: a whole day of a virtual patient, or a flight."""
    rng, kind, made = np.random.default_rng([2027, 8]), world_class(world), 0
    folder.mkdir()
    while made < count:
        episode = kind.simulate(rng.choice(kind.subjects), rng).episode
        if getattr(episode, "step_min", 3) == 3:
            table_of(episode).to_csv(folder / f"{made:05}.csv", index=False)
            made += 1


def run(*arguments) -> dict:
    """Wall time, and the most memory that the command and its workers held together."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryDirectory() as out:
        process = psutil.Popen([COMMAND, "audit", *arguments, "--out", out], stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(
                    peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)])
                )
            time.sleep(0.25)
        seconds, results = time.perf_counter() - start, pd.read_parquet(Path(out, "results.parquet"))
    counts = {
        "rows": len(results),
        "found": int(results["found"].sum()),
        "errors": int(results["error"].count()),
    }
    return {"seconds": round(seconds, 1), "peak_mb": round(peak / 1e6), **counts}


def main(
    world: str = "glucose",
    episodes: int = 1000,
    one_core: bool = True,
    tenfold: Annotated[bool, typer.Option(help="Also the same files under ten names each.")] = False,
    as_json: bool = typer.Option(False, "--json"),
):
    with tempfile.TemporaryDirectory() as scratch:
        make_fleet(fleet := Path(scratch, "0"), world, episodes)
        result = {"all_cores": run(fleet)}
        if one_core:
            result["one_core"] = run(fleet, "--workers", "1")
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
