"""Otherwise on the 60 test windows of Dong, Zhang and Feng (IJCAI 2025), beside the authors' answers.

The engine's own `explain` answers each window. Every answer is then replayed apart from the engine, from the
recording's start and under its noise, and only that replay is scored.
"""

import json
import os
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer
from paper_protocol.ceiling import best_gains
from paper_protocol.policies import cached
from paper_protocol.scoring import IMPROVED, Examiner, Row, scored
from paper_protocol.setting import SUBJECTS, data_folder, setting_of
from threadpoolctl import threadpool_limits

STOCK_CHECKS = 4  # of the first seed's diabetes answers in each setting, those that gain most
PLACE = ["domain", "setting", "variant"]


@threadpool_limits.wrap(limits=1)
def examine(folder: Path | None, retrain: bool, tuning: bool, task: tuple[tuple[str, str], int]) -> list[Row]:
    (domain, name), seed = task
    setting = setting_of(domain, name, folder)
    windows = setting.test
    if tuning:
        windows = setting.train or setting.record("train", len(windows))
    policy, rows = cached(setting, seed, retrain), []
    for window in windows:
        answers = Examiner(setting, window, policy).rows()
        if window.name in setting.authors:
            answers["P1, authors replayed"] = scored(setting, window, [setting.authors[window.name]])
        place = {"domain": domain, "setting": name, "seed": seed, "window": window}
        rows += [place | {"variant": variant} | row for variant, row in answers.items()]
    if domain == "diabetes" and seed == 0:
        ours = sorted((row for row in rows if row["variant"] == "P1"), key=lambda row: -row["default_gain"])
        for row in ours:
            row["ceiling"], row["ceiling_guarded"] = best_gains(row["window"])
        for row in ours[:STOCK_CHECKS]:
            window, actions = row["window"], row["default_actions"]
            row["stock_error"] = abs(window.earned(actions, stock=True) - window.earned(actions))
    return [row | {"window": row["window"].name} for row in rows]


def headline(rows: pd.DataFrame) -> dict[str, Any]:
    """Medians over the seeds."""

    def summed(domain: str, variant: str, column: str) -> pd.Series:
        chosen = rows[(rows.domain == domain) & (rows.variant == variant)]
        return chosen[column].astype(float).groupby(chosen.seed).sum()

    def ratio(ours: str, theirs: str) -> float | None:
        return (
            (summed("lander", "P1", ours) / summed("lander", "P1", theirs)).median() if ours in rows else None
        )

    return {
        "lander_improved": summed("lander", "P1", "improved").median(),
        "lander_improved_policy": summed("lander", "P1, policy alone", "improved").median(),
        "lander_distance_ratio": ratio("distance_to_theirs", "their_distance"),
        "lander_gain_ratio": ratio("gain_within_theirs", "their_gain"),
        "diabetes_improved": summed("diabetes", "P1", "improved").median(),
        "diabetes_improved_guarded": summed("diabetes", "P1, guarded", "improved").median(),
        "diabetes_improvable": (rows.ceiling >= IMPROVED).sum(),
        "diabetes_improvable_guarded": (rows.ceiling_guarded >= IMPROVED).sum(),
        "diabetes_nearest_to_improvable": rows.ceiling[rows.ceiling < IMPROVED].max(),
        "diabetes_improved_policy": summed("diabetes", "P1, policy alone", "improved").median(),
        "diabetes_unguarded_new_lows": summed("diabetes", "P1", "new_low").median(),
        "diabetes_guarded_new_lows": summed("diabetes", "P1, guarded", "new_low").median(),
        "control_rho_plus": rows[rows.variant == "control"].positive.mean(),
        "control_largest_gain": rows[rows.variant == "control"].best_gain.abs().max(),
        "answers_breaking_rules_range_or_guard": rows.breaches.sum(),
        "largest_gain_difference_from_replay": rows.replay_error.max(),
        "largest_gain_difference_from_simglucose": rows.stock_error.max(),
    }


def by_variant(rows: pd.DataFrame, folder: Path | None) -> pd.DataFrame:
    """Means over the seeds, as the paper gives them."""
    seeds = rows.astype({"default_improved": float}).groupby([*PLACE, "seed"], sort=False)
    table = seeds.agg(
        windows=("window", "size"),
        improved=("improved", "sum"),
        default_improved=("default_improved", lambda improved: improved.sum(min_count=1)),
        rho_plus=("positive", "mean"),
        rho_adv=("advantage", "mean"),
        rho_adv_windows=("advantage", "count"),
        default_gain=("default_gain", "mean"),
        default_distance=("default_distance", "mean"),
        median_seconds=("seconds", "median"),
    )
    table = table.groupby(PLACE, sort=False).mean()
    if folder:
        published = pd.read_csv(folder / "published.csv", index_col=PLACE)
        table = table.join(published[["rho_plus", "rho_adv"]].add_prefix("published_"))
    return table.reset_index()


def main(
    folder: Annotated[
        Path | None,
        typer.Argument(exists=True, file_okay=False, help="The paper's data. Without it, new windows."),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1)] = 7,
    retrain: Annotated[bool, typer.Option("--retrain", help="Remake the cached policies.")] = False,
    tuning: Annotated[bool, typer.Option("--tuning", help="Answer the train windows instead.")] = False,
    workers: Annotated[int, typer.Option(min=1)] = min(os.cpu_count() or 1, 4),
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    folder, start = data_folder(folder), time.perf_counter()
    with ProcessPoolExecutor(workers) as pool:
        parts = pool.map(partial(examine, folder, retrain, tuning), product(SUBJECTS, range(seeds)))
        rows = pd.DataFrame([row for part in parts for row in part])
    about = {"windows": "the paper's" if folder else "own", "split": "train" if tuning else "test"}
    figures = pd.Series(headline(rows) | about | {"seeds": seeds, "seconds": time.perf_counter() - start})
    table = by_variant(rows, folder)
    if as_json:
        variants = json.loads(table.to_json(orient="records"))
        print(json.dumps(json.loads(figures.to_json()) | {"variants": variants}))
    else:
        print(table.round(3).to_string(index=False, na_rep=""), figures.to_string(), sep="\n\n")


if __name__ == "__main__":
    typer.run(main)
