"""How fast each format is read, and whether public samples give their known totals.

python benchmarks/readers.py [DATA] [--days N] [--json], where DATA/devices holds expected.json and its files.
"""

import json
import resource
import time
from pathlib import Path
from typing import Annotated

import exports
import typer

from otherwise.engine import File, load, people_in

TOLERANCES = {
    "glucose_readings": 0.01,
    "mean_glucose_mgdl": 0.005,
    "bolus_u": 0.02,
    "basal_u": 0.02,
    "carbs_g": 0.02,
}


def speed(days: int) -> dict[str, dict[str, float]]:
    rows = exports.diary(days)
    results = {}
    for export in (*exports.PUMPS, *exports.PENS):
        files = export(rows)
        wall, cpu = time.perf_counter(), time.process_time()
        recording = load(*files)
        results[export.__name__] = {
            "seconds": round(time.perf_counter() - wall, 2),
            "cpu_seconds": round(time.process_time() - cpu, 2),
            "megabytes": round(sum(len(file.content) for file in files) / 2**20, 1),
        }
        assert recording.receipt.totals["glucose_readings"] == len(rows)
    return results


def study(days: int, people: int = 100) -> dict[str, float]:
    """One table with an id column, sorted into people and each of them loaded."""
    header, _, body = exports.plain(exports.diary(days))[0].content.partition(b"\n")
    rows = b"".join(body.replace(b"\n", b",%d\n" % number) for number in range(people))
    cpu = time.process_time()
    counts = [
        person.load().receipt.totals["glucose_readings"]
        for person in people_in(File("study.csv", header + b",patient_id\n" + rows))
    ]
    assert counts == [days * 288] * people
    return {
        "cpu_seconds": round(time.process_time() - cpu, 1),
        "megabytes": round(len(rows) / 2**20),
        "peak_memory_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


def agreement(folder: Path) -> dict:
    samples = json.loads((folder / "expected.json").read_text())
    worst, failed = dict.fromkeys(TOLERANCES, 0.0), []
    for sample, expected in samples.items():
        totals = load(*(folder / file for file in expected["files"])).receipt.totals
        for name, tolerance in TOLERANCES.items():
            got, wanted = totals[name], expected[name]
            error = abs(got / wanted - 1) if got and wanted else float(got != wanted)
            worst[name] = max(worst[name], round(error, 5))
            failed += [f"{sample}: {name}"] * (error > tolerance)
    return {"samples": len(samples), "largest_relative_error": worst, "outside_tolerance": failed}


def main(
    data: Annotated[Path | None, typer.Argument()] = None,
    days: int = 90,
    as_json: bool = typer.Option(False, "--json"),
) -> None:
    results = speed(days) | {"study": study(days)}
    if data:
        results["agreement"] = agreement(data / "devices")
    print(json.dumps(results) if as_json else "\n".join(f"{k:14} {v}" for k, v in results.items()))


if __name__ == "__main__":
    typer.run(main)
