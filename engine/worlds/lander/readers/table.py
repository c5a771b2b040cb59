"""The plain lander table: a row a step, with the observation before the action."""

from itertools import pairwise
from typing import Any

import numpy as np

from otherwise.engine.episode import Recording
from otherwise.engine.readers import limits, trajectories
from otherwise.engine.readers.sheet import Sheet, key
from otherwise.engine.readers.table import Table, find_table
from otherwise.engine.worlds.lander.readers import flights

OBSERVATION = ("x", "y", "vx", "vy", "angle", "angular_velocity", "left_leg", "right_leg")
ACTION = ("main", "side")


def read(sheet: Sheet, day_first: bool | None) -> Recording | None:
    if find_table(sheet, "r", "l", "t") is not None:
        raise trajectories.no_trajectory(
            sheet.name, "is a Monitor log, with only each episode's return and length"
        )
    table = find_table(sheet, "vx|vy", "angle|angularvelocity", "main|side|action|reward")
    if table is None:
        return None
    if table.has("action") and not table.has("main"):
        raise flights.discrete(sheet.name)
    table.require(["step", *OBSERVATION, *ACTION, "reward"])
    columns = [
        table.numbers(key(name), required=True).to_numpy() for name in (*OBSERVATION, *ACTION, "reward")
    ]
    steps = np.column_stack(columns)
    starts = _starts(table)
    episodes = []
    for (start, end), given in zip(pairwise([*starts, len(table)]), _settings(table, starts), strict=True):
        place = f"{sheet.name}, episode from line {table.body.lines[start]}"
        rows = steps[start:end]
        world = {"seed": trajectories.seed(given["seed"], place), **flights.settings(given, place)}
        episodes.append(flights.episode(sheet.name, place, rows[:, :8], rows[:, 8:10], rows[:, 10], **world))
    return flights.recording("Lander table", episodes, world_is_known=table.has("gravity"))


def _starts(table: Table) -> list[int]:
    step = table.numbers("step", required=True)
    follows = step == step.shift(fill_value=-1) + 1
    table.refuse((step != 0) & ~follows, "step", "neither starts an episode at 0 nor follows the row before")
    starts = np.flatnonzero(step == 0).tolist()
    if len(starts) > limits.EPISODES:
        raise trajectories.too_long(table.name)
    return starts


def _settings(table: Table, starts: list[int]) -> list[dict[str, Any]]:
    """Each episode's seed and world. Rows after its first may repeat them or leave them blank."""
    seeds = table.whole_numbers("seed")
    columns = {"seed": seeds.mask(seeds == "")}
    for name in filter(lambda name: table.has(key(name)), flights.WORLD):
        columns[name] = table.flags(key(name)) if name == "enable_wind" else table.numbers(key(name))
    if "gravity" in columns:
        table.refuse(columns["gravity"].iloc[starts].isna(), "gravity", "is not a number")
    first_row = np.repeat(starts, np.diff([*starts, len(table)]))
    for name, values in columns.items():
        changed = values.notna() & (values != values.array[first_row])
        table.refuse(changed, key(name), "differs from the episode's first row")
    firsts = [values.iloc[starts].to_numpy(object, na_value=None) for values in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*firsts, strict=True)]
