"""How quickly input past each stated limit is refused, and how reading grows at ten times the usual size.

python benchmarks/limits.py [--only WORD] [--json]
"""

import gzip
import io
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import exports
import h5py
import numpy as np
import openpyxl
import pandas as pd
import psutil
import typer
from capped import measure

from otherwise.engine import File, load, read_panel
from otherwise.engine.files import ASSETS
from otherwise.engine.readers import limits
from otherwise.engine.worlds.lander.readers.table import ACTION, OBSERVATION

FLIGHT_STEPS = 200
PANEL_HEADER = b"id,period,state,action,next_state\n"


def flights_csv(episodes: int, steps: int = FLIGHT_STEPS) -> list[File]:
    rows = pd.DataFrame(_noise(episodes * steps, 11), columns=[*OBSERVATION, *ACTION, "reward"])
    rows = rows.assign(seed=rows.index // steps, gravity=-10, step=rows.index % steps)
    return [File("flights.csv", rows.to_csv(index=False).encode())]


def flights_npz(episodes: int) -> list[File]:
    steps = _noise(episodes, FLIGHT_STEPS, 11)
    return [File("flights.npz", _npz(obs=steps[..., :8], actions=steps[..., 8:10], rewards=steps[..., 10]))]


def flights_minari(episodes: int) -> list[File]:
    with h5py.File(content := io.BytesIO(), "w") as data:
        for number, steps in enumerate(_noise(episodes, FLIGHT_STEPS, 11)):
            group = data.create_group(f"episode_{number}")
            group.update(observations=steps[:, :8], actions=steps[:, 8:10], rewards=steps[:, 10])
    return [File("main_data.hdf5", content.getvalue())]


def panel(individuals: int) -> list[File]:
    choices = np.random.default_rng(0).integers([100, 4, 100], size=(individuals * 100, 3))
    rows = pd.DataFrame(choices, columns=["state", "action", "next_state"])
    rows = rows.assign(id=rows.index // 100, period=rows.index % 100)
    return [File("panel.csv", rows.to_csv(index=False).encode())]


def _noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def _npz(**arrays: np.ndarray) -> bytes:
    np.savez_compressed(content := io.BytesIO(), **arrays)
    return content.getvalue()


def _far_corner() -> bytes:
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(content := io.BytesIO())
    return content.getvalue()


def _unwritten_steps() -> bytes:
    with h5py.File(content := io.BytesIO(), "w") as data:
        for name, shape in {"observations": (8,), "actions": (2,), "rewards": ()}.items():
            data.create_dataset(f"episode_0/{name}", (10**10, *shape), "f4")
    return content.getvalue()


def _exported(export: Callable[[pd.DataFrame], list[File]], days: int) -> list[File]:
    return export(exports.diary(days))


def past_the_limits() -> Iterator[tuple[str, bytes, str, list[str]]]:
    """A limit, a file past it, words that the refusal must hold, and the command with FILE for the file."""
    inspect, zeros = ["inspect", "FILE"], bytes(limits.BYTES + 1)
    yield "file size", zeros, "200 MB", inspect
    yield "unpacked size, zip", exports.zipped({"a": zeros}), "200 MB", inspect
    yield "unpacked size, gzip", gzip.compress(zeros, 1) * 50, "200 MB", inspect
    yield "files", exports.zipped(dict.fromkeys(map(str, range(100_000)), b"")), "2,000 files", inspect
    yield "rows", b"time,glucose_mgdl\n" + b"2025-05-12 08:00,112\n" * limits.TABLE_ROWS, "rows", inspect
    yield "cells", (b"1," * 1000 + b"\n") * 40_001, "cells", inspect
    yield "cells, xlsx", _far_corner(), "cells", inspect
    yield "line length", b"1" * limits.BYTES, "characters", inspect
    yield "JSON nesting", b"[" * 1_000_000, "nested", inspect
    yield "JSON objects", b"[" + b"{}," * limits.ROWS + b"{}]", "objects", inspect
    yield "days", b"time,glucose_mgdl\n1925-05-12 08:00,99\n2025-05-12 08:00,99\n", "3,660 days", inspect
    yield "episodes, table", flights_csv(limits.EPISODES + 1, 1)[0].content, "episodes", inspect
    steps = np.zeros((limits.ROWS, 1, 8), np.float32)
    stack = _npz(obs=steps, actions=steps[..., :2], rewards=steps[..., 0])
    yield "episodes, npz", stack, "episodes", inspect
    yield "steps, HDF5", _unwritten_steps(), "steps", inspect
    words = b"".join(b"0,%d,s%d,a,s0\n" % (n, n) for n in range(100_000))
    yield "states", PANEL_HEADER + words, "states", ["preferences", "FILE"]
    diary, explain = (ASSETS / "samples/glucose/two-weeks.csv").read_bytes(), ["explain", "FILE"]
    yield "window length", diary, "1500 steps", [*explain, "--window", "0:4000"]
    rule = "glucose < 100 -> 0 U/h"
    yield "rule length", diary, "500 char", [*explain, "--rule", "glucose < 99 and " * 5000 + rule]
    yield "rules", diary, "the most is 20", [*explain, *["--rule", rule] * 1000]


def refusals(folder: Path, only: str) -> Iterator[dict]:
    for limit, content, words, command in past_the_limits():
        if only in limit:
            (folder / "FILE").write_bytes(content)
            result = measure(*command, folder=folder)
            refused = result["exit_code"] == 2 and words in result["message"]
            figures = {name: result[name] for name in ("exit_code", "seconds", "cpu_seconds", "peak_mb")}
            yield {"limit": limit, "refused": refused, **figures}


def growth(only: str) -> Iterator[dict]:
    usual = {each.__name__: (partial(_exported, each), 30, load) for each in (*exports.PUMPS, *exports.PENS)}
    usual |= {each.__name__: (each, 200, load) for each in (flights_csv, flights_npz, flights_minari)}
    usual["panel"] = (panel, 1000, read_panel)
    for name, (make, size, read) in usual.items():
        if only in name:
            small, large = (_in_a_new_process(read, make(times * size)) for times in (1, 10))
            yield {"reader": name, **small, **{f"{figure}_at_10x": value for figure, value in large.items()}}


def _in_a_new_process(read: Callable, files: list[File]) -> dict:
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        return pool.submit(_cost, read, files).result()


def _cost(read: Callable, files: list[File]) -> dict:
    """The time of reading, and the memory that it takes on top of the files and the libraries."""
    process = psutil.Process()
    Path("/proc/self/clear_refs").write_text("5")  # Linux forgets the peak so far
    before, began = process.memory_info().rss, time.process_time()
    read(*files)
    children = process.cpu_times().children_user + process.cpu_times().children_system
    peak_kb = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return {
        "file_mb": round(sum(len(file.content) for file in files) / limits.MEGABYTE, 1),
        "cpu_seconds": round(time.process_time() - began + children, 2),
        "added_mb": round((peak_kb * 1024 - before) / limits.MEGABYTE),
    }


def main(only: str = "", as_json: bool = typer.Option(False, "--json")) -> None:
    """`only` keeps the limits and readers with this word in their name."""
    with tempfile.TemporaryDirectory() as folder:
        tables = {"refusals": list(refusals(Path(folder), only))}
    tables["growth"] = list(growth(only))
    texts = (pd.DataFrame(rows).to_string(index=False) for rows in tables.values() if rows)
    print(json.dumps(tables) if as_json else "\n\n".join(texts))
    sys.exit(not all(row["refused"] for row in tables["refusals"]))


if __name__ == "__main__":
    typer.run(main)
