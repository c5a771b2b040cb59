"""Regret on econirl's two published problems, the time of a fit, and a panel of a million rows.

python benchmarks/preferences.py DATA [--econirl PYTHON] [--no-large] [--json]
"""

import json
import subprocess
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from capped import measure

from otherwise.engine.arrays import Array
from otherwise.engine.preferences.examples import simulate
from otherwise.engine.preferences.interventions import ChangeTransitions, RemoveAction, ShiftPayoff
from otherwise.engine.preferences.outcomes import Outcome, intervene
from otherwise.engine.preferences.panel import Panel
from otherwise.engine.preferences.problem import Problem, numbered
from otherwise.engine.preferences.reading import read_panel
from otherwise.engine.preferences.recovery import recover_preferences

# Individuals, periods and spells of the published panels. A book always ends well within 100 periods.
DESIGNS = {"airl": (300, 80, 1), "airl_het": (800, 100, 4)}
METHODS = {"AIRL": False, "likelihood": True}  # whether the fit is polished
PUBLISHED = {"airl": np.array([0.0029, 0.0038, 0.0050]), "airl_het": np.array([0.0145, 0.1189, 0.00687])}
TARGETS = {
    ("airl", "regret"): PUBLISHED["airl"] / 5,
    ("airl", "policy distance"): np.array([0.0062, 0.0076, 0.0075]),
    ("airl_het", "regret"): np.array([0.0096, 0.059, 0.0070]),
    ("airl_het", "regret, median of 10 fresh panels"): PUBLISHED["airl_het"] / 2,
}


def score(panel: Panel, truth: dict[str, Array], polish: bool) -> dict[str, list[float]]:
    """The worst segment under interventions of types A, B and C."""
    found = recover_preferences(panel, len(truth["shares"]), polish)
    changes = (
        ShiftPayoff(truth["a_shift"]),
        ChangeTransitions(truth["b_transitions"]),
        RemoveAction(int(truth["c_action"])),
    )
    regrets = []
    for change in changes:
        outcome = intervene(found, change, truth["reward"])
        assert isinstance(outcome, Outcome) and outcome.regret
        regrets.append(outcome.regret)
    return {
        "regret": [regret.resolved.max() for regret in regrets],
        "policy distance": [regret.policy_error.max() for regret in regrets],
        "regret of the frozen policy": [regret.frozen.max() for regret in regrets],
    }


def accuracy(name: str, panel: Panel, truth: dict[str, Array]) -> list[dict]:
    fresh = [
        simulate(panel.problem, truth["reward"], truth["shares"], *DESIGNS[name], seed).panel
        for seed in range(10)
    ]
    rows: dict[str, dict] = {}
    for column, polish in METHODS.items():
        regrets = [score(each, truth, polish)["regret"] for each in fresh]
        figures = score(panel, truth, polish) | {
            "regret, median of 10 fresh panels": np.median(regrets, 0).tolist(),
            "regret, worst of 10 fresh panels": np.max(regrets, 0).tolist(),
        }
        for figure, values in figures.items():
            rows.setdefault(figure, {"problem": name, "figure": figure})[column] = values
    for figure, row in rows.items():
        if (target := TARGETS.get((name, figure))) is not None:
            row |= {"target": target.tolist(), "met": all(np.all(row[each] <= target) for each in METHODS)}
    return list(rows.values())


def speed(name: str, panel: Panel, segments: int, method: str, data: Path, econirl: str | None) -> dict:
    """Each estimator beside econirl's of the same kind, which has no likelihood fit for segments."""
    cpu = time.process_time()
    seconds = np.median([recover_preferences(panel, segments, METHODS[method]).seconds for _ in range(20)])
    row = {"problem": name, "method": method, "seconds": seconds}
    row["cpu_seconds"] = (time.process_time() - cpu) / 20
    if econirl and (method == "AIRL" or segments == 1):
        command = [econirl, str(Path(__file__).with_name("preferences_peer.py")), str(data), name, method]
        peer = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])
        for clock in ("seconds", "cpu_seconds"):
            row |= {f"econirl_{clock}": peer[clock], f"ratio_{clock}": peer[clock] / row[clock]}
    return row


def scale(folder: Path) -> list[dict]:
    """The whole command: 10,000 individuals x 100 periods, 1,000 states, 4 actions and 2 segments."""
    rng = np.random.default_rng(0)
    transitions = rng.dirichlet(np.full(1000, 0.01), (4, 1000))
    features = rng.normal(size=(1000, 4, 10))
    problem = Problem("large", transitions, np.full(1000, 0.001), numbered(1000), numbered(4), features)
    reward = np.moveaxis(features @ rng.normal(0, 0.3, (10, 2)), 2, 0)
    rows = pd.DataFrame(asdict(simulate(problem, reward, np.array([0.6, 0.4]), 10_000, 100).panel.choices))
    rows.assign(period=rows.index % 100).rename(columns={"individual": "id"}).to_csv(
        folder / "large.csv", index=False
    )
    np.savez(folder / "large.npz", transitions=transitions, features=features)

    results = []
    for options in ("--problem large.npz --segments 2", "--problem large.npz", "--segments 2", ""):
        run = measure("preferences", "large.csv", *options.split(), folder=folder)
        found = json.loads(run["output"])
        figures = {name: run[name] for name in ("seconds", "cpu_seconds", "peak_mb")}
        results.append(
            {"options": options, **figures, "fit_seconds": found["seconds"], "shares": found["shares"]}
        )
    return results


def main(
    data: Path, econirl: str | None = None, large: bool = True, as_json: bool = typer.Option(False, "--json")
) -> None:
    """`data` holds airl.npz, airl_het.npz, their panels and truths. `econirl` is a Python that has it."""
    tables: dict[str, list[dict]] = {"accuracy": [], "speed": []}
    for name in DESIGNS:
        panel = read_panel(data / f"{name}_panel.csv.gz", data / f"{name}.npz")
        truth = dict(np.load(data / f"{name}_truth.npz"))
        tables["accuracy"] += accuracy(name, panel, truth)
        tables["speed"] += [speed(name, panel, len(truth["shares"]), each, data, econirl) for each in METHODS]
    if large:
        with tempfile.TemporaryDirectory() as folder:
            tables["scale"] = scale(Path(folder))

    if as_json:
        print(json.dumps(tables))
        return
    for title, rows in tables.items():
        table = pd.DataFrame(rows).map(
            lambda cell: " / ".join(f"{x:.3g}" for x in cell) if isinstance(cell, list) else cell
        )
        print(f"\n{title}\n{table.to_string(index=False, na_rep='', float_format='{:.3f}'.format)}")


if __name__ == "__main__":
    typer.run(main)
