"""How fast each format is read, and whether public samples give their known totals.

python benchmarks/readers.py [DATA] [--days N] [--json], where DATA/devices holds expected.json and its files.
"""

import argparse
import json
import time
from pathlib import Path

import exports

from otherwise.engine import load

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--days", type=int, default=90)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    results = speed(arguments.days)
    if arguments.data:
        results["agreement"] = agreement(arguments.data / "devices")
    print(json.dumps(results) if arguments.json else "\n".join(f"{k:14} {v}" for k, v in results.items()))


if __name__ == "__main__":
    main()
